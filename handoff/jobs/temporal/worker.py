"""A worker: it takes the workflow's steps from a task queue until it is told to stop."""

import asyncio
import signal
from datetime import timedelta
from typing import Any

from temporalio.worker import Worker

from handoff.errors import HandoffError
from handoff.jobs.plan import RunOptions
from handoff.jobs.temporal.activities import Activities
from handoff.jobs.temporal.connection import Queue, describe_error
from handoff.jobs.temporal.guard import GRACE_SECONDS, log
from handoff.jobs.temporal.workflow import Nightly
from handoff.memory.log.stream import Access


def make_worker(queue: Queue, access: Access, defaults: RunOptions, agents: int) -> Worker:
    """``defaults`` are for what a run leaves open. It takes on at most ``agents`` at once."""
    steps = Activities(access, defaults)
    return Worker(
        queue.client,
        task_queue=queue.name,
        workflows=[Nightly],
        activities=[steps.begin, steps.page, steps.refresh, steps.finish],
        max_concurrent_activities=agents,
        disable_eager_activity_execution=True,  # Or the worker that has the workflow gets most of the agents.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),  # How long a dead worker delays the run.
        # Cancellations arrive in the replies to heartbeats.
        max_heartbeat_throttle_interval=timedelta(seconds=1),
        graceful_shutdown_timeout=timedelta(seconds=GRACE_SECONDS),
    )


async def serve_until_stopped(worker: Worker) -> None:
    """Until SIGTERM or Ctrl-C. A second one ends the process at once."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def handle_with(handler: Any) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        handle_with(signal.SIG_DFL)
        loop.call_soon_threadsafe(stop.set)

    handle_with(on_signal)
    try:
        async with worker:
            log.info("Waiting for work on the task queue %s.", worker.task_queue)
            await stop.wait()
            log.info("Stopping once the calls in flight are stored.")
    except RuntimeError as error:
        raise HandoffError(
            f"The worker failed: {describe_error(error)}. Check the TEMPORAL_ settings."
        ) from None
