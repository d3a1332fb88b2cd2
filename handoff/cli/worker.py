"""``handoff worker``, and the side of ``handoff nightly`` that uses Temporal."""

import asyncio
import json
import logging
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

from typer import Option

from handoff.cli import options
from handoff.cli.output import result, say
from handoff.errors import InputError
from handoff.loop import run_sync

if TYPE_CHECKING:
    from handoff.jobs.plan import Plan
    from handoff.jobs.report import Report

Temporal = Annotated[
    str | None, Option(metavar="ADDRESS", help="Have the workers of this Temporal server do the run.")
]
Schedule = Annotated[
    str | None, Option(metavar="CRON", help="With --temporal: run at these times, in --timezone or UTC.")
]
TaskQueue = Annotated[str | None, Option(metavar="NAME", help="Temporal's task queue.  [default: handoff]")]


def worker(
    temporal: Annotated[str, Option(metavar="ADDRESS", help="The Temporal server, as HOST:PORT.")],
    db: Annotated[str | None, Option(help="The store, as a postgresql:// URL.")] = None,
    task_queue: TaskQueue = None,
    model: Annotated[str | None, Option(help="The model for runs that name none.")] = None,
    api_base: Annotated[
        str | None, Option(metavar="URL", help="Its address, for runs that give none.")
    ] = None,
    context_window: options.ContextWindow = None,
    concurrency: Annotated[int | None, Option(help="The most calls at once, for runs that set none.")] = None,
    agents: Annotated[int, Option(min=1, help="The most agents that this worker takes on at once.")] = 100,
) -> None:
    """Do the work of nightly runs that are submitted to Temporal."""
    from handoff.jobs.plan import RunOptions
    from handoff.jobs.temporal.connection import connect, shared_store
    from handoff.jobs.temporal.worker import make_worker, serve_until_stopped
    from handoff.memory.consolidate.model_choice import choose

    defaults = RunOptions(
        model=model, api_base=api_base, context_window=context_window, concurrency=concurrency
    )
    _log_to_stderr()

    async def work() -> None:
        with shared_store(db) as access:
            if model:
                choose(access, **defaults)  # A bad flag shows now, not tonight.
            await serve_until_stopped(
                make_worker(await connect(temporal, task_queue), access, defaults, agents)
            )

    asyncio.run(work())


def refuse_without_temporal(schedule: str | None, task_queue: str | None) -> None:
    if schedule is not None or task_queue is not None:
        flag = "--task-queue" if schedule is None else "--schedule"
        raise InputError(f"{flag} is for a run on Temporal. Add --temporal ADDRESS, or leave it out.")


def submit_run(
    address: str,
    task_queue: str | None,
    db: str | None,
    plan: "Plan",
    progress: Callable[[int, int], None],
) -> "Report":
    from handoff.jobs.signals import until_a_signal
    from handoff.jobs.temporal.connection import connect, shared_store
    from handoff.jobs.temporal.order import plan_for_workers
    from handoff.jobs.temporal.submit import Submission

    plan = plan_for_workers(plan)
    with shared_store(db) as access:
        submission = Submission(run_sync(connect(address, task_queue)), access, plan)
        ending = until_a_signal(submission.carry_out(progress, say))
    if not isinstance(ending, signal.Signals):
        return ending
    if submission.handle:
        cancel = f"temporal workflow cancel --address {address} --workflow-id {submission.handle.id}"
        say(f"The run goes on without this command. To stop it: {cancel}")
    sys.exit(128 + ending)


def create_schedule(
    address: str,
    cron: str,
    task_queue: str | None,
    db: str | None,
    plan: "Plan",
    as_json: bool = False,
) -> None:
    from handoff.jobs.temporal.connection import connect, shared_store
    from handoff.jobs.temporal.order import plan_for_workers
    from handoff.jobs.temporal.schedule import put_schedule

    plan, zone = plan_for_workers(plan), ZoneInfo(plan.timezone or "UTC")
    with shared_store(db) as access:
        queue = run_sync(connect(address, task_queue))
        made = run_sync(put_schedule(queue, access, plan, cron))
    times = [] if made.schedule.state.paused else made.info.next_action_times
    due = times[0].astimezone(zone) if times else None
    if as_json:
        fields = {"schedule": made.id, "cron": cron, "timezone": str(zone), "next": due and due.isoformat()}
        result(json.dumps(fields, indent=2))
    else:
        ahead = f"The next run is at {due:%Y-%m-%d %H:%M}." if due else "No run is due."
        result(f'The schedule {made.id} is set to "{cron}" in {zone}. {ahead}')
    if not run_sync(queue.has_workers()):
        say(queue.call_for_workers())


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def _log_to_stderr() -> None:
    """The SDK's own lines come without their tracebacks."""
    for name, level in (("handoff.worker", logging.INFO), ("temporalio", logging.ERROR)):
        logger = logging.getLogger(name)
        logger.setLevel(level)
        logger.handlers = [_Lines()]
