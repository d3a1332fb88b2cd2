"""The agents that have work, a page at a time: those that wait, longest first, and then the rest."""

import time
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, exists, func, or_, select, true, tuple_

from handoff.jobs import out
from handoff.jobs.plan import Plan
from handoff.memory.db.schema import messages, streams
from handoff.memory.log.stream import Access, Stream
from handoff.memory.log.vectors import is_current

PAGE = 500
_AN_AGENT = (streams.c.kind == "agents", streams.c.written.is_not(None))


@dataclass(frozen=True)
class Cursor:
    """A place in the list. Agents that start to wait after ``began`` are left for the next run."""

    began: float
    waiting_since: float | None = 0.0  # None once the waiting agents are all listed.
    id: int = 0


@dataclass(frozen=True)
class DuePage:
    """Some due agents. A page may be short or empty: only a ``next`` of None ends the list."""

    names: tuple[str, ...]
    next: Cursor | None


def read_page(
    access: Access, plan: Plan, after: Cursor, embedder: str | None = None, limit: int = PAGE
) -> DuePage:
    """``embedder`` is an embedder's name. Agents that the policy closes to writing are left out."""
    chores = _has_chores(plan, after.began, embedder)
    query = select(streams.c.id, streams.c.name, streams.c.waiting_since).where(*_AN_AGENT).limit(limit)
    if after.waiting_since is not None:
        place = (streams.c.waiting_since, streams.c.id)
        query = query.where(_is_waiting(after.began), tuple_(*place) > (after.waiting_since, after.id))
        query = query.order_by(*place)
    elif chores is not None:
        query = query.where(chores, streams.c.id > after.id).order_by(streams.c.id)
    else:
        return DuePage((), None)
    with access.database.read() as connection:
        rows = connection.execute(query).all()
    found = tuple(row.name for row in rows if Stream(access, "agents", row.name).allows("write"))
    if len(rows) == limit:
        since = None if after.waiting_since is None else rows[-1].waiting_since
        return DuePage(found, replace(after, waiting_since=since, id=rows[-1].id))
    goes_on = after.waiting_since is not None and chores is not None
    return DuePage(found, Cursor(after.began, None) if goes_on else None)


def list_agents(access: Access, plan: Plan, embedder: str | None = None) -> tuple[list[str], list[str]]:
    """Every page as of now: the agents that wait, and the rest."""
    waiting: list[str] = []
    rest: list[str] = []
    cursor: Cursor | None = Cursor(time.time())
    while cursor:
        found = read_page(access, plan, cursor, embedder)
        (rest if cursor.waiting_since is None else waiting).extend(found.names)
        cursor = found.next
    return waiting, rest


def count_agents(access: Access, plan: Plan, began: float, embedder: str | None = None) -> int:
    """How many agents the pages would list now, before the policy is asked."""
    chores = _has_chores(plan, began, embedder)
    wanted = _is_waiting(began) if chores is None else _is_waiting(began) | chores
    with access.database.read() as connection:
        return connection.execute(select(func.count()).where(*_AN_AGENT, wanted)).scalar_one()


def _is_waiting(began: float) -> ColumnElement[bool]:
    return streams.c.waiting_since <= began


def _has_chores(plan: Plan, began: float, embedder: str | None) -> ColumnElement[bool] | None:
    """The condition for an agent that has nothing to summarize, and needs a turn all the same."""
    reasons: list[Any] = []
    if plan.rebuild:
        reasons.append(true())
    if plan.out:
        reasons.append(out.is_owed())
    if embedder:
        reasons.append(_lacks_vectors(embedder))
    if not reasons:
        return None
    since, done = streams.c.waiting_since, streams.c.consolidated
    had_no_turn = or_(since.is_(None), since > began) & or_(done.is_(None), done < began)
    return had_no_turn & or_(*reasons)


def _lacks_vectors(embedder: str) -> ColumnElement[bool]:
    """Messages are embedded in order, so the newest stands for all."""
    newest = (messages.c.stream == streams.c.id, messages.c.number == streams.c.last_number)
    return exists().where(*newest, ~exists().where(is_current(embedder)))
