"""Values under a key, such as blocks and skills, where the latest event counts and the rest are history."""

from typing import Any

from sqlalchemy import ColumnElement, select

from handoff.decoding import well_formed
from handoff.errors import InputError
from handoff.memory import names
from handoff.memory.db.schema import events, keyed
from handoff.memory.log.events import decode
from handoff.memory.log.stream import Transaction
from handoff.summary.redact import redact_text

LONGEST_TEXT = 100_000  # Characters.
_TOPICS = {"block": "blocks", "skill": "skills"}


def topic(kind: str, key: str) -> str:
    # A short-term note's key is a circle's topic, which is escaped already.
    return f"{_TOPICS.get(kind, kind)}/{key if kind == 'short-term' else names.escape_segment(key)}"


def make_storable(text: object, what: str) -> str:
    """``text``, checked and redacted."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, not a {type(text).__name__}.")
    if len(text) > LONGEST_TEXT:
        raise InputError(f"{what} has {len(text):,} characters. The limit is {LONGEST_TEXT:,}.")
    return redact_text(well_formed(text))


def load(
    transaction: Transaction, kind: str, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[dict[str, Any]]:
    """The values that the policy lets be read, the latest first."""
    query = select(events.c.data).join(keyed, keyed.c.event == events.c.id)
    query = query.where(transaction.own(keyed), keyed.c.kind == kind, *conditions)
    found = map(decode, transaction.connection.scalars(query.order_by(keyed.c.event.desc()).limit(limit)))
    return [note for note in found if transaction.stream.allows("read", topic(kind, note["key"]))]


def get(transaction: Transaction, kind: str, key: str) -> dict[str, Any] | None:
    transaction.stream.require("read", topic(kind, key))
    return next(iter(load(transaction, kind, keyed.c.key == key)), None)


def put(transaction: Transaction, kind: str, key: str, /, **data: object) -> None:
    transaction.record(topic(kind, key), kind, {"key": key, **data})
