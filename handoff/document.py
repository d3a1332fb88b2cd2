"""The Handoff document as plain data, and its JSON form."""

import json
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from handoff.errors import InputError
from handoff.messages import Message, Value, Workspace

VERSION = 2

Kind = Literal["request", "changed", "read", "command", "action", "todo", "given", "mentioned"]
Origin = Literal["model", "verbatim", "extracts"]

_DROPPED = "Sentences that the check dropped or mended, with their invented values masked."


def _is_empty(value: object) -> bool:
    return not value


class Node(Value):
    """An episode (layer 0) or a summary of summaries. It covers messages start to end - 1."""

    id: str = Field(pattern=r"^[es][0-9]+$")
    layer: int
    start: int
    end: int
    children: tuple[str, ...] = ()
    first_date: str | None = None
    last_date: str | None = None
    text: str = Field(description="An episode's notes cite their messages, as [m12] or [m12-m14].")
    origin: Origin = Field(description="A model wrote it, it was too short to need one, or no model did.")
    dropped: tuple[str, ...] = Field(default=(), description=_DROPPED)
    inherits: tuple[str, ...] = Field(
        default=(), description="The lineage of the seed that this episode holds."
    )

    @property
    def dates(self) -> str:
        """One date, a range of them, or nothing."""
        return " to ".join(dict.fromkeys(filter(None, (self.first_date, self.last_date))))


class Entry(Value):
    """A fact in the ledger, taken from the history by code."""

    kind: Kind
    text: str
    note: str = Field(
        default="", description="What followed a request or a call; the words before an identifier."
    )
    status: str | None = None
    date: str | None = None
    message: int | None = Field(default=None, description="Null if the entry was inherited from a seed.")
    by: str | None = Field(default=None, description="The agent, if it is merged in or an earlier one.")
    times: int = Field(
        default=1,
        description="How many calls to one tool it stands for.",
        exclude_if=lambda times: times == 1,
    )
    digest: str = Field(
        default="", description="Tells apart long commands that are shortened alike.", exclude_if=_is_empty
    )

    @property
    def tool(self) -> str:
        """Of an action."""
        return self.text.partition(" ")[0]

    @property
    def has_failed(self) -> bool:
        return self.status in ("failed", "no result") and self.kind != "todo"


class Rule(Value):
    """A standing order in the user's own words."""

    text: str
    speaker: str = "user"
    date: str | None = None
    message: int | None = None
    withdrawal: str | None = None
    withdrawal_date: str | None = None
    participant: str | None = Field(
        default=None, description="Whose wish it is. Null if the owner gave it.", exclude_if=_is_empty
    )


class Brief(Value):
    """The model's account for a successor, written to suit seeds of ``budget`` tokens."""

    budget: int
    text: str
    is_full: bool = Field(default=False, description="Whether a capable model wrote it at about that length.")
    dropped: tuple[str, ...] = Field(default=(), description=_DROPPED)


class Block(Value):
    """A memory block of a stored agent."""

    key: str
    text: str
    shared: bool = False


class Inherited(Value):
    """What seeds brought into a stored agent's conversation, and so is for its participants alone."""

    pins: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    ledger: tuple[Entry, ...] = ()


class Source(Value):
    """One agent's history. A merged document has several, laid end to end."""

    name: str
    format: str
    lineage: str = Field(pattern=r"^\w{1,64}$", description="Stays the same as the history grows.")
    ancestors: tuple[str, ...] = ()
    start: int
    end: int
    root: str
    briefs: tuple[Brief, ...] = Field(default=(), description="The largest first.")
    briefs_end: int | None = Field(
        default=None,
        description="The first message that came after the briefs.",
        exclude_if=lambda end: end is None,
    )
    states: str = Field(
        default="",
        pattern=r"^(?:[0-9a-f]{6})*$",
        description="Six characters for each of its last messages: a digest of the history up to there.",
    )
    is_report: bool = Field(
        default=False, description="It holds only what followed the agent's seed.", exclude_if=_is_empty
    )
    workspace: Workspace | None = Field(default=None, exclude_if=_is_empty)
    system: str = ""
    model: str
    participants: tuple[str, ...] = Field(
        default=(), description="Whom a stored agent was talking with.", exclude_if=_is_empty
    )
    inherited: Inherited | None = Field(default=None, exclude_if=_is_empty)


