"""Reading the full-text index, with work that does not grow with the history."""

from collections.abc import Sequence
from itertools import islice

from sqlalchemy import text

from handoff.memory.log import word_index
from handoff.memory.log.audience import View

_FEW_CIRCLES = 32  # The index itself narrows a search to this many. With more, each row found is checked.

_SQLITE = "SELECT rowid FROM handoff_words WHERE handoff_words MATCH ? ORDER BY rowid DESC LIMIT ?"
_SQLITE_WITH_CIRCLES = """
    SELECT id, circle FROM handoff_words CROSS JOIN handoff_messages ON id = handoff_words.rowid
    WHERE handoff_words MATCH ? ORDER BY handoff_words.rowid DESC"""
# "+ 0" keeps the planner from walking the whole primary key in search of a rare word.
_POSTGRES = """
    SELECT ARRAY(
        SELECT id FROM handoff_words AS found WHERE terms @@ query {check} ORDER BY id + 0 DESC LIMIT :limit
    )
    FROM unnest(CAST(:queries AS tsquery[])) WITH ORDINALITY AS asked (query, place) ORDER BY place"""
_IN_CIRCLES = "AND (SELECT circle FROM handoff_messages WHERE id = found.id) = ANY(:circles)"


def newest(view: View, queries: Sequence[Sequence[str]], limit: int) -> list[list[int]]:
    """For each query, the ids of the newest visible messages that have all its terms, the newest first."""
    stream = view.transaction.id
    circles = None if view.sees_all else [circle.key for circle in view.circles]
    if circles == [] or not queries:
        return [[] for _ in queries]
    # Each query is a list of groups. A message must have a key from every group.
    groups = [[[word_index.term_key(stream, term)] for term in query] for query in queries]
    if circles and len(circles) <= _FEW_CIRCLES:
        keys = [word_index.circle_key(stream, circle) for circle in circles]
        groups, circles = [[*query, keys] for query in groups], None
    groups = [query or [[word_index.stream_key(stream)]] for query in groups]
    is_sqlite = view.transaction.connection.dialect.name == "sqlite"
    return (_from_sqlite if is_sqlite else _from_postgres)(view, groups, circles, limit)


def _written(query: list[list[str]], quote: str, both: str, either: str) -> str:
    """Keys hold no quotes or operators, so nothing in them needs escaping."""
    return both.join("(" + either.join(quote + key + quote for key in group) + ")" for group in query)


def _from_sqlite(
    view: View, queries: list[list[list[str]]], circles: list[str] | None, limit: int
) -> list[list[int]]:
    execute, allowed = view.transaction.connection.exec_driver_sql, set(circles or ())
    found = []
    for query in queries:
        match = _written(query, '"', " AND ", " OR ")
        if circles is None:
            found.append(list(execute(_SQLITE, (match, limit)).scalars().all()))
        else:
            with execute(_SQLITE_WITH_CIRCLES, (match,)) as rows:
                found.append(list(islice((id for id, circle in rows if circle in allowed), limit)))
    return found


def _from_postgres(
    view: View, queries: list[list[list[str]]], circles: list[str] | None, limit: int
) -> list[list[int]]:
    """Look in ever longer runs of the latest messages, so that a common word stops early."""
    transaction = view.transaction
    # In a large table the planner's estimate would start the compiler, which takes longer than the search.
    transaction.connection.execute(text("SET LOCAL jit = off"))
    statement = text(_POSTGRES.format(check=_IN_CIRCLES if circles else ""))
    windows = [
        [[word_index.run_key(transaction.id, span, run) for run in (last - 1, last)]]
        for span in word_index.SPANS
        if (last := transaction.last_number >> span) > 1
    ]
    found: list[list[int]] = [[] for _ in queries]
    for window in [*windows, []]:
        if short := [at for at, ids in enumerate(found) if len(ids) < limit]:
            written = [_written(queries[at] + window, "'", " & ", " | ") for at in short]
            values = {"queries": written, "limit": limit, "circles": circles}
            for at, ids in zip(short, transaction.connection.scalars(statement, values), strict=True):
                found[at] = ids
    return found
