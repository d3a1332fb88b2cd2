"""AutoGen: agent and team state, lists of its messages, and chat histories from version 0.2."""

from collections.abc import Iterator
from typing import Any

from handoff.errors import InputError
from handoff.formats import autogen_v02
from handoff.formats.autogen_messages import is_message, read_messages
from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import opens_with_seed, prompt_text
from handoff.formats.data import Record, message_list, message_records, obj, plain, records, string
from handoff.formats.placing import place_in_chat, replace_in
from handoff.formats.position import Turn, choose_position, user_turn
from handoff.wrapper import Wrapped

_PROMPTS = ("UserMessage", "SystemMessage", "TextMessage", "MultiModalMessage")
_TOOL_TURNS = ("FunctionExecutionResultMessage", "ToolCallRequestEvent", "ToolCallExecutionEvent")


def _is_state(data: Any) -> bool:
    state = obj(data)
    is_named = string(state, "type").endswith(("TeamState", "AgentState", "ManagerState", "ContainerState"))
    return is_named or "llm_context" in state or "agent_states" in state


def detect(data: Any) -> bool:
    return _is_state(data) or any(map(is_message, message_records(data))) or autogen_v02.detect(data)


def _walk_states(state: Record) -> Iterator[Record]:
    """``state``, then the states inside it: a team's members, and theirs."""
    yield state
    for inner in (*obj(state, "agent_states").values(), state.get("agent_state")):
        if isinstance(inner, dict):
            yield from _walk_states(inner)


def _keep_lists(candidates: list[Any]) -> list[list[Any]]:
    return [messages for messages in candidates if isinstance(messages, list)]


def _find_contexts(state: Record) -> list[list[Any]]:
    return _keep_lists(
        [obj(one, "llm_context").get("messages", one.get("llm_messages")) for one in _walk_states(state)]
    )


def _find_threads(state: Record) -> list[list[Any]]:
    """The outermost manager's thread, if there is one."""
    managers = (state, *obj(state, "agent_states").values())
    return _keep_lists([obj(manager).get("message_thread") for manager in managers])[:1]


def _find_seeds(messages: list[Any]) -> list[str]:
    prompts = (message for message in records(messages) if message.get("type") in _PROMPTS)
    return [text for message in prompts if opens_with_seed(text := prompt_text(message.get("content")))]


def _seeds_beyond(messages: list[Any], state: Record) -> list[str]:
    """A running team's members are given a seed directly, so its thread lacks it."""
    known = set(_find_seeds(messages))
    held = dict.fromkeys(seed for context in _find_contexts(state) for seed in _find_seeds(context))
    return [seed for seed in held if seed not in known]


def read(data: Any, out: Builder) -> None:
    if _is_state(data):
        # Each member's context repeats the team's thread.
        messages = max(_find_threads(data), key=len, default=[]) or max(
            _find_contexts(data), key=len, default=[]
        )
        members = {name.partition("/")[0] for name in obj(data, "agent_states")}
        for seed in _seeds_beyond(messages, data):
            out.say("user", seed)
        read_messages(messages, out, members)
    elif any(map(is_message, message_records(data))):
        read_messages(message_list(data) or [], out, set())
    else:
        autogen_v02.read(data, out)


def place(target: Any, seed: Wrapped) -> Any:
    if not _is_state(target):
        kinds = {string(message, "type") for message in message_records(plain(target)) if is_message(message)}
        if not kinds:
            return place_in_chat(target, seed)
        for_model = kinds & {"UserMessage", "AssistantMessage", "SystemMessage"}
        _place_in(message_list(target) or [], seed, "UserMessage" if for_model else "TextMessage")
        return target
    if not _find_contexts(target):
        raise InputError(
            "This AutoGen state has no agent with a model context. "
            "Send the output of `handoff seed DOC` as its task."
        )
    for context in _find_contexts(target):
        _place_in(context, seed, "UserMessage")
    for thread in _find_threads(target):  # So that an export of the team carries the seed on.
        _place_in(thread, seed, "TextMessage")
    return target


def _place_in(messages: list[Any], seed: Wrapped, kind: str) -> None:
    views = [obj(plain(message)) for message in messages]
    for index, view in enumerate(views):
        if view.get("type") in _PROMPTS:
            message = messages[index] if isinstance(messages[index], dict) else view
            if replace_in(message, "content", seed):
                messages[index] = message
                return
    index = choose_position([_classify_turn(view) for view in views])
    messages.insert(index, {"content": seed.text, "source": "handoff", "type": kind})


def _classify_turn(message: Record) -> Turn:
    kind, content = message.get("type"), message.get("content")
    if kind == "SystemMessage":
        return "system"
    if kind in _TOOL_TURNS or (kind == "AssistantMessage" and isinstance(content, list)):
        return "tool"
    if kind == "UserMessage" or message.get("source") in ("user", "handoff"):
        return user_turn(prompt_text(content))
    return "assistant"


FORMAT = Format("autogen", detect, read, place)
