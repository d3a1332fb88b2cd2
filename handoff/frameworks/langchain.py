"""LangChain and LangGraph: a checkpointed thread as ``(graph, config)``, a graph's state, or messages."""

from typing import Any

from handoff import formats
from handoff.errors import InputError
from handoff.formats.content import prompt_text
from handoff.formats.data import copy_containers
from handoff.formats.langchain import without_preface
from handoff.formats.placing import replace_in
from handoff.formats.position import Turn, position, user_turn
from handoff.frameworks.base import Framework, holds, is_from, wrapped
from handoff.messages import History
from handoff.models.threads import in_thread

_THREAD = 'Give a thread as (graph, {"configurable": {"thread_id": ...}}).'


def detect(value: Any) -> bool:
    messages = value.get("messages") if isinstance(value, dict) else value
    return is_from(value, "langgraph") or holds(messages, "langgraph", "langchain_core")


def _thread(value: Any) -> tuple[Any, Any] | None:
    """The graph and the config, if ``value`` names a thread."""
    is_pair = isinstance(value, list | tuple) and len(value) == 2 and hasattr(value[0], "get_state")
    if not is_pair and not hasattr(value, "get_state"):
        return None
    graph, config = value if is_pair else (value, getattr(value, "config", None))
    if not isinstance(config, dict) or "thread_id" not in config.get("configurable", {}):
        raise InputError(f"The graph's config has no thread_id. {_THREAD}")
    if not getattr(graph, "checkpointer", True):
        raise InputError("The graph keeps no threads. Compile it with a checkpointer, or give its messages.")
    if "messages" not in getattr(graph, "channels", ["messages"]):
        raise InputError("The graph's state has no 'messages'. Give the list that holds its conversation.")
    return graph, config


async def _call(graph: Any, method: str, *arguments: Any) -> Any:
    """Some checkpointers are only async, and some only sync."""
    try:
        return await getattr(graph, f"a{method}")(*arguments)
    except NotImplementedError:
        return await in_thread(lambda: getattr(graph, method)(*arguments))


def _messages(value: Any) -> list[Any]:
    from langchain_core.messages import convert_to_messages

    if is_from(value, "langgraph"):  # A snapshot of a thread, or the output of a run.
        value = getattr(value, "values", None) if hasattr(value, "next") else getattr(value, "value", None)
    try:
        return convert_to_messages(value.get("messages", []) if isinstance(value, dict) else value)
    except (TypeError, ValueError, NotImplementedError):
        raise InputError(f"This is not a list of LangChain messages. {_THREAD}") from None


def _without_preface(message: Any) -> Any:
    return message.model_copy(update={"content": without_preface(message.content, message.additional_kwargs)})


async def read(source: Any) -> History:
    if thread := _thread(source):
        source = await _call(thread[0], "get_state", thread[1])
    return formats.read(_messages(source), format="langchain")


def _turn(message: Any) -> Turn:
    if message.type == "system":
        return "system"
    if message.type in ("tool", "function") or getattr(message, "tool_calls", None):
        return "tool"
    is_user = message.type == "human" or getattr(message, "role", None) == "user"
    return user_turn(prompt_text(message.content)) if is_user else "assistant"


def _placed(messages: list[Any], text: str) -> list[Any]:
    from langchain_core.messages import HumanMessage

    seed, turns = wrapped(text), [_turn(message) for message in messages]
    for index, message in enumerate(map(_without_preface, messages)):
        change = {"content": copy_containers(message.content)}
        if turns[index] not in ("assistant", "tool") and replace_in(change, "content", seed):
            return [*messages[:index], message.model_copy(update=change), *messages[index + 1 :]]
    index = position(turns)
    return [*messages[:index], HumanMessage(text, id=f"handoff-{seed.key}"), *messages[index:]]


async def inject(target: Any, seed: str) -> Any:
    if thread := _thread(target):
        await _inject_into_thread(*thread, seed)
        return target
    messages = _placed(_messages(target), seed)
    return {**target, "messages": messages} if isinstance(target, dict) else messages


async def _inject_into_thread(graph: Any, config: Any, seed: str) -> None:
    from langgraph.channels import LastValue
    from langgraph.constants import END, START
    from langgraph.types import Overwrite

    state = await _call(graph, "get_state", config)
    before = _messages(state)
    if (after := _placed(before, seed)) == before:
        return
    if state.next and before and len(after) > len(before) and after[:-1] == before:
        # A paused graph runs its edges again, and they choose by the last message, so that stays last.
        after = [*_placed(before[:-1], seed), before[-1]]
    has_reducer = not isinstance(getattr(graph, "channels", {}).get("messages"), LastValue)
    update = {"messages": Overwrite(after) if has_reducer else after}
    if state.next:
        await _call(graph, "update_state", config, update)
    else:
        # Written as the last node, the seed would be taken for that node's reply by its edges.
        written = await _call(graph, "update_state", config, update, START)
        await _call(graph, "update_state", written, None, END)


FRAMEWORK = Framework("langchain", detect, read, inject)
