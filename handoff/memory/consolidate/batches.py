"""Reading what a consolidation has to do, in batches of a bounded size, and storing each one."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Integer, cast, exists, func, or_, select, true

from handoff.document import Entry, Rule
from handoff.memory.db.schema import messages, nodes, streams
from handoff.memory.log import ledger
from handoff.memory.log.audience import AgentScope, Circle
from handoff.memory.log.rows import IN_CIRCLE
from handoff.memory.log.stored import NEWEST_FIRST, Stored, keep_unchanged, load_messages, load_nodes
from handoff.memory.log.stream import Transaction
from handoff.models.absent import NO_MODEL
from handoff.summary.tree import Growth, Trunk

BATCH = 4000
"""The most messages that are held at once for one circle or person."""
_LATEST_NODES = 60
_WHOLE_ENDING, _ENDING = 1000, 300  # Messages that a brief may read: a short history whole, or else its end.

# The recipes of extracts that a model should replace: those of a run with no model, and those of
# handoff 0.1, which also fell back to extracts after a billing or quota error.
_UNASKED = (NO_MODEL, "degraded")

AWAITS_A_MODEL = or_(
    exists().where(nodes.c.stream == streams.c.id, nodes.c.recipe.in_(_UNASKED)),
    exists().where(messages.c.stream == streams.c.id, messages.c.unlearned == true()),
)
"""The condition for a stream with work that only a model can do: extracts to replace, or facts to learn."""


@dataclass(frozen=True)
class CircleBatch:
    """A circle's next messages to summarize."""

    circle: Circle
    trunk: Trunk
    pending: Sequence[Stored]
    ending: Sequence[Stored]  # The last of those that are summarized already, in time order.
    todos: Sequence[Entry]
    is_last: bool
    epoch: int  # Of the stream, when it was read.


def not_after(number: int) -> ColumnElement[bool]:
    # "+ 0" keeps the planner from using the index on number, which would walk the whole history.
    return messages.c.number + 0 <= number


def awaits_a_model(transaction: Transaction) -> bool:
    query = select(AWAITS_A_MODEL).select_from(streams).where(streams.c.id == transaction.id)
    return bool(transaction.connection.scalar(query))


def first_outdated(transaction: Transaction, circle: Circle, recipe: str | None) -> int | None:
    """The position of a circle's first summary of another ``recipe``, or if None, of ``_UNASKED``."""
    if not circle.summarized:
        return None
    is_outdated = "recipe != :recipe" if recipe else "recipe IN :unasked"
    query = f"SELECT min(start) FROM handoff_nodes WHERE {IN_CIRCLE} AND {is_outdated}"
    return transaction.rows(circle.key).run(query, recipe=recipe, unasked=_UNASKED).scalar()


def load_trunk(transaction: Transaction, circle: str, end: int) -> Trunk:
    """The tree as it is up to position ``end``."""
    if not end:
        return Trunk()
    own = (transaction.own(nodes), nodes.c.circle == circle)
    kept = (nodes.c.circle == circle, nodes.c.stop <= end)
    dropped = select(nodes.c.name).where(*own, nodes.c.stop > end).scalar_subquery().correlate(None)
    tops = load_nodes(transaction, *kept, or_(nodes.c.parent.is_(None), nodes.c.parent.in_(dropped)))
    latest = load_nodes(transaction, *kept, order=[nodes.c.stop.desc(), nodes.c.layer], limit=_LATEST_NODES)
    highest = select(func.max(cast(func.substr(nodes.c.name, 2), Integer))).where(*own, nodes.c.stop <= end)
    episodes, uppers = (
        transaction.connection.scalar(highest.where(kind)) or 0
        for kind in (nodes.c.layer == 0, nodes.c.layer > 0)
    )
    return Trunk(
        end=end,
        tops=[top.node for top in tops],
        latest={one.node.id: one.node for one in latest},
        episodes=episodes,
        uppers=uppers,
    )


def load_batch(
    transaction: Transaction, circle: Circle, up_to: int, redo_from: int | None, limit: int | None = BATCH
) -> CircleBatch | None:
    """Messages numbered above ``up_to`` came after the job began, and wait for the next."""
    waits = messages.c.position.is_(None)
    wanted = waits if redo_from is None else or_(waits, messages.c.position >= redo_from)
    own = (messages.c.circle == circle.key, not_after(up_to))
    pending = load_messages(transaction, *own, wanted, limit=limit and limit + 1)
    if not pending:
        return None
    trunk = load_trunk(transaction, circle.key, circle.summarized if redo_from is None else redo_from)
    is_last, ending = limit is None or len(pending) <= limit, []
    if trunk.end and is_last:
        summarized = (messages.c.circle == circle.key, messages.c.position + 0 < trunk.end)
        most = trunk.end if trunk.end <= _WHOLE_ENDING else _ENDING
        ending = load_messages(transaction, *summarized, order=NEWEST_FIRST, limit=most)[::-1]
    todos = ledger.load_todos(transaction.rows(circle.key), transaction.zone)
    return CircleBatch(circle, trunk, pending[:limit], ending, todos, is_last, transaction.epoch)


def is_unchanged(transaction: Transaction, batch: CircleBatch) -> bool:
    """Whether its messages and its tree are still as they were read."""
    was, now = batch.circle, AgentScope(transaction).circle(batch.circle.key)
    is_same_tree = now is not None and (now.summarized, now.brief) == (was.summarized, was.brief)
    is_whole = len(keep_unchanged(transaction, batch.pending)) == len(batch.pending)
    return transaction.epoch == batch.epoch and is_same_tree and is_whole


def store_batch(
    transaction: Transaction,
    batch: CircleBatch,
    covered: Sequence[Stored],
    growth: Growth,
    recipe: str,
    model: str,
) -> None:
    circle, start = batch.circle, batch.trunk.end
    whose = {"participants": circle.participants}
    if start < circle.summarized:  # Only now, so that a failed rebuild loses nothing.
        transaction.record(circle.topic, "retraction", whose | {"start": start})
    children = [name for node in growth.nodes for name in node.children]
    older = (
        load_nodes(transaction, nodes.c.circle == circle.key, nodes.c.name.in_(children)) if children else []
    )
    said_at, data = {one.node.id: one.at for one in older}, []
    for node in growth.nodes:
        own = [] if node.children else covered[node.start - start : node.end - start]
        said_at[node.id] = max([*(one.at for one in own), *(said_at[name] for name in node.children)])
        summary = {
            "node": node.model_dump(exclude_defaults=True),
            "at": said_at[node.id],
            "messages": [one.number for one in own],
            "recipe": "unusable" if node.id in growth.faults else recipe,
        }
        if rules := [rule for rule in growth.rules if own and rule.message in range(node.start, node.end)]:
            summary["rules"] = [_as_stored(rule, covered[(rule.message or 0) - start]) for rule in rules]
        data.append(whose | summary)
    transaction.record(circle.topic, "summary", *data)
    if growth.briefs:
        briefs = {
            "briefs": [one.model_dump() for one in growth.briefs],
            "end": start + len(covered),
            "model": model,
        }
        transaction.record(circle.topic, "brief", whose | briefs)


def _as_stored(rule: Rule, said: Stored) -> dict[str, object]:
    return rule.model_copy(update={"message": said.number, "participant": said.giver}).model_dump()
