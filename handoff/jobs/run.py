"""A night's run on one machine. Each file is read just before its agent's turn, while the model works."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial

from handoff.errors import StoreError
from handoff.jobs import due, failed_last, files, steps
from handoff.jobs.plan import Plan
from handoff.jobs.report import Outcome, Report, Tally, log
from handoff.jobs.walk import LogFile
from handoff.memory.consolidate.model_choice import Choice
from handoff.memory.log.stream import Access
from handoff.models.embedder import Embedder
from handoff.models.threads import in_thread
from handoff.templates import Templates

_AGENTS_A_SLOT = 2  # An agent spends part of its turn on the store, or waiting to retry.
_STORE_FAULTS = 5  # After so many StoreErrors in a row the run stops, as paid replies cannot be saved.


class Run:
    """Await ``finish`` once, and then ask for the ``report``."""

    def __init__(
        self,
        access: Access,
        plan: Plan,
        chosen: Choice,
        embedder: Embedder | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self._access, self._plan, self._chosen, self._embedder = access, plan, chosen, embedder
        self._client, self._progress = chosen.client, progress
        self._templates = Templates(plan.options.get("templates"))
        self._tally = Tally()
        self._queue: deque[str] = deque()
        self._failed_before: deque[str] = deque()
        self._open: dict[str, bool] = {}  # The agents not yet done, and whether each is known to have work.
        self._running: dict[str, asyncio.Task[Outcome]] = {}
        self._done = self._store_faults = 0
        self._paid, self._paid_agents = 0.0, 0
        self._stopped: str | None = None
        self._is_over = False

    async def finish(self) -> None:
        try:
            await self._take_turns(await self._line_up())
        finally:
            self._is_over = True
            for task in self._running.values():
                task.cancel()
            for ending in await asyncio.gather(*self._running.values(), return_exceptions=True):
                if isinstance(ending, Outcome):
                    self._close(ending)
        if not self._store_faults:
            await in_thread(partial(steps.finish_run, self._access, self._chosen, self.report()))
        log.info("Finished with %s", self.report().totals)

    def report(self, interrupted: str | None = None) -> Report:
        """What was done, also after a cancellation."""
        for name in self._open:
            self._tally.add(Outcome(name, "waiting"))
        limit = str(self._client.cost_limit or "") or None
        return self._tally.report(self._client.name, interrupted or self._stopped or limit)

    async def _line_up(self) -> files.Scan:
        """The longest wait first, then the oldest changed file, then chores, then earlier failures."""
        access, plan = self._access, self._plan
        chores = due.list_chores(plan, self._client, self._embedder)
        scan = await in_thread(partial(files.scan_files, access, plan))
        waiting, rest = await in_thread(partial(due.list_agents, access, chores))
        failed = await in_thread(partial(failed_last.load_failed, access))
        for outcome in scan.failed:
            self._tally.add(outcome)
        self._open = dict.fromkeys((*waiting, *scan.changed, *rest), False)
        self._open.update(dict.fromkeys((*waiting, *rest), True))
        for name in self._open:
            (self._failed_before if name in failed else self._queue).append(name)
        if self._open:  # An idle night need not load the model's library.
            await in_thread(partial(steps.begin_run, access, plan, self._client, self._templates))
        log.info("%d agents to look at", len(self._open))
        self._report_progress()
        return scan

    async def _take_turns(self, scan: files.Scan) -> None:
        while (line := self._queue or self._failed_before) and not self._stopped:
            name = line.popleft()
            if changed := scan.take(name):
                await self._queue_updated_agents(await in_thread(partial(self._ingest, changed)))
            await self._collect(
                down_to=self._most_agents_at_once() - 1 if self._open[name] else len(self._running)
            )
            if not self._open[name]:
                self._close(Outcome(name))
            elif self._stopped or self._client.cost_limit:  # Files are still read, which costs nothing.
                self._close(Outcome(name, "waiting"))
            else:
                self._running[name] = asyncio.create_task(self._refresh(name))
        await self._collect(down_to=0)

    async def _refresh(self, name: str) -> Outcome:
        tools = (self._chosen, self._templates, self._embedder)
        return await steps.refresh_agent(self._access, name, self._plan, *tools, if_cancelled=self._tally.add)

    def _ingest(self, changed: list[LogFile]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for file in changed:
            for outcome in files.ingest_file(self._access, self._plan, file):
                outcomes.append(outcome)
                if self._is_over:
                    return outcomes
        return outcomes

    async def _queue_updated_agents(self, ingested: list[Outcome]) -> None:
        """A file may feed agents that are not in line, or whose turn began before it was read."""
        for outcome in ingested:
            self._tally.add(outcome)
            self._watch_the_store(outcome)
            if outcome.status == "updated":
                if under_way := self._running.get(outcome.name):
                    await asyncio.wait([under_way])
                    await self._collect(down_to=len(self._running))
                if outcome.name not in self._open:
                    self._queue.append(outcome.name)
                self._open[outcome.name] = True

    def _most_agents_at_once(self) -> int:
        """How many agents may be under way. Near a cost limit, few: many would all be left half done."""
        client = self._client
        most = _AGENTS_A_SLOT * client.concurrency + 1
        if client.max_cost is None or not client.cost(1, 1):
            return most
        if not self._paid:
            return 1
        affordable = (client.max_cost - self._paid) / (self._paid / self._paid_agents)
        return max(1, min(most, int(affordable / 2)))

    async def _collect(self, down_to: int) -> None:
        """Take in the agents that have ended, and wait until no more than ``down_to`` are left."""
        while True:
            for name in [name for name, task in self._running.items() if task.done()]:
                outcome = self._running.pop(name).result()
                self._close(outcome)
                self._watch_the_store(outcome)
            if self._client.failure:
                self._stopped = str(self._client.failure)
            if len(self._running) <= down_to:
                return
            await asyncio.wait(self._running.values(), return_when=asyncio.FIRST_COMPLETED)

    def _close(self, outcome: Outcome) -> None:
        del self._open[outcome.name]
        self._tally.add(outcome)
        self._done += 1
        if outcome.cost:
            self._paid, self._paid_agents = self._paid + outcome.cost, self._paid_agents + 1
        log.debug("%r is %s after %d calls", outcome.name, outcome.status, outcome.calls)
        self._report_progress()

    def _report_progress(self) -> None:
        if self._progress:
            self._progress(self._done, self._done + len(self._open))

    def _watch_the_store(self, outcome: Outcome) -> None:
        self._store_faults = self._store_faults + 1 if outcome.error_type == StoreError.__name__ else 0
        if self._store_faults >= _STORE_FAULTS:
            self._stopped = outcome.error
