"""What waits to be summarized: at a run's start, page by page, and at its end."""

import time
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, func, select

from handoff.jobs import due, failed_last
from handoff.jobs.plan import Plan
from handoff.jobs.report import Outcome, Report, Tally
from handoff.jobs.run_records import STOPPED
from handoff.jobs.temporal.payloads import AgentPage, DueAgent, Fleet, ListPlace
from handoff.jobs.temporal.records import RunRecords
from handoff.memory.db.schema import circles, streams
from handoff.memory.log.stream import Access
from handoff.models.client import Client


def survey_fleet(
    access: Access, plan: Plan, chores: due.Chores, client: Client, records: RunRecords
) -> Fleet:
    with access.database.read() as connection:
        size = int(connection.scalar(select(_count_messages(plan))) or 0)
        # A writer's clock may be ahead of this one, so the run begins no earlier than the last write.
        began = max(time.time(), connection.scalar(select(func.max(streams.c.waiting_since))) or 0.0)
    total = due.count_agents(access, chores, began)
    records.put({"start": {"model": client.name, "total": total, "began": began}})
    return Fleet(client.concurrency, size, ListPlace(due.Cursor(began)))


def read_page(access: Access, plan: Plan, chores: due.Chores, place: ListPlace, limit: int) -> AgentPage:
    """The list is read a second time for the agents that go last."""
    found, failed = due.read_page(access, chores, place.cursor, limit), failed_last.load_failed(access)
    wanted = [name for name in found.names if (name in failed) == place.is_second_pass]
    after = ListPlace(found.next, place.is_second_pass) if found.next else None
    if after is None and failed.digests and not place.is_second_pass:
        after = ListPlace(due.Cursor(place.cursor.began), is_second_pass=True)
    return AgentPage(_with_sizes(access, plan, wanted), after)


def gather_report(access: Access, records: RunRecords, more: Iterable[Outcome] = ()) -> Report:
    tally, start, stopped = Tally(), records.get("start"), records.get(STOPPED)
    for outcome in chain(records.outcomes(), more):
        tally.add(outcome)
    cursor = due.Cursor(start["began"]) if start and stopped else None
    while cursor:
        found = due.read_page(access, (), cursor)
        for name in found.names:
            tally.add(Outcome(name, "waiting"))
        cursor = found.next
    return tally.report(start["model"] if start else "", stopped)


def find_agent_name(access: Access, agent_id: int) -> str:
    with access.database.read() as connection:
        return str(connection.execute(select(streams.c.name).where(streams.c.id == agent_id)).scalar_one())


def _with_sizes(access: Access, plan: Plan, agents: Sequence[str]) -> list[DueAgent]:
    query = select(streams.c.name, streams.c.id, _count_messages(plan))
    query = query.outerjoin(circles, circles.c.stream == streams.c.id).group_by(streams.c.id)
    with access.database.read() as connection:
        rows = connection.execute(query.where(streams.c.kind == "agents", streams.c.name.in_(agents)))
        found = {name: DueAgent(agent_id, int(size or 0)) for name, agent_id, size in rows}
    return [found[name] for name in agents if name in found]


def _count_messages(plan: Plan) -> ColumnElement[Any]:
    return func.sum(circles.c.messages if plan.rebuild else circles.c.messages - circles.c.summarized)
