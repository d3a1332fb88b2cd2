"""Keeping the full-text index: FTS5 in SQLite, a tsvector under GIN in PostgreSQL.

A message's row holds each of its terms twice: bare, for a search of all agents, and joined to its
stream, so that one agent's search never walks another's postings. No term holds the joint "§", and to
FTS5 it is part of a word. Neither database's own parser sees any prose.
"""

from collections.abc import Collection, Mapping
from itertools import accumulate

from sqlalchemy import Connection

from handoff.memory.log.rows import StreamRows
from handoff.messages import Message
from handoff.search.words import search_terms

_MOST_BYTES = 900_000  # Of one message's keys. A tsvector holds up to 1 MB.
_TERM_CHARACTERS, _LONGEST_KEY = 40, 200

SPANS = (10, 13, 16)
"""GIN cannot sort. Each row has a key for its run of 2**span ids, so a search can try the newest first."""

EVERY_STREAM = "§"  # A key of every row.


def term_key(stream: int | None, term: str) -> str:
    return term[:_TERM_CHARACTERS] + ("" if stream is None else stream_key(stream))


def stream_key(stream: int) -> str:
    return f"§{stream}"


def circle_key(stream: int, circle: str) -> str:
    return f"§{stream}c{circle}"


def run_key(span: int, run: int) -> str:
    return f"§s{span}n{run}"


def as_text(message: Message) -> str:
    said = f"{message.speaker}: {message.text}" if message.speaker else message.text
    calls = (f"{call.name} {call.arguments_text}\n{call.result or ''}" for call in message.tool_calls)
    return "\n".join([said, *calls])


def _term_keys(stream: int, message: Message) -> list[str]:
    """Where they do not all fit, words are kept before numbers and ids."""
    terms = sorted(search_terms(as_text(message)), key=lambda term: (len(term), term))
    words, others = ([term for term in terms if term.isalpha() == is_word] for is_word in (True, False))
    keys = [term_key(whose, term) for part in (words, others) for whose in (stream, None) for term in part]
    if len(keys) * _LONGEST_KEY <= _MOST_BYTES:
        return keys
    sizes = accumulate(len(key.encode()) + 1 for key in keys)
    return [key for key, size in zip(keys, sizes, strict=True) if size <= _MOST_BYTES]


def add(rows: StreamRows, messages: Mapping[int, Message]) -> None:
    """Index messages under their ids."""
    is_sqlite = rows.connection.dialect.name == "sqlite"
    places = [EVERY_STREAM, stream_key(rows.stream), circle_key(rows.stream, rows.circle)]

    def keys(id: int) -> str:
        runs = [] if is_sqlite else [run_key(span, id >> span) for span in SPANS]
        return " ".join([*places, *runs, *_term_keys(rows.stream, messages[id])])

    rows.run_for_each(
        "INSERT INTO handoff_words (rowid, terms) VALUES (:id, :keys)"
        if is_sqlite
        else "INSERT INTO handoff_words VALUES (:id, array_to_tsvector(string_to_array(:keys, ' ')))",
        ({"id": id, "keys": keys(id)} for id in messages if not messages[id].is_system_prompt),
    )


def remove(connection: Connection, stream: int, ids: Collection[int] | None = None) -> None:
    """Take out these messages, or all of the stream's."""
    rows, is_sqlite = StreamRows(connection, stream), connection.dialect.name == "sqlite"
    if ids is None:
        has_key = "handoff_words MATCH :key" if is_sqlite else "terms @@ CAST(:key AS tsquery)"
        rows.run(f"DELETE FROM handoff_words WHERE {has_key}", key=stream_key(stream))
    else:
        rows.run(f"DELETE FROM handoff_words WHERE {'rowid' if is_sqlite else 'id'} IN :ids", ids=list(ids))


def scrub(connection: Connection) -> None:
    """Leave no trace of removed messages in the index's own tables. FTS5 only marks their terms as gone."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("INSERT INTO handoff_words (handoff_words) VALUES ('rebuild')")
