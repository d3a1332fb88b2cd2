"""Submitting a run and following it. The paths are read here, and the Handoffs are written here."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from temporalio.client import WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import ActivityError, ApplicationError

from handoff.errors import HandoffError, InputError, StoreError
from handoff.jobs import files, out
from handoff.jobs.plan import Plan
from handoff.jobs.report import Report
from handoff.jobs.run_records import DONE, STOPPED
from handoff.jobs.temporal import backlog
from handoff.jobs.temporal.connection import Queue, explain_rpc_errors
from handoff.jobs.temporal.order import OtherStoreError, save_plan
from handoff.jobs.temporal.payloads import RunState
from handoff.jobs.temporal.records import RunRecords, dated_name
from handoff.jobs.temporal.workflow import INCOMPLETE, NAME
from handoff.memory.log.stream import Access
from handoff.models.threads import in_thread

_LOOK_SECONDS = 0.5
_PATIENCE_SECONDS = 15  # Temporal lists a worker for some minutes after it has gone.


class Submission:
    """``tuning`` is for the fields of ``RunState``."""

    def __init__(self, queue: Queue, access: Access, plan: Plan, **tuning: Any) -> None:
        self._queue, self._access, self._plan = queue, access, plan
        self._records = RunRecords(access.database, dated_name())
        self._run = RunState(self._records.name, self._records.name, **tuning)
        self.handle: WorkflowHandle[Any, Any] | None = None

    async def carry_out(self, progress: Callable[[int, int], None], say: Callable[[str], None]) -> Report:
        """Cancelling this leaves the run to go on."""
        access, plan, records = self._access, self._plan, self._records
        if plan.out:
            await in_thread(partial(out.prepare_folder, access, plan.out))
        steps = await in_thread(lambda: list(files.ingest_all(access, plan)))
        await in_thread(partial(save_plan, records, replace(plan, paths=(), out=None)))
        with explain_rpc_errors():
            self.handle = await self._queue.client.start_workflow(
                NAME, self._run, id=f"{NAME}-{records.name}", task_queue=self._queue.name
            )
            fault = await self._follow(self.handle, progress, say)

        def conclude() -> Report:
            try:
                if fault:
                    self._explain(fault)
                if plan.out:
                    out.remove_forgotten(access)
                    steps.extend(out.write_changed_documents(access, plan.out))
                return backlog.gather_report(access, records, steps)
            finally:
                records.erase()

        return await in_thread(conclude)

    async def _follow(
        self,
        handle: WorkflowHandle[Any, Any],
        progress: Callable[[int, int], None],
        say: Callable[[str], None],
    ) -> BaseException | None:
        """Progress comes from the store, which answers when no worker does."""
        ending, since = asyncio.create_task(_await_ending(handle)), time.monotonic()
        start, has_said = None, False
        try:
            while True:
                has_ended = bool((await asyncio.wait([ending], timeout=_LOOK_SECONDS))[0])
                with suppress(StoreError):  # The workers wait out an outage, and so can this.
                    if start := start or await in_thread(partial(self._records.get, "start")):
                        done = await in_thread(partial(self._records.count, DONE))
                        progress(min(done, start["total"]), start["total"])
                if has_ended:
                    return ending.result()
                is_overdue = not start and time.monotonic() - since > _PATIENCE_SECONDS
                if not has_said and (is_overdue or not await self._queue.has_workers()):
                    has_said = True
                    say(self._queue.call_for_workers())
        finally:
            ending.cancel()

    def _explain(self, fault: BaseException) -> None:
        """Raise what kept the run from starting, or else note why it stopped."""
        cause = fault.cause if isinstance(fault, ActivityError) else fault
        kind = cause.type if isinstance(cause, ApplicationError) else None
        if isinstance(cause, ApplicationError) and kind == OtherStoreError.__name__:
            raise OtherStoreError(
                f"The worker {cause.details[0]} uses another store than {self._access.database.name}. "
                "Give it the same --db, or use another --task-queue."
            )
        said = self._records.get(STOPPED) or f"The run ended early in Temporal: {cause}"
        if self._records.get("start") is None:
            raise (InputError if kind == InputError.__name__ else HandoffError)(
                f"The run did not start. {said}"
            )
        self._records.put({STOPPED: said})


async def _await_ending(handle: WorkflowHandle[Any, Any]) -> BaseException | None:
    """What kept the workflow from its last step, if anything did."""
    try:
        await handle.result()
    except WorkflowFailureError as error:
        if not (isinstance(error.cause, ApplicationError) and error.cause.type == INCOMPLETE):
            return error.cause
    return None
