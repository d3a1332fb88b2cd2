"""Keeping the full-text index: FTS5 in SQLite, a tsvector under GIN in PostgreSQL.

A message's row holds its distinct terms. Each key ends with the number of its stream, so one
agent's search never walks another's postings, and a search of all agents asks for a prefix.
Neither database's own parser sees any prose.
"""

from collections.abc import Collection, Mapping
from itertools import accumulate

from sqlalchemy import Connection, text

from handoff.messages import Message
from handoff.search.words import search_terms

_MOST_BYTES = 900_000  # Of one message's keys. A tsvector holds up to 1 MB.
_TERM_CHARACTERS, _LONGEST_KEY = 40, 200

SPANS = (10, 13, 16)
"""GIN gives rows in no order. To find the newest, a row names its run of 2**span messages."""

_ADD_SQLITE = text("INSERT INTO handoff_words (rowid, terms) VALUES (:id, :keys)")
_RUNS = ", ".join(f"stream || 's{span}n' || (number >> {span})" for span in SPANS)
_ADD_POSTGRES = text(
    "INSERT INTO handoff_words (id, terms) "
    f"SELECT id, array_to_tsvector(string_to_array(:keys, ' ') || ARRAY[{_RUNS}]) "
    "FROM handoff_messages WHERE id = :id"
)


def term_prefix(term: str) -> str:
    """What a term's keys start with in every stream. To FTS5, the mark is part of a word."""
    return f"{term[:_TERM_CHARACTERS]}§"


def term_key(stream: int, term: str) -> str:
    return f"{term_prefix(term)}{stream}"


def circle_key(stream: int, circle: str) -> str:
    return f"{stream}c{circle}"


def run_key(stream: int, span: int, run: int) -> str:
    return f"{stream}s{span}n{run}"


def stream_key(stream: int) -> str:
    return f"{stream}all"


def as_text(message: Message) -> str:
    said = f"{message.speaker}: {message.text}" if message.speaker else message.text
    calls = (f"{call.name} {call.arguments_text}\n{call.result or ''}" for call in message.tool_calls)
    return "\n".join([said, *calls])


def _keys(stream: int, circle: str, message: Message) -> str:
    """Where a message has more distinct terms than fit, words are kept before numbers and ids."""
    found = search_terms(as_text(message))
    if len(found) * _LONGEST_KEY > _MOST_BYTES:
        likeliest = sorted(found, key=lambda term: (not term.isalpha(), len(term), term))
        sizes = accumulate(len(term_key(stream, term).encode()) + 1 for term in likeliest)
        found = {term for term, size in zip(likeliest, sizes, strict=True) if size <= _MOST_BYTES}
    return " ".join(
        [stream_key(stream), circle_key(stream, circle), *(term_key(stream, one) for one in sorted(found))]
    )


def add(connection: Connection, stream: int, circle: str, messages: Mapping[int, Message]) -> None:
    """Index messages, which the messages table holds already, under their ids."""
    rows = [
        {"id": id, "keys": _keys(stream, circle, message)}
        for id, message in messages.items()
        if not message.is_system_prompt
    ]
    if rows:
        connection.execute(_ADD_SQLITE if connection.dialect.name == "sqlite" else _ADD_POSTGRES, rows)


def remove(connection: Connection, stream: int, ids: Collection[int] | None = None) -> None:
    """Take out these messages, or all of the stream's."""
    is_sqlite = connection.dialect.name == "sqlite"
    if ids is None:
        has_key = "handoff_words MATCH :key" if is_sqlite else "terms @@ CAST(:key AS tsquery)"
        connection.execute(text(f"DELETE FROM handoff_words WHERE {has_key}"), {"key": stream_key(stream)})
    elif ids:
        one = text(f"DELETE FROM handoff_words WHERE {'rowid' if is_sqlite else 'id'} = :id")
        connection.execute(one, [{"id": id} for id in sorted(ids)])


def scrub(connection: Connection) -> None:
    """Leave no trace of removed messages in the index's own tables. FTS5 only marks their terms as gone."""
    if connection.dialect.name == "sqlite":
        connection.execute(text("INSERT INTO handoff_words (handoff_words) VALUES ('rebuild')"))
