"""Reading the full-text index: the newest visible messages that have some terms."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection

from handoff.memory.log import word_index
from handoff.memory.log.audience import Circle
from handoff.memory.log.rows import statement

Wanted = Sequence[Sequence[str]]
"""Groups of terms. A message must have a term from every group."""

_FEW_CIRCLES = 32  # The index itself narrows a search to this many. With more, each row found is checked.

_SQLITE = """
    SELECT (SELECT json_group_array(rowid) FROM (
        SELECT rowid FROM handoff_words AS found WHERE handoff_words MATCH asked.value {}
        ORDER BY rowid DESC LIMIT :limit
    )) FROM json_each(:queries) AS asked"""
# "+ 0" keeps the planner from walking the whole primary key in search of a rare word.
_POSTGRES = """
    SELECT to_json(ARRAY(
        SELECT id FROM handoff_words AS found WHERE terms @@ query {} ORDER BY id + 0 DESC LIMIT :limit
    )) FROM unnest(CAST(:queries AS tsquery[])) WITH ORDINALITY AS asked (query, place) ORDER BY place"""
_IS_RECENT = " AND (SELECT at FROM handoff_messages WHERE id = found.{id}) >= :since"
_IS_VISIBLE = """ AND (SELECT '§' || stream || 'c' || circle FROM handoff_messages WHERE id = found.{id})
    IN (SELECT value FROM {each}(:circles))"""


@dataclass(frozen=True)
class Postings:
    """The index, as far as one search may see it. None stands for no bound."""

    connection: Connection
    stream: int | None
    circles: Sequence[Circle] | None
    since: float | None = None

    def find_newest(self, queries: Sequence[Wanted], limit: int) -> list[list[int]]:
        """For each query, the ids of the newest messages that match it, the newest first."""
        if self.circles == [] or not queries:
            return [[] for _ in queries]
        circles = [word_index.circle_key(circle.stream, circle.key) for circle in self.circles or ()]
        narrowing = [circles] if 0 < len(circles) <= _FEW_CIRCLES else []
        everything = word_index.EVERY_STREAM if self.stream is None else word_index.stream_key(self.stream)
        keys = [
            [*([word_index.term_key(self.stream, term) for term in group] for group in query), *narrowing]
            or [[everything]]
            for query in queries
        ]
        checks = _IS_RECENT * (self.since is not None) + _IS_VISIBLE * (len(circles) > _FEW_CIRCLES)
        values = {"limit": limit, "since": self.since, "circles": json.dumps(circles)}
        if self.connection.dialect.name == "sqlite":
            sql = statement(_SQLITE.format(checks.format(id="rowid", each="json_each")))
            written = json.dumps([_write_query(query, '"', " AND ", " OR ") for query in keys])
            return list(map(json.loads, self.connection.scalars(sql, values | {"queries": written})))

        # Look in ever longer runs of the latest messages, so that a common word stops early.
        sql = statement(_POSTGRES.format(checks.format(id="id", each="json_array_elements_text")))
        found: dict[int, list[int]] = {at: [] for at in range(len(keys))}
        for window in [*self._find_windows(limit), []]:
            if short := [at for at in found if len(found[at]) < limit]:
                asked = [_write_query([*keys[at], *window], "'", " & ", " | ") for at in short]
                found.update(
                    zip(short, self.connection.scalars(sql, values | {"queries": asked}), strict=True)
                )
        return list(found.values())

    def _find_windows(self, limit: int) -> list[Wanted]:
        spans = (span for span in word_index.SPANS if limit * 4 <= 1 << span < self._last_id // 2)
        return [[[word_index.run_key(span, (self._last_id >> span) - n) for n in (0, 1)]] for span in spans]

    @cached_property
    def _last_id(self) -> int:
        # In a large table the planner would start the JIT compiler, which takes longer than the search.
        query = "SELECT max(id), set_config('jit', 'off', true) FROM handoff_events"
        own = "" if self.stream is None else " WHERE stream = :stream"
        return self.connection.scalar(statement(query + own), {"stream": self.stream}) or 0


def _write_query(query: Wanted, quote: str, both: str, either: str) -> str:
    """Keys hold no quotes or operators, so nothing in them needs escaping."""
    return both.join("(" + either.join(quote + key + quote for key in group) + ")" for group in query)