class Usage(Value):
    """What the export took. The cost is in US dollars, and null if the price is unknown."""

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    masked: int = Field(default=0, description="How many secrets were masked.", exclude_if=_is_empty)


class Document(Value):
    """An agent's context in portable form."""

    format: Literal["handoff"] = "handoff"
    version: Literal[2] = 2
    sources: tuple[Source, ...] = Field(min_length=1)
    pins: tuple[str, ...] = ()
    drops: tuple[str, ...] = Field(
        default=(), description="No seed has a line that holds one of these.", exclude_if=_is_empty
    )
    blocks: tuple[Block, ...] = Field(default=(), exclude_if=_is_empty)
    rules: tuple[Rule, ...] = ()
    ledger: tuple[Entry, ...] = ()
    nodes: tuple[Node, ...]
    tail: dict[int, Message] = Field(description="The last messages, by their number.")
    usage: Usage = Usage()
    warnings: tuple[str, ...] = ()
    messages: tuple[Message, ...] | None = Field(default=None, description="Null in a summary-only document.")

    @model_validator(mode="after")
    def _references_hold(self) -> Self:
        total = self.sources[-1].end
        if self.messages is not None and len(self.messages) != total:
            raise ValueError(f"it should hold {total} messages")
        earlier: set[str] = set()
        for node in self.nodes:
            if node.id in earlier or not earlier.issuperset(node.children):
                raise ValueError(f"node {node.id} is repeated or comes before its children")
            if not 0 <= node.start < node.end <= total:
                raise ValueError(f"node {node.id} covers messages that do not exist")
            earlier.add(node.id)
        if any(one.root not in earlier or not 0 <= one.start < one.end <= total for one in self.sources):
            raise ValueError("a source names a root or messages that do not exist")
        return self

    def known_messages(self) -> dict[int, Message]:
        """Every message that the document holds, by number."""
        return dict(sorted(self.tail.items()) if self.messages is None else enumerate(self.messages))

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


def brief_of_version_1(text: str, dropped: Any = ()) -> Brief:
    """Version 1, and the stores of its time, had one brief, of up to 600 words."""
    return Brief(budget=1000, text=text, dropped=dropped)


def _upgrade_version_1(raw: dict[str, Any]) -> None:
    raw["version"] = 2
    for source in raw["sources"] if isinstance(raw.get("sources"), list) else ():
        if isinstance(source, dict):
            text, dropped = source.pop("brief", ""), source.pop("brief_dropped", None) or ()
            source["briefs"] = [brief_of_version_1(text, dropped)] if text or dropped else []


def parse(data: bytes, name: str) -> Document:
    """Read a saved document. ``name`` is for error messages."""
    cure = "Make one with: handoff export FILE -o DOC"
    try:
        raw = json.loads(data)  # Also finds a BOM or UTF-16.
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name} is not a Handoff document: line {error.lineno}: {error.msg}. {cure}"
        ) from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is not a Handoff document: it cannot be read as JSON. {cure}") from None
    if not isinstance(raw, dict) or "version" not in raw or raw.get("format") != "handoff":
        raise InputError(f"{name} is not a Handoff document. {cure}")
    if isinstance(raw["version"], int) and raw["version"] > VERSION:
        raise InputError(
            f"{name} has version {raw['version']}, from a newer handoff; this one reads up to {VERSION}. "
            "Upgrade handoff to open it."
        )
    try:
        if raw["version"] == 1:
            _upgrade_version_1(raw)
        return Document.model_validate(raw)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its top level"
        raise InputError(f"{name} is damaged at {place}: {first['msg']}. Export it again.") from None
