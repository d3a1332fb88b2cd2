"""Keeping the full-text index: FTS5 in SQLite, a tsvector under GIN in PostgreSQL.

A message's row holds its distinct stems, sorted. Each key starts with the number of its stream, so
one agent's search never walks another's postings. Neither database's own parser sees any prose.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, text

from handoff.messages import Message
from handoff.text import terms

TEXT_CHARACTERS = 60_000
CALL_CHARACTERS = 8_000
MOST_CALLS = 32
_MOST_TERMS = 5_000  # With the next, this keeps a tsvector under its limit of 1 MB.
_TERM_CHARACTERS = 40

SPANS = (10, 13, 16)
"""GIN gives rows in no order. To find the newest, a row names its run of 2**span messages."""

_ADD_SQLITE = text("INSERT INTO handoff_words (rowid, terms) VALUES (:id, :keys)")
_RUNS = ", ".join(f"stream || 's{span}n' || (number >> {span})" for span in SPANS)
_ADD_POSTGRES = text(
    "INSERT INTO handoff_words (id, terms) "
    f"SELECT id, array_to_tsvector(string_to_array(:keys, ' ') || ARRAY[{_RUNS}]) "
    "FROM handoff_messages WHERE id = :id"
)


def term_key(stream: int, term: str) -> str:
    return f"{stream}t{term[:_TERM_CHARACTERS]}"


def circle_key(stream: int, circle: str) -> str:
    return f"{stream}c{circle}"


def run_key(stream: int, span: int, run: int) -> str:
    return f"{stream}s{span}n{run}"


def stream_key(stream: int) -> str:
    return f"{stream}all"


def clip(text: str, limit: int) -> str:
    """``text``, or its start and its end."""
    return text if len(text) <= limit else f"{text[: limit // 2]}\n…\n{text[-(limit // 2) :]}"


def searchable(message: Message) -> Message:
    """As much of a message as a search reads."""
    calls = tuple(
        call.model_copy(
            update={
                "arguments": clip(call.arguments_text, CALL_CHARACTERS),
                "result": call.result and clip(call.result, CALL_CHARACTERS),
            }
        )
        for call in message.tool_calls[:MOST_CALLS]
    )
    return message.model_copy(update={"text": clip(message.text, TEXT_CHARACTERS), "tool_calls": calls})


def as_text(message: Message) -> str:
    message = searchable(message)
    said = f"{message.speaker}: {message.text}" if message.speaker else message.text
    calls = (f"{call.name} {call.arguments_text}\n{call.result or ''}" for call in message.tool_calls)
    return "\n".join([said, *calls])


def _keys(stream: int, circle: str, message: Message) -> str:
    stems = list(dict.fromkeys(terms(as_text(message))))[:_MOST_TERMS]
    keys = sorted({term_key(stream, stem) for stem in stems})
    return " ".join([stream_key(stream), circle_key(stream, circle), *keys])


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
