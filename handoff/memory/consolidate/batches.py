"""Reading what a consolidation has to do, in batches of a bounded size, and storing each one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import ColumnElement, Integer, cast, func, or_, select

from handoff.memory import names
from handoff.memory.blocks import DEFAULT_LIMIT
from handoff.memory.consolidate.tree import VOICES, Growth, Trunk
from handoff.memory.db.schema import messages, nodes
from handoff.memory.learn import facts
from handoff.memory.log import notes
from handoff.memory.log.audience import Circle, View
from handoff.memory.log.stored import NEWEST_FIRST, Stored, load_messages, load_nodes
from handoff.memory.log.stream import Transaction

BATCH = 4000
"""The most messages that are held at once for one circle or person."""
_LATEST_NODES = 60
_ENDING = 50  # Messages.

IS_UNLEARNED = messages.c.unlearned == True  # noqa: E712


@dataclass(frozen=True)
class Batch:
    """A circle's next messages to summarize."""

    circle: Circle
    trunk: Trunk
    pending: Sequence[Stored]
    is_last: bool


@dataclass(frozen=True)
class Lesson:
    """What a person has said that their block has not taken in."""

    person: str  # Their display name, as a hand-written line would use that and not their id.
    block: str
    limit: int
    said: Sequence[facts.Said]
    when: dict[int, datetime]


def _not_after(number: int) -> ColumnElement[bool]:
    # The sum keeps the planner off the index of numbers, which would walk the whole history.
    return messages.c.number + 0 <= number


def first_outdated(transaction: Transaction, circle: Circle, recipe: str) -> int | None:
    """The position from which a circle's summaries are not all by this model and these templates."""
    query = select(func.min(nodes.c.start)).where(transaction.own(nodes), nodes.c.circle == circle.key)
    start: int | None = transaction.connection.scalar(query.where(nodes.c.recipe != recipe))
    return start


def load_trunk(transaction: Transaction, circle: str, end: int) -> Trunk:
    """The tree as it is up to position ``end``."""
    if not end:
        return Trunk(0, (), {}, {}, 0, 0)
    own = (transaction.own(nodes), nodes.c.circle == circle)
    kept = (nodes.c.circle == circle, nodes.c.stop <= end)
    dropped = select(nodes.c.name).where(*own, nodes.c.stop > end).scalar_subquery().correlate(None)
    tops = load_nodes(transaction, *kept, or_(nodes.c.parent.is_(None), nodes.c.parent.in_(dropped)))
    latest = load_nodes(transaction, *kept, order=[nodes.c.stop.desc(), nodes.c.layer], limit=_LATEST_NODES)
    places = [at for top in tops for at in range(top.node.start, top.node.end)[:VOICES]]
    voices = load_messages(
        transaction,
        messages.c.circle == circle,
        messages.c.position.in_(places[-5000:]),
        order=[messages.c.position],
    )
    highest = select(func.max(cast(func.substr(nodes.c.name, 2), Integer))).where(*own, nodes.c.stop <= end)
    episodes, uppers = (
        transaction.connection.scalar(highest.where(kind)) or 0
        for kind in (nodes.c.layer == 0, nodes.c.layer > 0)
    )
    return Trunk(
        end=end,
        tops=[top.node for top in tops],
        latest={one.node.id: one.node for one in latest},
        voices={one.position: one.message for one in voices if one.position is not None},
        episodes=episodes,
        uppers=uppers,
    )


def load_batch(
    transaction: Transaction, circle: Circle, up_to: int, redo_from: int | None, limit: int | None = BATCH
) -> Batch | None:
    """Messages numbered above ``up_to`` came after the job began, and wait for the next."""
    waits = messages.c.position.is_(None)
    wanted = waits if redo_from is None else or_(waits, messages.c.position >= redo_from)
    own = (messages.c.circle == circle.key, _not_after(up_to))
    pending = load_messages(transaction, *own, wanted, limit=limit and limit + 1)
    if not pending:
        return None
    trunk = load_trunk(transaction, circle.key, circle.summarized if redo_from is None else redo_from)
    if trunk.end and pending[-1].at < circle.latest:
        summarized = (messages.c.circle == circle.key, messages.c.at > pending[-1].at, ~wanted)
        ending = load_messages(transaction, *summarized, order=NEWEST_FIRST, limit=_ENDING)
        trunk = replace(trunk, ending=[one.message for one in reversed(ending)])
    return Batch(circle, trunk, pending[:limit], is_last=limit is None or len(pending) <= limit)


