"""Bringing one agent's summaries, people's blocks and vectors up to date.

No transaction is open during a model call. A batch is stored whole or not at all, and its replies wait
in the cache until then, so a fault costs only the calls that were in flight.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from handoff.document import Node, Usage
from handoff.memory import blocks, names
from handoff.memory.consolidate import batches, lessons, reply_cache
from handoff.memory.consolidate.batches import CircleBatch
from handoff.memory.consolidate.days import cut_by_day
from handoff.memory.consolidate.embedding import embed_new
from handoff.memory.learn import learn
from handoff.memory.learn.facts import Patch
from handoff.memory.learn.lesson import Lesson
from handoff.memory.log import keyed
from handoff.memory.log.audience import AgentScope, Circle
from handoff.memory.log.stored import Stored
from handoff.memory.log.stream import Stream, Transaction
from handoff.models.absent import NO_MODEL
from handoff.models.embedder import Embedder
from handoff.summary.options import Progress
from handoff.summary.pipeline import fault_warnings, usage_of
from handoff.summary.tree import Grower, Growth
from handoff.summary.writer import Writer, together

T = TypeVar("T")

_AT_ONCE = 8  # Circles or people, or more if the model takes more calls at once.
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Consolidated:
    """How many ``messages`` were summarized, into how many new ``summaries``, and what that took."""

    messages: int = 0
    summaries: int = 0
    usage: Usage = field(default_factory=Usage)
    warnings: tuple[str, ...] = ()


class BusyError(Exception):
    """Another job is consolidating this agent."""


def _digest_recipe(writer: Writer, transaction: Transaction) -> str:
    """Stands for all that shapes a summary, so that a rebuild can tell which ones are out of date."""
    return NO_MODEL if writer.client.is_absent else names.digest(*writer.recipe, str(transaction.zone))


def find_redo_start(transaction: Transaction, circle: Circle, writer: Writer, rebuild: bool) -> int | None:
    """Where a circle's summaries are to be written again from. A run with no model replaces none."""
    if writer.client.is_absent:
        return None
    return batches.first_outdated(
        transaction, circle, _digest_recipe(writer, transaction) if rebuild else None
    )


async def grow_batch(
    batch: CircleBatch, writer: Writer, count_messages: Callable[[int], None] = lambda _: None
) -> tuple[list[Stored], Growth]:
    """The messages that the tree builder covered, and what it wrote. Only a last batch gets briefs."""
    episodes = cut_by_day(batch.pending, writer)
    if not batch.is_last and len(episodes) > 1:  # The last episode may go on in the next batch.
        episodes.pop()
    covered = [one for stored, _ in episodes for one in stored]
    new, old = list(enumerate(covered, batch.trunk.end)), [(one.position or 0, one) for one in batch.ending]
    is_backfill = bool(old) and new[-1][1].at < old[-1][1].at
    ending = {position: one.message for position, one in ([*new, *old] if is_backfill else [*old, *new])}

    def on_node(node: Node) -> None:
        count_messages(0 if node.children else node.end - node.start)

    grower = Grower(writer, batch.trunk, [episode for _, episode in episodes], on_node)
    return covered, await grower.grow(ending if batch.is_last else None, batch.todos)


async def consolidate(
    stream: Stream,
    writer: Writer,
    embedder: Embedder | None = None,
    *,
    rebuild: bool = False,
    wait: bool = True,
    progress: Progress | None = None,
) -> Consolidated:
    """Without ``wait``, an agent that another job holds raises ``BusyError``."""
    stream.require("write")
    job = _Consolidation(stream, writer, rebuild, progress)
    stream_id, has_work = await job.read(job.look_for_work)
    if stream_id is None or not (has_work or rebuild or embedder):
        return Consolidated()
    async with _hold_agent(stream, stream_id, wait):
        stale, persons = await job.read(job.start)
        at_once = max(_AT_ONCE, writer.client.concurrency)
        await _run_for_each(job.summarize, stale, at_once)
        await _run_for_each(job.learn, persons, at_once)
        if stale or persons or has_work:
            await asyncio.to_thread(job.finish)
        if embedder:
            await embed_new(stream, embedder)
    return Consolidated(job.messages, job.summaries, usage_of(writer), tuple(job.warnings))


@asynccontextmanager
async def _hold_agent(stream: Stream, stream_id: int, wait: bool) -> AsyncIterator[None]:
    locks = stream.access.database.locks
    while not locks.take(stream_id):  # In a thread, a cancelled job would take it and never let go.
        if not wait:
            raise BusyError
        await asyncio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        locks.release(stream_id)


