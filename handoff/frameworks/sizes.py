"""What a model reads of a message, in any provider's shape, and so what the message costs."""

from collections.abc import Iterator
from typing import Any

from handoff.formats.data import Record, as_text, string

FRAME_TOKENS = 4
"""What a provider adds around each message and each call."""

MEDIA_TOKENS = 1000  # An image's cost depends on its pixels and the provider, not on its bytes.
_OPAQUE_CHARACTERS_A_TOKEN = 4

Piece = str | int
"""Text, or the tokens of something that is not text."""

_MEDIA = ("image", "audio", "video", "file", "binary", "screenshot", "base64")
_MESSAGE_FIELDS = ("content", "parts", "tool_calls", "function_call", "name", "refusal", "thought")
_ARGUMENTS = ("arguments", "args", "input", "action", "operation")
_UNREAD = {"type", "kind", "part_kind", "id", "call_id", "tool_call_id", "tool_use_id", "toolUseId", "status"}
_UNREAD |= {"signature", "cache_control", "annotations", "logprobs", "index", "extras", "timestamp"}
_UNREAD |= {"metadata", "provider_name", "provider_details", "provider_data", "outcome", "tool_kind"}


def pieces_of_message(message: Record) -> Iterator[Piece]:
    """A message has known fields beside much metadata."""
    for name in _MESSAGE_FIELDS:
        value = message.get(name)
        if name == "content" and message.get("tool_calls") and isinstance(value, list):
            # LangChain keeps a call both as the provider's block and as its own.
            value = [block for block in value if not (isinstance(block, dict) and "name" in block)]
        yield from pieces_of(value)


def pieces_of(value: Any) -> Iterator[Piece]:
    """Of an item or a block everything counts that is not known to be unread, as its type may be new."""
    if isinstance(value, list):
        for one in value:
            yield from pieces_of(one)
    elif isinstance(value, dict):
        yield from _pieces_of_block(value)
    elif value is not None and not isinstance(value, bool):
        yield as_text(value)


def _pieces_of_block(block: Record) -> Iterator[Piece]:
    kind = string(block, "type", "kind", "part_kind")
    if (any(word in kind for word in _MEDIA) and "search" not in kind) or "bytes" in block:
        yield MEDIA_TOKENS
        return
    for name, value in block.items():
        if name in _UNREAD or value is None:
            continue
        is_tools_own_data = (name == "content" and kind == "tool-return") or name == "json"
        if name == "encrypted_content":
            # A provider drops the reasoning of earlier turns, but reads its own compactions and searches.
            yield 0 if kind == "reasoning" else len(as_text(value)) // _OPAQUE_CHARACTERS_A_TOKEN
        elif name in _ARGUMENTS or name in ("tools", "parameters") or is_tools_own_data:
            yield as_text(value)
        else:
            yield from pieces_of(value)
