"""A stored agent's circles as documents. An export holds all their messages, and a resume only some."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from handoff.document import Brief, Document, Entry, Inherited, Node, Rule, brief_of_version_1
from handoff.memory.log.audience import AgentScope, Circle
from handoff.memory.log.events import decode, reporting_damage
from handoff.memory.log.ledger import TimedEntry
from handoff.memory.log.rules_and_pins import OWNERS_CIRCLE, load_pins, load_rules, load_values
from handoff.memory.log.stream import Transaction
from handoff.messages import Message
from handoff.summary.assemble import assemble
from handoff.summary.layers import make_node
from handoff.summary.merge import Placed, merge
from handoff.summary.rules import rule_key
from handoff.summary.writer import Summary
from handoff.wrapper import inline

_LONGEST_NAME = 60


class StoredBriefs(NamedTuple):
    briefs: list[Brief]
    end: int  # The position up to which they know the circle's messages.
    model: str


def load_briefs(transaction: Transaction, circle: Circle) -> StoredBriefs:
    query = "SELECT data FROM handoff_events WHERE id = :id"
    data = decode(transaction.rows().run(query, id=circle.brief).scalar_one()) if circle.brief else {}
    with reporting_damage():
        old = [brief_of_version_1(data["text"], data.get("dropped", ()))] if "text" in data else []
        briefs = old or [Brief.model_validate(one) for one in data.get("briefs", ())]
        return StoredBriefs(briefs, int(data.get("end", circle.summarized)), data.get("model", ""))


def empty_node(name: str, span: range, dates: Sequence[str | None] = ()) -> Node:
    return make_node(name, span, Summary("", "verbatim"), dates)


def assemble_circle(
    scope: AgentScope,
    circle: Circle,
    messages: Mapping[int, Message],
    places: Mapping[int, int],
    nodes: Sequence[Node],
    entries: Sequence[TimedEntry],
    briefs: StoredBriefs,
) -> Document:
    """``places`` gives the document's number for each of the store's, which rules and ``entries`` have."""

    def placed(item: Placed) -> Placed:
        return (
            item if item.message is None else item.model_copy(update={"message": places.get(item.message, 0)})
        )

    agent, rows = scope.transaction.stream, scope.transaction.rows(circle.key)
    seeds, rules = load_values(rows, "heritage"), _load_rules_that_hold(scope, circle.key)
    inherited = Inherited(
        pins=tuple(load_values(rows, "pin")),
        ledger=tuple(Entry.model_validate(entry) for seed in seeds for entry in seed["ledger"]),
        rules=tuple(rule for rule in rules if rule.message is None),
    )
    name = f"{agent.name} with {', '.join(circle.participants)}" if circle.participants else agent.name
    return assemble(
        messages,
        nodes,
        briefs.briefs,
        [*inherited.ledger, *(placed(entry) for _, entry in entries)],
        list(map(placed, rules)),
        inherited.pins,
        name=inline(name)[:_LONGEST_NAME],
        format="store",
        lineage=agent.lineage(circle.participants),
        ancestors=tuple(dict.fromkeys(name for seed in seeds for name in seed["lineage"])),
        briefs_end=briefs.end if briefs.briefs and briefs.end <= max(messages, default=-1) else None,
        workspace=next(iter(load_values(rows, "workspace", limit=1)), None),
        model=briefs.model,
        participants=circle.participants,
        inherited=None if inherited == Inherited() else inherited,
    )


def _load_rules_that_hold(scope: AgentScope, circle: str) -> list[Rule]:
    """A participant's wish holds only where that person is present. The owner's view shows them all."""
    rules = load_rules(scope.transaction.rows(circle))
    return [rule for rule in rules if not scope.audience or rule.participant in (None, *scope.audience)]


def combine_circles(
    scope: AgentScope, documents: Sequence[Document], for_rules_only: Sequence[Circle] = ()
) -> Document:
    """One document, with all visible pins, the owner's orders, and the rules of some further circles."""
    rows = scope.transaction.rows(OWNERS_CIRCLE)
    document = merge(documents) if documents else _without_messages(scope)
    owners = [OWNERS_CIRCLE] if scope.transaction.stream.allows("read", "owner") else []
    has_the_owners = any(not source.participants for one in documents for source in one.sources)
    keys = [*([] if has_the_owners else owners), *(circle.key for circle in for_rules_only)]
    rules = [
        one.model_copy(update={"message": None}) for key in keys for one in _load_rules_that_hold(scope, key)
    ]
    changes = {
        "pins": tuple(load_pins(rows, {*owners, *(circle.key for circle in scope.circles)})),
        "rules": tuple({rule_key(rule): rule for rule in (*rules, *document.rules)}.values()),
        "drops": tuple(load_values(rows, "drop")),
    }
    return document.model_copy(update=changes)


def _without_messages(scope: AgentScope) -> Document:
    """For blocks and orders alone. A document needs a message, so it gets an empty system prompt."""
    agent = scope.transaction.stream
    about = {
        "name": inline(agent.name)[:_LONGEST_NAME],
        "format": "store",
        "lineage": agent.lineage(),
        "model": "",
    }
    return assemble({0: Message(role="system")}, [empty_node("e1", range(1))], (), (), (), (), (), **about)
