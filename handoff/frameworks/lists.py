"""The shape of a list of chat messages: how large each is, and where the list can be cut."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from handoff import tokens
from handoff.errors import InputError
from handoff.formats.content import block_text, blocks_of, joined, opens_with_seed
from handoff.formats.data import Record, as_text, obj, plain, records, role_of, string
from handoff.formats.names import ROLES

Side = Literal["system", "user", "assistant", "result"]

FRAME_TOKENS = 4
"""What a provider adds around each message."""

COMPACTIONS = ("compaction", "compaction_summary")

_MEDIA_TOKENS = 1000  # An image's cost depends on its pixels and the provider, not on its bytes.
_MEDIA = ("image", "audio", "video", "file", "binary", "screenshot")
_WORDS = ("content", "parts", "text", "thinking", "refusal", "summary", "name", "tool_name", "source", "data")
_CALLS = ("tool_calls", "function_call", "function", "custom", "output")
_ARGUMENTS = ("arguments", "args", "input", "action", "operation")
_CALL_BLOCKS = ("tool_use", "tool-call")
_RESULT_BLOCKS = ("tool_result", "tool-return", "retry-prompt")
_CALL_ID = ("tool_use_id", "tool_call_id", "call_id", "id")


@dataclass(frozen=True)
class Shape:
    side: Side
    tokens: int
    text: str  # What a user or system message says.
    has_seed: bool
    is_item: bool  # One piece of a reply in OpenAI's Responses, such as its reasoning.
    calls: frozenset[str]
    answers: frozenset[str]


def _size(value: Any) -> int:
    """The tokens that the model reads. Ids, signatures and metadata are not among them."""
    if isinstance(value, list):
        return sum(map(_size, value))
    if not isinstance(value, dict):
        return tokens.count(as_text(value))
    kind = string(value, "type", "kind")
    if any(word in kind for word in _MEDIA) or kind == "base64":
        return _MEDIA_TOKENS
    if string(value, "part_kind") == "tool-return":  # It holds the tool's own data.
        return tokens.count(as_text(value.get("content")))
    nested = [value[key] for key in (*_WORDS, *_CALLS) if value.get(key)]
    arguments = [as_text(value[key]) for key in _ARGUMENTS if value.get(key)]
    is_message = kind or value.keys() & {"role", "part_kind"}
    return _size(nested + arguments if nested or arguments or is_message else as_text(value))


def _ids(blocks: list[Record], kinds: tuple[str, ...]) -> Iterator[str]:
    return (string(block, *_CALL_ID) for block in blocks if string(block, "type", "part_kind") in kinds)


def _side(message: Record, blocks: list[Record]) -> Side | None:
    label, kind = role_of(message) or string(message, "type", "kind"), string(message, "type")
    if label in ("tool", "function") or kind.endswith(("_output", "_response")):
        return "result"
    if any(string(block, "type", "part_kind") in _RESULT_BLOCKS for block in blocks):
        return "result"
    if label == "request":
        return "system" if all(block.get("part_kind") == "system-prompt" for block in blocks) else "user"
    if label in ROLES and (label != "model" or "parts" not in message):
        return ROLES[label]
    return "assistant" if label == "response" or kind else None


def shape(original: Any) -> Shape:
    message = obj(plain(original))
    content = blocks_of(message.get("content") or message.get("parts"))
    blocks = records(content)
    side = _side(message, blocks)
    if side is None:
        raise InputError(
            f"Cannot compact a list that holds {as_text(plain(original))[:80]}. "
            "Give OpenAI, Anthropic, LangChain or pydantic-ai messages."
        )
    own_id = {string(message, "tool_call_id", "call_id")} - {""}
    calls = {
        *_ids(blocks, _CALL_BLOCKS),
        *(string(call, "id") for call in records(message.get("tool_calls"))),
    }
    texts = [
        string(block, "content") if "part_kind" in obj(block) else block_text(block) for block in content
    ]
    return Shape(
        side=side,
        tokens=_size(message) + FRAME_TOKENS,
        text=joined(texts),
        has_seed=side != "assistant" and not own_id and any(map(opens_with_seed, texts)),
        is_item=side == "assistant" and "role" not in message and string(message, "type") not in ("", "ai"),
        calls=frozenset(calls | own_id if side == "assistant" else ()),
        answers=frozenset({*_ids(blocks, _RESULT_BLOCKS), *own_id} if side == "result" else ()),
    )


def cuts(shapes: Sequence[Shape]) -> list[int]:
    """Where a tail can start without parting a result from its call, or a reply from its reasoning."""
    callers: dict[str, int] = {}
    inside: set[int] = set()
    for index, one in enumerate(shapes):
        callers |= dict.fromkeys(one.calls, index)
        for call in one.answers:
            inside.update(range(callers.get(call, index) + 1, index + 1))
        pair = shapes[max(index - 1, 0) : index + 1]
        same_reply = all(part.side == "assistant" for part in pair) and any(part.is_item for part in pair)
        if one.side == "result" or same_reply:
            inside.add(index)
    return [index for index in range(len(shapes)) if index not in inside]


def awaits_results(shapes: Sequence[Shape]) -> bool:
    """Whether a call among ``shapes`` has no result yet."""
    answered = {call for one in shapes for call in one.answers}
    return any(one.calls - answered for one in shapes)