async def _run_for_each(do: Callable[[T], Awaitable[None]], items: Iterable[T], at_once: int) -> None:
    slots = asyncio.Semaphore(at_once)

    async def one(item: T) -> None:
        async with slots:
            await do(item)

    await together(map(one, items))


@dataclass
class _Consolidation:
    stream: Stream
    writer: Writer
    rebuild: bool
    progress: Progress | None

    messages: int = 0
    summaries: int = 0
    warnings: list[str] = field(default_factory=list)
    _held_back: list[Callable[[], bool]] = field(default_factory=list)  # Stores of batches with extracts.
    _done: int = 0
    _total: int = 0

    async def read(self, load: Callable[[Transaction], T]) -> T:
        def run() -> T:
            with self.stream.read() as transaction:
                return load(transaction)

        return await asyncio.to_thread(run)

    def look_for_work(self, transaction: Transaction) -> tuple[int | None, bool]:
        """The stream's id, if the agent exists, and whether this writer has anything to do for it."""
        has_model = not self.writer.client.is_absent
        has_work = transaction.is_waiting or (has_model and batches.awaits_a_model(transaction))
        return transaction.id if transaction.exists else None, has_work

    def start(self, transaction: Transaction) -> tuple[list[Circle], list[str]]:
        self._up_to, self._recipe = transaction.last_number, _digest_recipe(self.writer, transaction)
        self.writer.cache = reply_cache.Replies(transaction, self.writer.client)
        stale = []
        for circle in AgentScope(transaction).circles:
            outdated = find_redo_start(transaction, circle, self.writer, self.rebuild)
            if behind := circle.messages - (circle.summarized if outdated is None else outdated):
                self.stream.require("write", circle.topic)
                self._total += behind
                stale.append(circle)
        return stale, [] if self.writer.client.is_absent else lessons.list_people_to_learn_about(transaction)

    def _tick(self, messages: int) -> None:
        self._done = min(self._done + messages, self._total)
        if self.progress:
            self.progress(self._done, self._total)

    async def summarize(self, circle: Circle) -> None:
        def load(transaction: Transaction) -> CircleBatch | None:
            if (now := AgentScope(transaction).circle(circle.key)) is None:
                return None
            outdated = find_redo_start(transaction, now, self.writer, self.rebuild) if is_first else None
            return batches.load_batch(transaction, now, self._up_to, outdated, batches.BATCH)

        is_first = True
        self._tick(0)
        while batch := await self.read(load):
            covered, growth = await grow_batch(batch, self.writer, self._tick)
            store = partial(self._store, batch, covered, growth)
            if growth.has_faults and self.writer.has_only_failed:
                self._held_back.append(store)
                return
            if await asyncio.to_thread(store):
                if batch.is_last:
                    return
                is_first = False

    def _store(self, batch: CircleBatch, covered: list[Stored], growth: Growth) -> bool:
        with self.stream.write() as transaction:
            if not batches.is_unchanged(transaction, batch):
                return False
            batches.store_batch(transaction, batch, covered, growth, self._recipe, self.writer.client.name)
        self.messages += len(covered)
        self.summaries += len(growth.nodes)
        self.warnings += fault_warnings(growth, "--rebuild")
        return True

    async def learn(self, person: str) -> None:
        def load(transaction: Transaction) -> tuple[int, Lesson | None]:
            return transaction.epoch, lessons.load_lesson(transaction, person, self._up_to)

        def store(epoch: int, lesson: Lesson, patch: Patch) -> None:
            with self.stream.write() as transaction:
                if transaction.epoch == epoch:
                    if (keyed.get(transaction, "block", person) or {}).get("shared"):
                        self.warnings.append(f"The block {person!r} is shared, so no facts were added to it.")
                    else:
                        blocks.edit_block(transaction, person, patch.apply)
                    read = {"messages": [one.number for one in lesson.said]}
                    transaction.record(keyed.topic("block", person), "learned", read)
                    self.warnings += patch.warnings

        while True:
            epoch, lesson = await self.read(load)
            if lesson is None:
                return
            patch = await learn(self.writer, lesson)
            await asyncio.to_thread(store, epoch, lesson, patch)

    def finish(self) -> None:
        # Extracts are stored only if the model has shown, in any circle, that it can write a summary.
        self.writer.require_a_usable_reply()
        for store in self._held_back:
            store()
        with self.stream.write() as transaction:
            reply_cache.clear(transaction)  # The summaries hold them now.
            if transaction.exists:
                transaction.record("", "consolidated", {"model": self.writer.client.name})
