"""A dry run: what a night would take. Files are stored in transactions that are rolled back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from handoff.jobs import due, files
from handoff.jobs.files import FileConversation
from handoff.jobs.plan import Plan
from handoff.jobs.report import Outcome, Report, Tally, failed_outcome
from handoff.jobs.walk import LogFile
from handoff.memory.consolidate import batches, lessons
from handoff.memory.consolidate.batches import CircleBatch
from handoff.memory.consolidate.job import find_redo_start, grow_batch
from handoff.memory.consolidate.reply_cache import Replies
from handoff.memory.learn import learn
from handoff.memory.learn.lesson import Lesson
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.stream import Access, Stream, Transaction
from handoff.models.client import Client
from handoff.models.threads import in_thread
from handoff.summary.estimate import Estimator
from handoff.templates import Templates


class _RollBack(Exception):
    pass


@dataclass
class _PendingWork:
    writer: Estimator
    outcome: Outcome
    batches: list[CircleBatch] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)


async def estimate_run(
    access: Access, plan: Plan, client: Client, progress: Callable[[int, int], None] | None = None
) -> Report:
    plan, templates, tally = replace(plan, out=None), Templates(plan.options.get("templates")), Tally()
    new_writer = partial(Estimator, plan.options, client, templates, plan.budget)
    await in_thread(new_writer)  # A bad template is bad usage.
    scan = await in_thread(partial(files.scan_files, access, plan))
    waiting, rest = await in_thread(partial(due.list_agents, access, due.list_chores(plan, client)))
    for outcome in scan.failed:
        tally.add(outcome)
    queue, has_work = dict.fromkeys((*scan.changed, *waiting, *rest)), {*waiting, *rest}
    seen: set[str] = set()
    for done, name in enumerate(queue, 1):
        conversations = await in_thread(partial(_read_files, access, plan, scan.changed.get(name, ()), tally))
        if name in has_work:
            conversations.setdefault(name, [])
        for agent in [agent for agent in conversations if conversations[agent] or agent not in seen]:
            stream, is_counted = Stream(access, "agents", agent), agent in seen
            seen.add(agent)
            try:
                load = partial(_load_work, stream, plan, conversations[agent], new_writer, is_counted)
                tally.add(await _count_calls(await in_thread(load)))
            except Exception as error:
                tally.add(failed_outcome(agent, error))
        if progress:
            progress(done, len(queue))
    return tally.report(client.name, dry_run=True)


def _read_files(
    access: Access, plan: Plan, changed: Sequence[LogFile], tally: Tally
) -> dict[str, list[FileConversation]]:
    by_agent: dict[str, list[FileConversation]] = {}
    for file in changed:
        try:
            for conversation in files.read_file(access, plan, file):
                by_agent.setdefault(conversation.agent, []).append(conversation)
        except Exception as error:
            tally.add(failed_outcome(file.agent, error))
    return by_agent


def _load_work(
    stream: Stream,
    plan: Plan,
    conversations: list[FileConversation],
    new_writer: Callable[[], Estimator],
    is_counted: bool,
) -> _PendingWork:
    """If what is stored ``is_counted``, as at a session's second file, only the new ones count."""
    found = _PendingWork(new_writer(), Outcome(stream.name))
    with suppress(_RollBack), stream.write() as transaction:
        counted = transaction.last_number if is_counted else 0
        found.outcome = files.store_conversations(transaction, plan, conversations)
        files.set_missing_timezone(stream.within(transaction.connection), plan.timezone)
        transaction = stream.within(transaction.connection)
        found.writer.cache = Replies(transaction, found.writer.client)
        for batch in _load_batches(transaction, plan, found.writer):
            if pending := [one for one in batch.pending if one.number > counted]:
                found.batches.append(replace(batch, pending=pending))
        for person in (
            () if found.writer.client.is_absent else lessons.list_people_to_learn_about(transaction)
        ):
            if lesson := lessons.load_lesson(transaction, person, transaction.last_number, limit=None):
                found.lessons.append(
                    replace(lesson, said=[one for one in lesson.said if one.number > counted])
                )
        raise _RollBack
    return found


def _load_batches(transaction: Transaction, plan: Plan, writer: Estimator) -> Iterator[CircleBatch]:
    for circle in AgentScope(transaction).circles:
        redo = find_redo_start(transaction, circle, writer, plan.rebuild)
        if batch := batches.load_batch(transaction, circle, transaction.last_number, redo, limit=None):
            yield batch


async def _count_calls(found: _PendingWork) -> Outcome:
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
