"""Reading what the active agents have done since some time, for a digest."""

from datetime import datetime

from sqlalchemy import func, select

from handoff.memory.db.schema import circles, messages, nodes, streams
from handoff.memory.log import ledger
from handoff.memory.log.audience import Circle, View
from handoff.memory.log.events import moment
from handoff.memory.log.stored import load_nodes
from handoff.memory.log.stream import Stream
from handoff.memory.recall.circle_document import CircleFacts
from handoff.memory.recall.roster import find_title
from handoff.memory.recall.search.all_agents import StoreView
from handoff.report.digest import LEAST_TOKENS, AgentDigest, Digest, fill_parts, fit_digest
from handoff.report.digest_lines import Evidence
from handoff.summary.ledger import settle_ledger

_CIRCLES, _EPISODES = 8, 20  # The latest of an agent, and of each of its circles.


def make_digest(store: StoreView, since: datetime, budget: int) -> Digest:
    query = select(streams.c.name, circles.c.participants).join(streams, streams.c.id == circles.c.stream)
    query = query.where(circles.c.latest >= since.timestamp(), *store.heard_by_all(circles))
    rows = store.connection.execute(query.order_by(circles.c.latest.desc(), streams.c.id)).all()
    active = list(dict.fromkeys(row.name for row in rows if store.may_read(row.name, row.participants)))
    shown = (Stream(store.access, "agents", name) for name in active[: budget // LEAST_TOKENS + 1])
    agents = [_read_agent(View(agent.within(store.connection), store.audience), since) for agent in shown]
    earlier = None if active else _find_last_activity(store, since)
    return fit_digest(Digest(since, tuple(agents), len(active) - len(agents), earlier), budget)


def _find_last_activity(store: StoreView, since: datetime) -> datetime | None:
    query = select(streams.c.name, circles.c.participants, circles.c.latest)
    query = query.join(streams, streams.c.id == circles.c.stream).where(*store.heard_by_all(circles))
    for row in store.connection.execute(query.order_by(circles.c.latest.desc())).all():
        if store.may_read(row.name, row.participants):
            return moment(row.latest).astimezone(since.tzinfo)
    return None


def _read_agent(view: View, since: datetime) -> AgentDigest:
    transaction, start = view.transaction, since.timestamp()
    recent = [circle for circle in view.circles if circle.latest >= start]
    counting = select(messages.c.circle, func.count()).where(
        transaction.own(messages), messages.c.at >= start
    )
    counting = counting.where(messages.c.circle.in_([circle.key for circle in recent])).group_by(
        messages.c.circle
    )
    counts = {row.circle: row[1] for row in transaction.connection.execute(counting)}
    title = find_title(transaction.connection, transaction.id, recent[0].key)
    active = moment(recent[0].latest).astimezone(since.tzinfo)
    agent = AgentDigest(transaction.stream.name, title, active, sum(counts.values()))
    return fill_parts(agent, (_read_circle(view, one, start, counts[one.key]) for one in recent[:_CIRCLES]))


def _read_circle(view: View, circle: Circle, start: float, new_messages: int) -> Evidence:
    transaction, facts = view.transaction, CircleFacts(view, circle)
    wanted = (nodes.c.circle == circle.key, nodes.c.layer == 0, nodes.c.at >= start)
    episodes = load_nodes(transaction, *wanted, order=[nodes.c.start.desc()], limit=_EPISODES)[::-1]
    is_summarized = circle.summarized == circle.messages  # Or else the model's account lacks the latest work.
    return Evidence(
        ledger=settle_ledger(entry for at, entry in facts.entries if at >= start),
        todos=ledger.load_todos(transaction.connection, transaction.id, circle.key, transaction.zone),
        notes=[one.node.text for one in episodes if one.node.origin == "model" and is_summarized],
        brief=facts.briefs[0].text if facts.briefs and is_summarized else "",
        is_all_new=new_messages == circle.messages,
    )
