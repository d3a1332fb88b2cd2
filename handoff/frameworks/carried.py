"""What a summary cannot stand in for: a provider's opaque state, and tools that were loaded on the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from handoff.formats.data import obj, plain, string
from handoff.formats.placing import COMPACTIONS
from handoff.frameworks.lists import MessageShape
from handoff.frameworks.seed_messages import copy_with, field_of

_TOLD_ITEMS = ("reasoning", "mcp_approval_request", "mcp_approval_response")
_LOADING_ITEMS = ("tool_search_call", "tool_search_output")
_LOADING_TOOLS = ("capability-load", "tool-search")
_STATE_PARTS = ("capability-load-delta", "tool-availability-delta", "model-settings-delta")


@dataclass(frozen=True)
class CarriedItems:
    before_seed: list[Any]  # A provider ignores what stands before its own compaction.
    after_seed: list[Any]


def find_carried(messages: Sequence[Any], shapes: Sequence[MessageShape]) -> CarriedItems:
    """The items and parts of ``messages`` that must stay in the list when the rest is summarized."""
    compaction: list[Any] = []
    others: dict[bytes, Any] = {}
    for at, (message, shape) in enumerate(zip(messages, shapes, strict=True)):
        if shape.is_compaction:  # Each covers those before it.
            compaction = _opaque_compaction(message)
        elif hasattr(message, "parts"):
            if parts := [part for part in message.parts if _holds_state(part)]:
                others[at.to_bytes(8)] = copy_with(message, parts=parts)
        elif _is_carried_item(message, shape, shapes[at + 1 : at + 2]):
            key = shape.digest + str(field_of(message, "id")).encode()
            others.pop(key, None)
            others[key] = message
    return CarriedItems(compaction, list(others.values()))


def _is_carried_item(item: Any, shape: MessageShape, following: Sequence[MessageShape]) -> bool:
    kind = string(obj(plain(item)), "type")
    if kind in _LOADING_ITEMS:
        return True
    if kind == "item_reference" and any(one.side == "result" for one in following):
        return False  # It names a call, whose result is summarized.
    return shape.is_item and kind not in _TOLD_ITEMS and not kind.endswith("_call")


def _holds_state(part: Any) -> bool:
    """pydantic-ai works out from these which capabilities and tools are loaded."""
    is_loading = getattr(part, "tool_kind", None) in _LOADING_TOOLS
    return is_loading or part.part_kind in _STATE_PARTS or bool(getattr(part, "compaction_survival", None))


def _opaque_compaction(message: Any) -> list[Any]:
    """A compaction that is only text goes into the summary. One that the provider sealed stays."""
    if field_of(message, "type") in COMPACTIONS:
        return [message]
    name = "parts" if hasattr(message, "parts") else "content"
    sealed = [
        block
        for block in field_of(message, name)
        if string(record := obj(plain(block)), "type", "part_kind") in COMPACTIONS
        and (record.get("encrypted_content") or not record.get("content"))
    ]
    calls: dict[str, list[Any]] = {"tool_calls": []} if field_of(message, "tool_calls") else {}
    return [copy_with(message, **{name: sealed}, **calls)] if sealed else []
