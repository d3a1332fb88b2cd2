"""LangChain and LangGraph: a checkpointed thread as ``(graph, config)``, a graph's state, or messages."""

import hashlib
from functools import partial
from typing import Any

from handoff import formats
from handoff.errors import InputError
from handoff.formats.content import prompt_text
from handoff.formats.data import copy_containers
from handoff.formats.langchain import without_preface
from handoff.formats.placing import replace_in
from handoff.formats.position import Turn, choose_position, user_turn
from handoff.frameworks import langgraph_threads
from handoff.frameworks.base import Framework, SeedText, holds_object_from, is_from, parse_seed
from handoff.frameworks.window import place_in_view, without_replaced
from handoff.messages import History
from handoff.wrapper import Wrapped

_THREAD = 'Give a thread as (graph, {"configurable": {"thread_id": ...}}).'


def detect(value: Any) -> bool:
    messages = value.get("messages") if isinstance(value, dict) else value
    return is_from(value, "langgraph") or holds_object_from(messages, "langgraph", "langchain_core")


def _find_thread(value: Any) -> tuple[Any, Any] | None:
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


def _find_messages(value: Any) -> Any:
    """The messages of a snapshot, a run's output, a state or a list, as they are."""
    if is_from(value, "langgraph"):
        if hasattr(value, "next"):
            return langgraph_threads.messages_of_snapshot(value)
        value = getattr(value, "value", None)
    return value.get("messages", []) if isinstance(value, dict) else value


def _convert_messages(messages: Any) -> list[Any]:
    from langchain_core.messages import convert_to_messages

    try:
        return convert_to_messages(messages)
    except (TypeError, ValueError, NotImplementedError):
        raise InputError(f"This is not a list of LangChain messages. {_THREAD}") from None


def _are_plain(messages: Any) -> bool:
    """A graph that calls its provider itself keeps that provider's dicts."""
    return bool(messages) and all(isinstance(one, dict) and "lc" not in one for one in messages)


def _without_preface(message: Any) -> Any:
    return message.model_copy(update={"content": without_preface(message.content, message.additional_kwargs)})


async def read(source: Any) -> History:
    thread = _find_thread(source)
    messages = await langgraph_threads.read_messages(*thread) if thread else _find_messages(source)
    if _are_plain(messages):
        return formats.read(messages)
    return formats.read(_convert_messages(messages), format="langchain")


def _classify_turn(message: Any) -> Turn:
    if message.type == "system":
        return "system"
    if message.type in ("tool", "function") or getattr(message, "tool_calls", None):
        return "tool"
    is_user = message.type == "human" or getattr(message, "role", None) == "user"
    return user_turn(prompt_text(message.content)) if is_user else "assistant"


def _place_seed(messages: list[Any], seed: Wrapped) -> list[Any]:
    """The other messages stay as they are, be they objects, dicts or pairs."""
    from langchain_core.messages import HumanMessage

    converted = _convert_messages(messages)
    turns = [_classify_turn(message) for message in converted]
    for index, message in enumerate(map(_without_preface, converted)):
        change = {"content": copy_containers(message.content)}
        if turns[index] not in ("assistant", "tool") and replace_in(change, "content", seed):
            return [*messages[:index], message.model_copy(update=change), *messages[index + 1 :]]
    # With one id, a subgraph's copy of the seed and its parent's become one message.
    new = HumanMessage(seed.text, id=f"handoff-{hashlib.sha256(seed.text.encode()).hexdigest()[:16]}")
    index = choose_position(turns)
    return [*messages[:index], new, *messages[index:]]


async def inject(target: Any, text: str) -> Any:
    seed = parse_seed(text)
    if thread := _find_thread(target):
        await langgraph_threads.rewrite_messages(*thread, partial(_in_thread, seed))
        return target
    messages = place_in_view(
        _convert_messages(_find_messages(target)), seed, lambda shown: _place_seed(shown, seed)
    )
    return {**target, "messages": messages} if isinstance(target, dict) else messages


def _in_thread(seed: Wrapped, messages: list[Any], channel: Any, is_paused: bool) -> list[Any]:
    """The seed does not take an older one's place, which a graph that trims its messages may not show."""
    is_plain = _are_plain(messages) if messages else _expects_dicts(channel)

    def place(shown: list[Any]) -> list[Any]:
        if not is_plain:
            return _place_seed(shown, seed)
        if all("role" not in one for one in shown) and shown:  # LangChain's own dicts, which have a type.
            return [_as_dict(one) for one in _place_seed(shown, seed)]
        return formats.place(shown, SeedText.of(seed))

    others = without_replaced(messages, seed)
    placed = place_in_view(others, seed, place)
    if is_paused and others and placed[:-1] == others:
        # The node that runs next expects the last message to be the one that it was paused on.
        return [*place_in_view(others[:-1], seed, place), others[-1]]
    return placed


def _as_dict(message: Any) -> Any:
    return message if isinstance(message, dict) else {"type": message.type, "content": message.content}


def _expects_dicts(channel: Any) -> bool:
    """An empty thread has only its annotation to go by. In doubt, a dict suits any model client."""
    from langgraph.channels import BinaryOperatorAggregate, LastValue

    reducer = getattr(channel, "operator", None)
    makes_objects = "langgraph" in str(getattr(getattr(reducer, "func", reducer), "__module__", ""))
    is_simple = isinstance(channel, LastValue | BinaryOperatorAggregate)
    return is_simple and not makes_objects and "langchain" not in repr(channel.typ)


FRAMEWORK = Framework("langchain", detect, read, inject)
