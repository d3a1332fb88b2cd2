"""The workflow's four steps. Each wraps what a run on one machine calls."""

import asyncio
import time
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial

from temporalio import activity

from handoff.errors import HandoffError
from handoff.jobs import due, files, steps
from handoff.jobs.plan import Plan, RunOptions
from handoff.jobs.report import Outcome, Status, failed_outcome
from handoff.jobs.run_records import DONE, OUTCOMES, STOPPED
from handoff.jobs.temporal import backlog
from handoff.jobs.temporal.guard import Heartbeat, interrupted_error, log, run_activity
from handoff.jobs.temporal.limits import PausedError, WorkerShare
from handoff.jobs.temporal.order import load_plan, with_defaults
from handoff.jobs.temporal.payloads import AgentPage, AgentTask, Fleet, RunResult, RunState, Verdict
from handoff.jobs.temporal.records import RunRecords
from handoff.memory import names
from handoff.memory.consolidate.model_choice import Choice, choose
from handoff.memory.log.stream import Access
from handoff.models.embedder import choose_embedder
from handoff.templates import Templates

_MOST_ATTEMPTS = 5  # Fewer than the workflow allows, so that a last one can record the failure.
_BUSY_SECONDS = 600
_RUNS_KEPT = 8


@dataclass(frozen=True)
class _RunSetup:
    """One run's tools on one worker. Its agents share a client, which slows down and gives up for all."""

    plan: Plan
    chosen: Choice
    templates: Templates


class Activities:
    def __init__(self, access: Access, defaults: RunOptions) -> None:
        self._access, self._defaults = access, defaults
        self._embedder = choose_embedder(None)
        self._setups: dict[str, _RunSetup] = {}
        self._setting_up = asyncio.Lock()

    @activity.defn
    async def begin(self, run: RunState) -> Fleet:
        return await run_activity(self._records(run.name), partial(self._begin, run))

    @activity.defn
    async def page(self, run: RunState) -> AgentPage:
        return await run_activity(self._records(run.name), partial(self._page, run))

    @activity.defn
    async def refresh(self, task: AgentTask) -> str:
        return await run_activity(self._records(task.name), partial(self._refresh, task))

    @activity.defn
    async def finish(self, run: RunState) -> RunResult:
        return await run_activity(self._records(run.name), partial(self._finish, run))

    async def _begin(self, run: RunState, pulse: Heartbeat) -> Fleet:
        setup, records = await self._load_setup(run), self._records(run.name)
        plan, client = setup.plan, setup.chosen.client

        def survey() -> Fleet:
            steps.begin_run(self._access, plan, client, setup.templates)
            for outcome in files.ingest_all(self._access, plan):
                self._keep(records, uuid.uuid4().hex, outcome)
                if pulse.pause.is_set():
                    raise interrupted_error()
            chores = due.list_chores(plan, client, self._embedder)
            return backlog.survey_fleet(self._access, plan, chores, client, records)

        return await asyncio.to_thread(survey)

    async def _page(self, run: RunState, _: Heartbeat) -> AgentPage:
        assert run.fleet
        setup = await self._load_setup(run)
        chores = due.list_chores(setup.plan, setup.chosen.client, self._embedder)
        return await asyncio.to_thread(
            backlog.read_page, self._access, setup.plan, chores, run.fleet.next, run.page_size
        )

    async def _refresh(self, task: AgentTask, pulse: Heartbeat) -> Verdict:
        setup, records, key = await self._load_setup(task), self._records(task.name), uuid.uuid4().hex
        agent = await asyncio.to_thread(backlog.find_agent_name, self._access, task.agent_id)
        await asyncio.to_thread(self._count_the_lost_attempt, records, agent)
        share = WorkerShare(setup.chosen.client, records, task.slots, pulse.pause)
        pulse.details = lambda: [key, share.calls, share.input_tokens, share.output_tokens, share.spent]
        outcome = await self._attempt(agent, setup, share, pulse.pause)

        verdict: Verdict = "done"
        if outcome.status == "waiting":
            reason = share.failure or share.cost_limit or share.refusals[0]
            await asyncio.to_thread(records.put, {STOPPED: str(reason)})
            verdict = "stop"
        elif outcome.error_type == PausedError.__name__ or (
            outcome.status == "skipped" and pulse.pause.is_set()
        ):
            status: Status = "updated" if outcome.calls else "unchanged"
            outcome = replace(outcome, status=status, error=None, error_type=None)
            verdict = "paused"
        await asyncio.to_thread(self._keep, records, key, outcome, is_done=verdict != "paused")
        return verdict

    async def _attempt(
        self, agent: str, setup: _RunSetup, share: WorkerShare, pause: asyncio.Event
    ) -> Outcome:
        if activity.info().attempt > _MOST_ATTEMPTS:
            lost = f"{_MOST_ATTEMPTS} attempts lost their worker or the store. Check the workers' logs."
            return failed_outcome(agent, HandoffError(lost))
        chosen, deadline = replace(setup.chosen, client=share), time.monotonic() + _BUSY_SECONDS
        while True:
            outcome = await steps.refresh_agent(
                self._access, agent, setup.plan, chosen, setup.templates, self._embedder
            )
            if outcome.status != "skipped" or pause.is_set() or time.monotonic() > deadline:
                return outcome
            # The lock may belong to a dead worker, so try again until the deadline.
            with suppress(TimeoutError):
                await asyncio.wait_for(pause.wait(), 1)

    def _count_the_lost_attempt(self, records: RunRecords, agent: str) -> None:
        if details := activity.info().heartbeat_details:
            key, calls, read, written, cost = details
            if calls and records.get(OUTCOMES + key) is None:
                lost = Outcome(
                    agent, "updated", calls=calls, input_tokens=read, output_tokens=written, cost=cost
                )
                self._keep(records, key, lost)

    def _keep(self, records: RunRecords, key: str, outcome: Outcome, is_done: bool = False) -> None:
        if outcome.error:
            log.error("%s: %s", outcome.name, outcome.error)
        done = {DONE + names.digest(outcome.name): True} if is_done else {}
        records.put({OUTCOMES + key: asdict(outcome), **done})

    async def _finish(self, run: RunState, _: Heartbeat) -> RunResult:
        return await asyncio.to_thread(self._conclude, run, await self._load_setup(run))

    def _conclude(self, run: RunState, setup: _RunSetup) -> RunResult:
        records = self._records(run.name)
        report = backlog.gather_report(self._access, records)
        steps.finish_run(self._access, setup.chosen, report)
        log.info("Run %s: %s", run.name, report.totals)
        if report.stopped:
            log.error("%s", report.stopped)
        if run.name != run.order:  # Nobody follows a scheduled run.
            records.erase()
        return RunResult(report.totals, report.ok)

    async def _load_setup(self, run: RunState | AgentTask) -> _RunSetup:
        def set_up() -> _RunSetup:
            plan = with_defaults(load_plan(self._records(run.order)), self._defaults)
            return _RunSetup(
                plan, choose(self._access, **plan.options), Templates(plan.options.get("templates"))
            )

        async with self._setting_up:
            setup = self._setups.pop(run.name, None) or await asyncio.to_thread(set_up)
            self._setups = dict([*self._setups.items(), (run.name, setup)][-_RUNS_KEPT:])
        return setup

    def _records(self, name: str) -> RunRecords:
        return RunRecords(self._access.database, name)
