"""The shape of a list of chat messages: how large each is, and where the list can be cut."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from handoff import tokens
from handoff.errors import InputError
from handoff.formats.content import block_text, blocks_of, joined, opens_with_seed
from handoff.formats.data import Record, as_text, obj, plain, records, role_of, string
from handoff.formats.names import ROLES
from handoff.formats.placing import COMPACTIONS
from handoff.frameworks import sizes
from handoff.wrapper import Wrapped, unwrap_all

Side = Literal["system", "user", "assistant", "result"]

_SIDES: dict[str, Side] = {"tool": "result", "function": "result", "functionexecutionresult": "result"}
_SIDES |= {"response": "assistant"}
_CALL_BLOCKS = ("tool_use", "tool-call")
_RESULT_BLOCKS = ("tool_result", "tool-return", "retry-prompt")
_CALL_ID = ("tool_use_id", "tool_call_id", "call_id", "id")
_COUNTS_KEPT = 50_000

_counts: dict[bytes, int] = {}  # By digest: a loop measures the same messages before every request.


@dataclass(frozen=True)
class MessageShape:
    side: Side
    tokens: int
    digest: bytes  # Of what the model reads, so it survives being saved and loaded.
    text: str
    seeds: tuple[Wrapped, ...]
    is_only_seeds: bool
    is_item: bool  # One piece of a reply in OpenAI's Responses, such as its reasoning.
    is_compaction: bool  # The provider reads it in place of all that came before.
    may_end_turn: bool
    calls: frozenset[str]
    answers: frozenset[str]


def _message_label(message: Record) -> str:
    """A role, or the class of a LangChain, AutoGen or pydantic-ai message."""
    name = role_of(message) or string(message, "type", "kind")
    return name.lower().removesuffix("chunk").removesuffix("message")


def _side_of_message(message: Record, blocks: list[Record]) -> Side | None:
    label = _message_label(message)
    if label == "request":
        spoken = {string(block, "part_kind") for block in blocks} - {"system-prompt"}
        return "user" if spoken else "system"
    if "role" in message and string(message, "type") not in ("", "message") and "content" not in message:
        return None  # An item with a role, such as a list of further tools.
    if label == "model" and "parts" in message:  # Gemini's calls are not told apart here.
        return None
    return _SIDES.get(label) or ROLES.get(label)


def _side_of_item(item: Record, original: Any) -> Side:
    kind = string(item, "type")
    if not kind.islower() or {"role", "content"} <= item.keys():
        raise InputError(
            f"Cannot compact a list that holds {as_text(plain(original))[:80]}. "
            "Give OpenAI, Anthropic, Bedrock, LangChain, pydantic-ai or AutoGen model messages."
        )
    return "result" if kind.endswith(("_output", "_response")) else "assistant"


def _find_call_ids(message: Record, blocks: list[Record]) -> set[str]:
    own = [block for block in blocks if string(block, "type", "part_kind") in _CALL_BLOCKS]
    own += [block for block in blocks if block.keys() == {"id", "arguments", "name"}]  # AutoGen's.
    ids = {string(call, *_CALL_ID) for call in (*own, *records(message.get("tool_calls")))}
    ids |= {string(obj(block, "toolUse"), "toolUseId") for block in blocks}
    is_approval = message.get("type") == "mcp_approval_request"
    return {*ids, string(message, "id" if is_approval else "call_id")} - {""}


def _find_answered_ids(message: Record, blocks: list[Record]) -> set[str]:
    own = [
        block
        for block in blocks
        if string(block, "type", "part_kind") in _RESULT_BLOCKS or {"call_id", "is_error"} <= block.keys()
    ]
    ids = {string(result, *_CALL_ID) for result in own}
    ids |= {string(obj(block, "toolResult"), "toolUseId") for block in blocks}
    return {*ids, string(message, "tool_call_id", "call_id", "approval_request_id")} - {""}


def _measure_pieces(side: Side, pieces: list[sizes.Piece]) -> tuple[int, bytes]:
    digest = hashlib.blake2b(repr((side, pieces)).encode(), digest_size=16).digest()
    if (size := _counts.get(digest)) is None:
        if len(_counts) > _COUNTS_KEPT:
            _counts.clear()
        size = _counts[digest] = sum(one if isinstance(one, int) else tokens.count(one) for one in pieces)
    return size, digest


def _text_of(block: Any) -> str:
    if "part_kind" not in obj(block):
        return block_text(block)
    return joined(map(block_text, blocks_of(block.get("content"))))


def shape_of(original: Any) -> MessageShape:
    message = obj(plain(original))
    content = blocks_of(message.get("content") or message.get("parts"))
    blocks = records(content)
    known_side = _side_of_message(message, blocks)
    side = known_side or _side_of_item(message, original)
    answers = set() if side == "assistant" else _find_answered_ids(message, blocks)
    side = "result" if answers else side
    calls = _find_call_ids(message, blocks) if side == "assistant" else set()
    pieces = list(sizes.pieces_of_message(message) if known_side else sizes.pieces_of(message))
    size, digest = _measure_pieces(side, [*pieces, *sorted(calls | answers)])
    texts = [_text_of(block) for block in content] if side in ("user", "system") else []
    seeded = [unwrap_all(text) if opens_with_seed(text) else ([], text) for text in texts]
    seeds = tuple(seed for found, _ in seeded for seed in found)
    return MessageShape(
        side=side,
        tokens=size + sizes.FRAME_TOKENS * (1 + len(calls)),
        digest=digest,
        text=joined(rest for _, rest in seeded),
        seeds=seeds,
        is_only_seeds=bool(seeds) and not any(rest.strip() for _, rest in seeded),
        is_item=side == "assistant" and not known_side,
        is_compaction=any(string(one, "type", "part_kind") in COMPACTIONS for one in (message, *blocks)),
        # An AutoGen agent that does not reflect on its tools answers with their results.
        may_end_turn=(known_side == "assistant" and not calls)
        or _message_label(message) == "functionexecutionresult",
        calls=frozenset(calls),
        answers=frozenset(answers),
    )


def size_of(shapes: Sequence[MessageShape]) -> int:
    return sum(one.tokens for one in shapes)


def find_cuts(shapes: Sequence[MessageShape]) -> list[int]:
    """Where a tail can start without parting a result from its call, or a reply from its reasoning."""
    callers: dict[str, int] = {}
    inside: set[int] = set()
    for index, one in enumerate(shapes):
        callers |= dict.fromkeys(one.calls, index)
        for call in one.answers:
            inside.update(range(callers.get(call, index) + 1, index + 1))
        pair = shapes[max(index - 1, 0) : index + 1]
        same_reply = all(part.side == "assistant" for part in pair) and any(part.is_item for part in pair)
        if one.side == "result" or (same_reply and not (pair[0].is_item and pair[0].is_compaction)):
            inside.add(index)
    return [index for index in range(len(shapes)) if index not in inside]


def awaits_results(shapes: Sequence[MessageShape]) -> bool:
    """Whether a call among ``shapes`` has no result yet."""
    answered = {call for one in shapes for call in one.answers}
    return any(one.calls - answered for one in shapes)


def settled_length(shapes: Sequence[MessageShape]) -> int:
    """How many messages there are, without a last exchange that awaits its results."""
    last = max(find_cuts(shapes), default=0)
    return last if awaits_results(shapes[last:]) else len(shapes)