def is_unchanged(transaction: Transaction, batch: Batch) -> bool:
    """Whether its messages and its tree are still as they were read."""
    was, now = batch.circle, View(transaction).circle(batch.circle.key)
    if now is None or (now.summarized, now.brief) != (was.summarized, was.brief):
        return False
    forms = {one.number: one.event for one in batch.pending}
    query = select(messages.c.number, messages.c.event).where(
        transaction.own(messages), messages.c.number.in_(forms)
    )
    return {row.number: row.event for row in transaction.connection.execute(query)} == forms


def store(
    transaction: Transaction, batch: Batch, covered: Sequence[Stored], growth: Growth, recipe: str, model: str
) -> None:
    circle, start = batch.circle, batch.trunk.end
    whose = {"participants": circle.participants}
    if start < circle.summarized:  # Only now, so that a failed rebuild loses nothing.
        transaction.record(circle.topic, "retraction", whose | {"start": start})
    children = [name for node in growth.nodes for name in node.children]
    older = (
        load_nodes(transaction, nodes.c.circle == circle.key, nodes.c.name.in_(children)) if children else []
    )
    ats, data = {one.node.id: one.at for one in older}, []
    for node in growth.nodes:
        own = [] if node.children else covered[node.start - start : node.end - start]
        ats[node.id] = max([*(one.at for one in own), *(ats[name] for name in node.children)])
        summary = {
            "node": node.model_dump(exclude_defaults=True),
            "at": ats[node.id],
            "messages": [one.number for one in own],
            "recipe": "degraded" if node.id in growth.faults else recipe,
        }
        data.append(whose | summary)
    transaction.record(circle.topic, "summary", *data)
    if growth.brief and growth.brief.text:
        brief = {"text": growth.brief.text, "dropped": growth.brief.dropped, "model": model}
        transaction.record(circle.topic, "brief", whose | brief)


def learners(transaction: Transaction) -> list[str]:
    query = select(messages.c.person).where(transaction.own(messages), IS_UNLEARNED).distinct()
    return sorted(transaction.connection.scalars(query))


def load_lesson(
    transaction: Transaction, person: str, up_to: int, limit: int | None = BATCH
) -> Lesson | None:
    own = (IS_UNLEARNED, messages.c.person == person, _not_after(up_to))
    if not (spoken := load_messages(transaction, *own, limit=limit)):
        return None
    for participants in {one.participants for one in spoken}:
        transaction.stream.require("read", names.circle_topic(participants))
    transaction.stream.require("write", notes.topic("block", person))
    block = notes.get(transaction, "block", person) or {"text": "", "limit": DEFAULT_LIMIT}
    cited = load_messages(transaction, messages.c.number.in_(facts.cited(block["text"])))
    before = load_messages(transaction, messages.c.number.in_([one.number - 1 for one in spoken[:BATCH]]))
    nearest = {one.number + 1: one for one in before}
    said = [
        facts.Said(
            one.number, one.message.time, one.message.text, _asked(transaction, one, nearest.get(one.number))
        )
        for one in spoken
    ]
    when = {one.number: one.message.time for one in cited if one.message.time}
    name = spoken[-1].message.who.removesuffix(f" ({person})")
    return Lesson(name, block["text"], block["limit"], said, when)


def _asked(transaction: Transaction, answer: Stored, before: Stored | None) -> str:
    """The agent's turn before this one. In a group it may be about someone else, so there is none."""
    if len(answer.participants) > 1:
        return ""
    if before is None or before.conversation != answer.conversation:  # Another one came between.
        earlier = (messages.c.conversation == answer.conversation, messages.c.number < answer.number)
        before = next(
            iter(load_messages(transaction, *earlier, order=[messages.c.number.desc()], limit=1)), None
        )
    is_question = before is not None and before.message.role == "assistant" and before.circle == answer.circle
    return before.message.text if before and is_question else ""
