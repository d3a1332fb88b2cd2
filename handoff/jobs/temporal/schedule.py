"""A Temporal Schedule for the nightly run: one to a task queue."""

import asyncio
import uuid
from dataclasses import replace
from datetime import timedelta

from temporalio.client import (
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleDescription,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleSpec,
    ScheduleUpdate,
)

from handoff.errors import InputError
from handoff.jobs.plan import Plan
from handoff.jobs.temporal.connection import Queue, explain_rpc_errors
from handoff.jobs.temporal.order import save_plan
from handoff.jobs.temporal.payloads import RunState
from handoff.jobs.temporal.records import RunRecords
from handoff.jobs.temporal.workflow import NAME
from handoff.memory.log.stream import Access

# Times missed while Temporal was down start one run, since the others then overlap it.
_POLICY = SchedulePolicy(overlap=ScheduleOverlapPolicy.SKIP, catchup_window=timedelta(days=365))


async def put_schedule(queue: Queue, access: Access, plan: Plan, cron: str) -> ScheduleDescription:
    """Create it, or replace its times and options. A paused one stays paused."""
    if not cron.strip() or "TZ=" in cron:
        raise InputError('Give --schedule a cron line, such as "0 2 * * *", and its zone with --timezone.')
    # Each version has a name of its own, so a run under way keeps the options that it began with.
    records, name = RunRecords(access.database, f"schedules/{uuid.uuid4().hex}"), f"{NAME}-{queue.name}"
    await asyncio.to_thread(save_plan, records, plan)
    schedule = Schedule(
        ScheduleActionStartWorkflow(NAME, RunState(records.name), id=name, task_queue=queue.name),
        ScheduleSpec(cron_expressions=[cron], time_zone_name=plan.timezone or "UTC"),
        _POLICY,
    )
    handle = queue.client.get_schedule_handle(name)
    with explain_rpc_errors():
        try:
            await queue.client.create_schedule(name, schedule)
        except ScheduleAlreadyRunningError:
            await handle.update(
                lambda old: ScheduleUpdate(replace(schedule, state=old.description.schedule.state))
            )
        return await handle.describe()
