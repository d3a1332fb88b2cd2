"""Searching every agent at once, through the same index as a search of one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, column, func, select, table, text

from handoff.memory import names
from handoff.memory.db.schema import circles, events, members, messages, streams
from handoff.memory.log import word_index
from handoff.memory.log.audience import participants_of
from handoff.memory.log.events import as_message, decode, intact, moment
from handoff.memory.log.stream import Access, Stream, zone_of
from handoff.memory.recall.bank import Memory
from handoff.memory.recall.search.candidates import choose_candidates
from handoff.search.index import PassageIndex
from handoff.search.ranking import rank_matches
from handoff.wrapper import inline

_FEWEST_CANDIDATES, _MOST_CANDIDATES = 40, 400


@dataclass(frozen=True)
class AgentMemory(Memory):
    """A passage, and the ``agent`` that it is from. An undated one has the date when it was stored."""

    agent: str = ""

    def __str__(self) -> str:
        return f"{inline(self.agent)} {self.line()}"


@dataclass(frozen=True)
class StoreView:
    """Every agent's memory, as far as the audience and the policy allow, from a time on."""

    access: Access
    connection: Connection
    audience: names.People = ()
    since: float | None = None

    def heard_by_all(self, rows: Any) -> list[ColumnElement[bool]]:
        """The conditions on a table with a ``stream`` and a ``circle``."""
        own = select(members.c.person).where(
            members.c.stream == rows.c.stream, members.c.circle == rows.c.circle
        )
        return [own.where(members.c.person == person).exists() for person in self.audience]

    def may_read(self, agent: str, participants: str) -> bool:
        stream = Stream(self.access, "agents", agent)
        return stream.allows("read") and stream.allows(
            "read", names.circle_topic(participants_of(participants))
        )


def search_all(view: StoreView, query: str, limit: int) -> list[AgentMemory]:
    def newest(queries: Sequence[Sequence[str]], most: int) -> list[list[int]]:
        return [list(islice(_newest_with(view, terms, most), most)) for terms in queries]

    wanted = min(max(limit * 4, _FEWEST_CANDIDATES), _MOST_CANDIDATES)
    found = choose_candidates(newest, _count_messages(view), query, wanted)
    loading = select(messages, streams.c.name, streams.c.timezone, events.c.data).where(
        messages.c.id.in_(found.ids)
    )
    loading = loading.join(streams, streams.c.id == messages.c.stream).join(
        events, events.c.id == messages.c.event
    )
    rows = {row.id: row for row in view.connection.execute(loading)}
    with intact():
        said = {id: as_message(decode(row.data), zone_of(row)) for id, row in rows.items()}
    matches, memories = PassageIndex(said).matches(found.weights), []
    for id in islice(rank_matches(matches, found.weights, {}), limit):
        match, row = matches[id], rows[id]
        date = match.passage.date or moment(row.at).astimezone(zone_of(row)).date().isoformat()
        memories.append(AgentMemory(match.text, date, match.passage.label, f"m{row.number}", agent=row.name))
    return memories


def _count_messages(view: StoreView) -> int:
    heard = view.heard_by_all(circles)
    if view.access.policy is None:
        return int(view.connection.scalar(select(func.sum(circles.c.messages)).where(*heard)) or 0)
    query = select(streams.c.name, circles).join(streams, streams.c.id == circles.c.stream).where(*heard)
    return sum(
        row.messages for row in view.connection.execute(query) if view.may_read(row.name, row.participants)
    )


def _newest_with(view: StoreView, terms: Sequence[str], most: int) -> Iterator[int]:
    """The visible messages that have all the terms, the newest first."""
    query = _having(view.connection, [word_index.term_prefix(term) for term in terms])
    query = query.where(
        *view.heard_by_all(messages), *[messages.c.at >= (view.since or 0)] * bool(view.since)
    )
    if view.access.policy is None:
        yield from view.connection.scalars(query.limit(most)).all()
        return
    whose = (circles.c.stream == messages.c.stream) & (circles.c.circle == messages.c.circle)
    query = query.join(circles, whose).join(streams, streams.c.id == messages.c.stream)
    rows = view.connection.execute(query.add_columns(streams.c.name, circles.c.participants)).all()
    yield from (row.id for row in rows if view.may_read(row.name, row.participants))


def _having(connection: Connection, prefixes: Sequence[str]) -> Select[Any]:
    query = select(messages.c.id)
    if not prefixes:
        return query.order_by(messages.c.id.desc())
    if connection.dialect.name == "sqlite":
        words = table("handoff_words", column("rowid"))
        match = text("handoff_words MATCH :keys").bindparams(
            keys=" AND ".join(f'"{one}"*' for one in prefixes)
        )
        return (
            query.join_from(words, messages, messages.c.id == words.c.rowid)
            .where(match)
            .order_by(words.c.rowid.desc())
        )
    words = table("handoff_words", column("id"))
    match = text("terms @@ CAST(:keys AS tsquery)").bindparams(
        keys=" & ".join(f"'{one}':*" for one in prefixes)
    )
    # The sum keeps the planner from walking the whole primary key in search of a rare word.
    return (
        query.join_from(words, messages, messages.c.id == words.c.id)
        .where(match)
        .order_by((words.c.id + 0).desc())
    )
