"""Reading what the active agents have done since some time, for a digest."""

from datetime import datetime

from handoff.memory.db.schema import nodes
from handoff.memory.log import ledger
from handoff.memory.log.audience import Circle, StoreScope
from handoff.memory.log.events import moment
from handoff.memory.log.rows import IN_CIRCLE
from handoff.memory.log.stored import load_nodes
from handoff.memory.log.stream import Stream, Transaction
from handoff.memory.recall.circle_document import load_briefs
from handoff.memory.recall.roster import find_title
from handoff.report.digest import LEAST_TOKENS, AgentDigest, Digest, fit_digest, rank_lines
from handoff.report.digest_evidence import DigestEvidence, DigestLine
from handoff.summary.ledger import settle_ledger

_CIRCLES, _EPISODES = 8, 20  # The latest of an agent, and of each of its circles.
_COUNT_NEW = f"SELECT count(*) FROM handoff_messages WHERE {IN_CIRCLE} AND at >= :start"


def make_digest(store: StoreScope, since: datetime, budget: int) -> Digest:
    circles, active = store.load_circles(), dict[str, list[Circle]]()
    for circle in (one for one in circles if one.latest >= since.timestamp()):
        active.setdefault(circle.agent, []).append(circle)
    read = [_read_agent(store, own, since) for own in list(active.values())[: budget // LEAST_TOKENS + 1]]
    earlier = moment(circles[0].latest).astimezone(since.tzinfo) if circles and not active else None
    page = Digest(since, tuple(agent for agent, _ in read), len(active) - len(read), earlier)
    return fit_digest(page, [lines for _, lines in read], budget)


def _read_agent(
    store: StoreScope, circles: list[Circle], since: datetime
) -> tuple[AgentDigest, list[DigestLine]]:
    last, start = circles[0], since.timestamp()
    transaction = Stream(store.access, "agents", last.agent).within(store.connection)
    counts = {one: transaction.rows(one.key).run(_COUNT_NEW, start=start).scalar_one() for one in circles}
    active = moment(last.latest).astimezone(since.tzinfo)
    agent = AgentDigest(last.agent, find_title(store.connection, last), active, sum(counts.values()))
    return agent, rank_lines(_read_circle(transaction, one, start, counts[one]) for one in circles[:_CIRCLES])


def _read_circle(transaction: Transaction, circle: Circle, start: float, new_messages: int) -> DigestEvidence:
    rows, zone = transaction.rows(circle.key), transaction.zone
    wanted = (nodes.c.circle == circle.key, nodes.c.layer == 0, nodes.c.at >= start)
    episodes = load_nodes(transaction, *wanted, order=[nodes.c.start.desc()], limit=_EPISODES)[::-1]
    is_summarized = circle.summarized == circle.messages  # Or else the model's account lacks the latest work.
    briefs = load_briefs(transaction, circle).briefs if is_summarized else []
    entries = [(at, entry) for at, entry in ledger.load_entries(rows, zone) if at >= start]
    times = {entry.message: at for at, entry in entries}
    settled = enumerate(settle_ledger(entry for _, entry in entries))
    return DigestEvidence(
        ledger=[((times[entry.message], position), entry) for position, entry in settled],
        todos=ledger.load_todos(rows, zone),
        notes=[(one.at, one.node.text) for one in episodes if one.node.origin == "model" and is_summarized],
        brief=briefs[0].text if briefs else "",
        is_all_new=new_messages == circle.messages,
    )
