"""What every activity does: heartbeat, wind down when asked, and keep text out of Temporal."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from handoff.errors import StoreError
from handoff.jobs.report import failed_outcome
from handoff.jobs.run_records import STOPPED
from handoff.jobs.temporal.order import OtherStoreError
from handoff.jobs.temporal.records import RunRecords

T = TypeVar("T")
log = logging.getLogger("handoff.worker")

GRACE_SECONDS = 25  # For calls in flight at a shutdown. Kubernetes kills after 30.
_BEAT_SECONDS = 0.25  # The SDK throttles them.


@dataclass
class Heartbeat:
    """The work sets what its heartbeats carry, and starts nothing new once ``pause`` is set."""

    details: Callable[[], list[Any]] = list
    pause: asyncio.Event = field(default_factory=asyncio.Event)


async def run_activity(records: RunRecords, work: Callable[[Heartbeat], Coroutine[Any, Any, T]]) -> T:
    try:
        return await _run_with_heartbeats(work)
    except ApplicationError:
        raise
    except Exception as error:
        said = failed_outcome("", error).error
        log.error("%s", said)
        # An error's text can quote a provider or name the database, so it goes to the store instead.
        is_an_outage = isinstance(error, StoreError) and await _is_worth_retrying(records)
        if not is_an_outage and not isinstance(error, OtherStoreError):
            with suppress(StoreError):
                await asyncio.to_thread(records.put, {STOPPED: said})
        kind, worker = type(error).__name__, activity.client().identity
        raise ApplicationError(
            f"The worker {worker} met a {kind}. Its log says more.",
            worker,
            type=kind,
            non_retryable=not is_an_outage,
        ) from None


async def _run_with_heartbeats(work: Callable[[Heartbeat], Coroutine[Any, Any, T]]) -> T:
    pulse, loop = Heartbeat(), asyncio.get_running_loop()
    task, deadline = asyncio.create_task(work(pulse)), None
    while not task.done():
        activity.heartbeat(*pulse.details())
        if deadline is None and activity.is_worker_shutdown():
            pulse.pause.set()
            deadline = loop.call_later(GRACE_SECONDS, task.cancel)
        try:
            await asyncio.wait([task], timeout=_BEAT_SECONDS)
        except asyncio.CancelledError:  # The calls in flight are paid for, so they may finish.
            pulse.pause.set()
    if task.cancelled():
        raise interrupted_error()
    return task.result()


def interrupted_error() -> ApplicationError:
    return ApplicationError("The worker stopped before it was done.", type="Interrupted")


async def _is_worth_retrying(records: RunRecords) -> bool:
    """Yes if the store is unreachable, or at the first attempt. Else it is full, read-only or damaged."""
    try:
        await asyncio.to_thread(records.get, STOPPED)
    except StoreError:
        return True
    return activity.info().attempt == 1
