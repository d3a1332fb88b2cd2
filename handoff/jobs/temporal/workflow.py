"""The workflow: it hands out agents and call slots, one page of agents to a history."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from handoff.jobs.temporal.payloads import AgentPage, AgentTask, DueAgent, Fleet, RunResult, RunState, Verdict

NAME = "handoff-nightly"
INCOMPLETE = "Incomplete"
ATTEMPTS = 8  # For a lost worker or a store that is down. The model's client retries its own calls.

_RETRIES = RetryPolicy(maximum_attempts=ATTEMPTS, maximum_interval=timedelta(seconds=30))
_NO_LIMIT = timedelta(days=30)  # Temporal wants one, but it is the heartbeat that shows a dead worker.
_STRAGGLER_SECONDS = 1.0


# The sandbox would import all of handoff again for each history. A test replays histories instead.
@workflow.defn(name=NAME, sandboxed=False)
class Nightly:
    def __init__(self) -> None:
        self._waiting: deque[DueAgent] = deque()
        self._running: dict[int, workflow.ActivityHandle[Any]] = {}
        self._watchers: list[asyncio.Task[None]] = []
        self._free = 0
        self._is_stopping = self._is_pausing = False
        self._fault: ActivityError | None = None

    @workflow.run
    async def run(self, run: RunState) -> RunResult:
        self._run = run = replace(run, name=run.name or f"{workflow.now():%Y%m%d}-{workflow.info().run_id}")
        fleet: Fleet = run.fleet or await self._start("begin", run, Fleet)
        page: AgentPage = await self._start("page", replace(run, fleet=fleet), AgentPage)
        self._free = fleet.slots
        self._waiting.extend({agent.id: agent for agent in run.unfinished + page.agents}.values())

        await self._hand_out(fleet, is_last=page.next is None)
        await self._pause_the_rest()
        if self._fault:
            raise self._fault
        if page.next and not self._is_stopping:
            rest = replace(run, fleet=replace(fleet, next=page.next), unfinished=list(self._waiting))
            workflow.continue_as_new(rest)
        result: RunResult = await self._start("finish", replace(run, fleet=fleet), RunResult)
        if not result.is_ok:  # So that a bad night shows in Temporal.
            raise ApplicationError(
                "Work was left undone. The workers' logs say why.", result, type=INCOMPLETE
            )
        return result

    async def _hand_out(self, fleet: Fleet, is_last: bool) -> None:
        """Until every agent is done or, where another page follows, until a slot would be idle."""

        def slots(agent: DueAgent) -> int:
            """In proportion to its part of the work, so that one huge agent does not run call by call."""
            return min(max(fleet.slots * agent.size // max(fleet.size, 1), 1), fleet.slots)

        def can_move() -> bool:
            if self._waiting:
                return self._is_stopping or self._free >= slots(self._waiting[0])
            return self._is_stopping or not self._running or (self._free > 0 and not is_last)

        while True:
            await workflow.wait_condition(can_move)
            if self._is_stopping or not self._waiting:
                return
            agent = self._waiting.popleft()
            task = AgentTask(self._run.order, self._run.name, agent.id, slots(agent))
            self._free -= task.slots
            self._running[agent.id] = self._start("refresh", task, str)
            self._watchers.append(asyncio.create_task(self._watch(agent, task.slots)))

    async def _watch(self, agent: DueAgent, slots: int) -> None:
        verdict: Verdict
        try:
            verdict = await self._running[agent.id]
        except ActivityError as error:
            if self._is_pausing:  # It had not started, or its worker died before it could answer.
                verdict = "paused"
            else:
                verdict, self._fault = "stop", self._fault or error
        del self._running[agent.id]
        self._free += slots
        self._is_stopping |= verdict == "stop"
        if verdict == "paused":
            self._waiting.appendleft(agent)

    async def _pause_the_rest(self) -> None:
        """Before the workflow restarts. A paused agent stores its calls in flight, so none is repeated."""
        if not self._is_stopping:
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: not self._running, timeout=_STRAGGLER_SECONDS)
        self._is_pausing = True
        for activity in self._running.values():
            activity.cancel()
        await asyncio.gather(*self._watchers)

    def _start(
        self, activity: str, argument: RunState | AgentTask, result: type
    ) -> workflow.ActivityHandle[Any]:
        # A step that is waited for may ignore a cancellation, which then would not reach the workflow.
        kinds = workflow.ActivityCancellationType
        on_cancel = kinds.WAIT_CANCELLATION_COMPLETED if isinstance(argument, AgentTask) else kinds.TRY_CANCEL
        return workflow.start_activity(
            activity,
            argument,
            result_type=result,
            start_to_close_timeout=_NO_LIMIT,
            heartbeat_timeout=timedelta(seconds=self._run.heartbeat_seconds),
            retry_policy=_RETRIES,
            cancellation_type=on_cancel,
        )
