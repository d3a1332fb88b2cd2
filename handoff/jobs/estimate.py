"""A dry run: what a night would take. Files are stored in transactions that are rolled back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from handoff.jobs import due, files
from handoff.jobs.files import Reading
from handoff.jobs.plan import Plan
from handoff.jobs.report import Outcome, Report, Tally, failure
from handoff.jobs.walk import File
from handoff.memory.consolidate import batches, lessons
from handoff.memory.consolidate.batches import CircleBatch
from handoff.memory.consolidate.job import grow_batch, redo_from
from handoff.memory.consolidate.reply_cache import Replies
from handoff.memory.learn import learn
from handoff.memory.learn.lesson import Lesson
from handoff.memory.log.audience import View
from handoff.memory.log.stream import Access, Stream, Transaction
from handoff.models.client import Client
from handoff.models.threads import in_thread
from handoff.summary.estimate import Estimator
from handoff.templates import Templates


class _RollBack(Exception):
    pass


@dataclass
class _Work:
    writer: Estimator
    outcome: Outcome
    batches: list[CircleBatch] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)


async def estimate(
    access: Access, plan: Plan, client: Client, progress: Callable[[int, int], None] | None = None
) -> Report:
    plan, templates, tally = replace(plan, out=None), Templates(plan.options.get("templates")), Tally()
    new_writer = partial(Estimator, plan.options, client, templates, plan.budget)
    await in_thread(new_writer)  # A bad template is bad usage.
    scan = await in_thread(partial(files.scan, access, plan))
    waiting, rest = await in_thread(partial(due.listed, access, plan))
    for outcome in scan.failed:
        tally.add(outcome)
    queue, has_work = dict.fromkeys((*scan.changed, *waiting, *rest)), {*waiting, *rest}
    seen: set[str] = set()
    for done, name in enumerate(queue, 1):
        readings = await in_thread(partial(_read, access, plan, scan.changed.get(name, ()), tally))
        if name in has_work:
            readings.setdefault(name, [])
        for agent in [agent for agent in readings if agent not in seen]:
            seen.add(agent)
            try:
                load = partial(_load, Stream(access, "agents", agent), plan, readings[agent], new_writer)
                tally.add(await _count(await in_thread(load)))
            except Exception as error:
                tally.add(failure(agent, error))
        if progress:
            progress(done, len(queue))
    return tally.report(client.name, dry_run=True)


def _read(access: Access, plan: Plan, changed: Sequence[File], tally: Tally) -> dict[str, list[Reading]]:
    by_agent: dict[str, list[Reading]] = {}
    for file in changed:
        try:
            for reading in files.read(access, plan, file):
                by_agent.setdefault(reading.agent, []).append(reading)
        except Exception as error:
            tally.add(failure(file.agent, error))
    return by_agent


def _load(stream: Stream, plan: Plan, readings: list[Reading], new_writer: Callable[[], Estimator]) -> _Work:
    found = _Work(new_writer(), Outcome(stream.name))
    with suppress(_RollBack), stream.write() as transaction:
        found.outcome = files.store(transaction, plan, readings)
        files.give_a_zone(stream.within(transaction.connection), plan.timezone)
        transaction = stream.within(transaction.connection)
        found.writer.cache = Replies(transaction, found.writer.client)
        found.batches += _batches(transaction, plan, found.writer)
        for person in () if found.writer.client.is_absent else lessons.list_learners(transaction):
            if lesson := lessons.load_lesson(transaction, person, transaction.last_number, limit=None):
                found.lessons.append(lesson)
        raise _RollBack
    return found


def _batches(transaction: Transaction, plan: Plan, writer: Estimator) -> Iterator[CircleBatch]:
    for circle in View(transaction).circles:
        redo = redo_from(transaction, circle, writer, plan.rebuild)
        if batch := batches.load_batch(transaction, circle, transaction.last_number, redo, limit=None):
            yield batch


async def _count(found: _Work) -> Outcome:
    writer = found.writer
    for batch in found.batches:
        await grow_batch(batch, writer)
    for lesson in found.lessons:
        await learn(writer, lesson)
    return replace(
        found.outcome,
        status="updated" if found.batches or found.lessons else "unchanged",
        summarized=sum(len(batch.pending) for batch in found.batches),
        calls=writer.calls,
        input_tokens=writer.input_tokens,
        output_tokens=writer.output_tokens,
        cost=writer.client.cost(writer.input_tokens, writer.output_tokens) if writer.calls else 0.0,
    )
