"""Keeping a seed in the part of a history that the model is shown."""

import dataclasses
from collections.abc import Callable
from typing import Any

from handoff import formats
from handoff.errors import InputError
from handoff.formats.content import joined
from handoff.formats.data import copy_containers, message_list, obj, plain, records, string
from handoff.formats.position import replaced
from handoff.frameworks import lists
from handoff.frameworks.base import SeedText
from handoff.wrapper import Wrapped, unwrap_all

_USER_KINDS = ("user", "human", "request", "UserMessage")
_TEXT_FIELDS = ("content", "parts", "text")


def field_of(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else getattr(value, name, None)


def edited(value: Any, **changes: Any) -> Any:
    """A changed copy of a dict, a pydantic model or a dataclass."""
    if isinstance(value, dict):
        return value | changes
    if hasattr(value, "model_copy"):
        return value.model_copy(update=changes)
    return dataclasses.replace(value, **changes)


def without_replaced(messages: list[Any], seed: Wrapped) -> list[Any]:
    """``messages`` without the seeds that ``seed`` replaces. The other messages are the same objects."""
    stripped = (_strip(message, seed) if _is_from_user(message) else message for message in messages)
    return [message for message in stripped if message is not None]


def _is_from_user(message: Any) -> bool:
    return any(field_of(message, name) in _USER_KINDS for name in ("role", "type", "kind"))


def _strip(value: Any, seed: Wrapped) -> Any:
    """A message, a block or a text without the older seed, or None if it held nothing else."""
    if isinstance(value, str):
        if (text := replaced(value, seed)) is None:
            return value
        seeds, rest = unwrap_all(text)
        return joined([*(other.text for other in seeds if other.text != seed.text), rest]) or None
    if isinstance(value, list):
        stripped = [_strip(block, seed) for block in value]
        is_same = all(new is old for new, old in zip(stripped, value, strict=True))
        return value if is_same else [block for block in stripped if block is not None] or None
    name = next((name for name in _TEXT_FIELDS if field_of(value, name)), None)
    is_result = field_of(value, "tool_use_id") or field_of(value, "tool_call_id")
    if name is None or is_result:
        return value
    content = field_of(value, name)
    inner = _strip(content, seed)
    return value if inner is content else inner and edited(value, **{name: inner})


def is_compaction(message: Any) -> bool:
    """Whether a provider reads this message in place of all that came before it."""
    record = obj(plain(message))
    blocks = records(record.get("content") or record.get("parts"))
    return any(string(one, "type", "part_kind") in lists.COMPACTIONS for one in (record, *blocks))


def place_in_view(messages: list[Any], seed: Wrapped, place: Callable[[list[Any]], list[Any]]) -> list[Any]:
    """What ``place`` makes of ``messages``, with the seed after any compaction by the provider."""
    start = max((at + 1 for at, message in enumerate(messages) if is_compaction(message)), default=0)
    if not start:
        return place(messages)
    hidden = without_replaced(messages[:start], seed)
    messages, start = [*hidden, *messages[start:]], len(hidden)
    placed = place(messages)
    if placed[:start] == hidden:
        return placed
    # The exchange in progress began before the compaction, so the seed goes inside it.
    shapes = [lists.shape(message) for message in messages]
    end = [] if lists.awaits_results(shapes[start - 1 :]) else [len(messages)]
    cut = next((cut for cut in (*lists.cuts(shapes), *end) if cut >= start), None)
    if cut is None:
        raise InputError(
            "The provider has just compacted this history, in a reply whose tool calls await their results, "
            "so the model would not see a seed. Inject after the results."
        )
    return [*messages[:cut], *place([]), *messages[cut:]]


def place_in_data(target: Any, seed: Wrapped, format: str | None = None) -> Any:
    """A copy of a message list or a request body, with the seed in view."""
    text = SeedText.of(seed)
    copy = copy_containers(target)
    messages = message_list(copy)
    if not messages or not any(map(is_compaction, messages)):
        return formats.place(target, text, format=format)
    messages[:] = place_in_view(list(messages), seed, lambda shown: formats.place(shown, text, format=format))
    return copy
