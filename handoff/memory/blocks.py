"""Memory blocks: short texts that every resume opens with, and that people and the agent edit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, or_, select

from handoff import document
from handoff.errors import InputError
from handoff.memory import names
from handoff.memory.db import schema
from handoff.memory.log import keyed
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.events import Event, load_pages
from handoff.memory.log.stream import Stream, Transaction
from handoff.memory.names import PERSONA

DEFAULT_LIMIT = 5000  # Characters.
UNWRITTEN: dict[str, Any] = {"text": "", "shared": False, "limit": DEFAULT_LIMIT}


def edit_block(
    transaction: Transaction,
    key: str,
    change: Callable[[str, int], str],
    shared: bool | None = None,
    limit: int | None = None,
) -> None:
    """Change a block's text as it is now. ``change`` is also given its limit."""
    transaction.stream.require("write", keyed.topic("block", key))
    old = keyed.get(transaction, "block", key) or UNWRITTEN
    limit = old["limit"] if limit is None else limit
    if isinstance(limit, bool) or not isinstance(limit, int) or not 0 < limit <= keyed.LONGEST_TEXT:
        raise InputError(
            f"A block's limit must be from 1 to {keyed.LONGEST_TEXT:,} characters, not {limit!r}."
        )
    text = keyed.make_storable(change(old["text"], limit), "A block")
    if len(text) > limit:
        raise InputError(
            f"The block {key!r} would have {len(text):,} characters, over its limit of {limit:,}. "
            "Shorten it, or raise the limit."
        )
    is_shared = key == PERSONA or bool(old["shared"] if shared is None else shared)
    if (text, is_shared, limit) != (old["text"], old["shared"], old["limit"]):
        keyed.put(transaction, "block", key, text=text, shared=is_shared, limit=limit)


def load_versions(transaction: Transaction, key: str) -> list[Event]:
    topic, events = keyed.topic("block", key), schema.events
    transaction.stream.require("read", topic)
    own = (events.c.kind == "block", events.c.topic == transaction.stream.topic(topic))
    return [event for page in load_pages(transaction.connection, transaction.id, *own) for event in page]


def load_visible(scope: AgentScope, limit: int | None = None) -> tuple[list[document.Block], int]:
    """Up to about ``limit`` blocks, the most needed first, and how many the audience may see in all.

    A private block may hold what its person said alone, so no group sees it.
    """
    transaction, table = scope.transaction, schema.keyed
    own = scope.audience if len(scope.audience) == 1 else ()
    latest_people = () if scope.audience or not scope.circles else scope.circles[0].participants
    comes_first = table.c.key.in_([PERSONA, *own, *latest_people])
    allowed = [or_(table.c.is_open, table.c.key.in_(own))] if scope.audience else []
    found = sorted(keyed.load(transaction, "block", comes_first, *allowed), key=lambda n: n["key"] != PERSONA)
    for is_shared in (True,) if scope.audience else (True, False):
        found += keyed.load(transaction, "block", ~comes_first, table.c.is_open == is_shared, limit=limit)
    blocks = [document.Block(key=n["key"], text=n["text"], shared=n["shared"]) for n in found if n["text"]]
    if not scope.sees_all:
        return blocks, len(blocks)
    total = transaction.connection.scalar(
        select(func.count()).where(transaction.own(table), table.c.kind == "block")
    )
    return blocks, (total or 0) - (len(found) - len(blocks))


@dataclass(frozen=True, repr=False)
class StoredBlock:
    """One block. It holds no text itself: each call reads or writes the store."""

    _stream: Stream
    key: str

    def get(self) -> str:
        """The text, which is empty until the block is written."""
        with self._stream.read(self._topic) as transaction:
            return str((keyed.get(transaction, "block", self.key) or UNWRITTEN)["text"])

    text = property(get)
    __str__ = get

    def set(self, text: str, *, shared: bool | None = None, limit: int | None = None) -> None:
        """``shared`` shows it to every audience. ``limit`` is in characters. Both stay until changed."""
        self._edit(lambda old, _: text, shared, limit)

    def append(self, text: str, *, shared: bool | None = None, limit: int | None = None) -> None:
        """Add ``text`` as a new line."""
        line = keyed.make_storable(text, "A block")
        self._edit(lambda old, _: "\n".join(filter(None, (old.removesuffix("\n"), line))), shared, limit)

    def replace(self, old: str, new: str) -> None:
        """Replace the one place where ``old`` stands. No match, or several, is an ``InputError``."""
        if not isinstance(old, str) or not old or not isinstance(new, str):
            raise InputError("Give the text to replace, which cannot be empty, and the text to put there.")

        def change(text: str, _: int) -> str:
            if old not in text:
                raise InputError(f"The block {self.key!r} does not hold {old[:80]!r}. Give its exact words.")
            if text.find(old) != text.rfind(old):
                raise InputError(
                    f"The block {self.key!r} holds {old[:80]!r} more than once. Give more of its words."
                )
            return text.replace(old, new)

        self._edit(change)

    def history(self) -> list[Event]:
        """Every version, oldest first. Each has its ``author``, ``time`` and ``data["text"]``."""
        with self._stream.read(self._topic) as transaction:
            return load_versions(transaction, self.key)

    @property
    def _topic(self) -> str:
        return keyed.topic("block", self.key)

    def _edit(
        self, change: Callable[[str, int], str], shared: bool | None = None, limit: int | None = None
    ) -> None:
        with self._stream.write() as transaction:
            edit_block(transaction, self.key, change, shared, limit)

    def __repr__(self) -> str:
        return f"<Block {self.key!r} of {self._stream.name!r}>"


@dataclass(frozen=True, repr=False)
class Blocks:
    """An agent's blocks by key. Iterating gives the keys of those with text."""

    _stream: Stream

    def __getitem__(self, key: str) -> StoredBlock:
        return StoredBlock(self._stream, names.checked(key, "a block's key"))

    def __setitem__(self, key: str, text: str) -> None:
        self[key].set(text)

    def __iter__(self) -> Iterator[str]:
        with self._stream.read() as transaction:
            return iter(sorted(note["key"] for note in keyed.load(transaction, "block") if note["text"]))
