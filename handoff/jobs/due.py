"""The agents that have work, a page at a time: those with new messages, then those with only chores."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, exists, false, func, or_, select, true, tuple_

from handoff.jobs import out
from handoff.jobs.plan import Plan
from handoff.memory.consolidate.batches import AWAITS_A_MODEL
from handoff.memory.db.schema import messages, streams
from handoff.memory.log.stream import Access, Stream
from handoff.memory.log.vectors import is_current
from handoff.models.client import Client
from handoff.models.embedder import Embedder

PAGE = 500
_AN_AGENT = (streams.c.kind == "agents", streams.c.written.is_not(None))

Chores = Sequence[ColumnElement[bool]]
"""Conditions under which an agent with no new messages needs a turn all the same."""


@dataclass(frozen=True)
class Cursor:
    """A place in the list. Agents that start to wait after ``began`` are left for the next run."""

    began: float
    waiting_since: float | None = 0.0  # None while the agents with only chores are listed.
    id: int = 0


@dataclass(frozen=True)
class DuePage:
    """Some due agents. A page may be short or empty: only a ``next`` of None ends the list."""

    names: tuple[str, ...]
    next: Cursor | None


def list_chores(plan: Plan, client: Client, embedder: Embedder | None = None) -> Chores:
    reasons: list[ColumnElement[bool]] = []
    if plan.rebuild:
        reasons.append(true())
    if plan.out:
        reasons.append(out.needs_document())
    if not client.is_absent:
        reasons.append(AWAITS_A_MODEL)
    if embedder:
        reasons.append(_lacks_vectors(embedder.name))
    return reasons


def read_page(access: Access, chores: Chores, after: Cursor, limit: int = PAGE) -> DuePage:
    """Agents that the policy closes to writing are left out."""
    query = select(streams.c.id, streams.c.name, streams.c.waiting_since).where(*_AN_AGENT).limit(limit)
    if after.waiting_since is not None:
        place = (streams.c.waiting_since, streams.c.id)
        query = query.where(_is_waiting(after.began), tuple_(*place) > (after.waiting_since, after.id))
        query = query.order_by(*place)
    else:
        query = query.where(_has_chores(chores, after.began), streams.c.id > after.id).order_by(streams.c.id)
    with access.database.read() as connection:
        rows = connection.execute(query).all()
    found = tuple(row.name for row in rows if Stream(access, "agents", row.name).allows("write"))
    if len(rows) == limit:
        since = None if after.waiting_since is None else rows[-1].waiting_since
        return DuePage(found, replace(after, waiting_since=since, id=rows[-1].id))
    goes_on = after.waiting_since is not None and bool(chores)
    return DuePage(found, Cursor(after.began, None) if goes_on else None)


def list_agents(access: Access, chores: Chores) -> tuple[list[str], list[str]]:
    """Every page as of now: the agents that wait, and the rest."""
    waiting: list[str] = []
    rest: list[str] = []
    cursor: Cursor | None = Cursor(time.time())
    while cursor:
        found = read_page(access, chores, cursor)
        (rest if cursor.waiting_since is None else waiting).extend(found.names)
        cursor = found.next
    return waiting, rest


def count_agents(access: Access, chores: Chores, began: float) -> int:
    """How many agents the pages would list now, before the policy is asked."""
    wanted = _is_waiting(began) | _has_chores(chores, began)
    with access.database.read() as connection:
        return connection.execute(select(func.count()).where(*_AN_AGENT, wanted)).scalar_one()


def _is_waiting(began: float) -> ColumnElement[bool]:
    return streams.c.waiting_since <= began


def _has_chores(chores: Chores, began: float) -> ColumnElement[bool]:
    since, done = streams.c.waiting_since, streams.c.consolidated
    had_no_turn = or_(since.is_(None), since > began) & or_(done.is_(None), done < began)
    return had_no_turn & or_(false(), *chores)


def _lacks_vectors(embedder: str) -> ColumnElement[bool]:
    """Messages are embedded in order, so the newest stands for all."""
    newest = (messages.c.stream == streams.c.id, messages.c.number == streams.c.last_number)
    return exists().where(*newest, ~exists().where(is_current(embedder)))
