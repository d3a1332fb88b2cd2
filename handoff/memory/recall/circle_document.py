"""A stored agent's circles as documents. An export holds all their messages, and a resume only some."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy import select

from handoff.document import Brief, Document, Entry, Inherited, Node, Rule, brief_of_version_1
from handoff.memory.db.schema import events
from handoff.memory.log import ledger, rules_and_pins
from handoff.memory.log.audience import Circle, View
from handoff.memory.log.events import decode, intact
from handoff.memory.log.rules_and_pins import OWNERS_CIRCLE
from handoff.messages import Message
from handoff.summary.assemble import assemble
from handoff.summary.layers import make_node
from handoff.summary.merge import merge
from handoff.summary.rules import rule_key
from handoff.summary.writer import Summary
from handoff.wrapper import inline

Placed = TypeVar("Placed", Entry, Rule)


def empty_node(name: str, span: range) -> Node:
    return make_node(name, span, Summary("", "verbatim"), ())


def _placed(item: Placed, places: Mapping[int, int]) -> Placed:
    """With the document's number for its message."""
    return item if item.message is None else item.model_copy(update={"message": places.get(item.message, 0)})


@dataclass
class CircleFacts:
    """What the store keeps of one circle, besides its messages and its tree."""

    view: View
    circle: Circle
    parts: int = 1  # How many circles share the bound on requests.

    @cached_property
    def entries(self) -> list[ledger.Timed]:
        transaction = self.view.transaction
        return ledger.load_entries(
            transaction.connection, transaction.id, self.circle.key, transaction.zone, self.parts
        )

    @cached_property
    def _brief_event(self) -> dict[str, Any]:
        query = select(events.c.data).where(events.c.id == self.circle.brief)
        return (
            decode(self.view.transaction.connection.execute(query).scalar_one()) if self.circle.brief else {}
        )

    @property
    def briefs(self) -> list[Brief]:
        data = self._brief_event
        with intact():
            if "text" in data:
                return [brief_of_version_1(data["text"], data.get("dropped", ()))]
            return [Brief.model_validate(one) for one in data.get("briefs", ())]

    @property
    def briefs_end(self) -> int:
        """The position up to which the briefs know the circle's messages."""
        return int(self._brief_event.get("end", self.circle.summarized))

    def as_document(
        self,
        messages: Mapping[int, Message],
        nodes: Sequence[Node],
        places: Mapping[int, int],
        briefs_end: int,
    ) -> Document:
        """``places`` gives the document's number for each of the store's."""
        transaction, circle = self.view.transaction, self.circle
        own = (transaction.connection, transaction.id)
        seeds = rules_and_pins.load(*own, [circle.key], "heritage")
        inherited = Inherited(
            pins=tuple(rules_and_pins.load(*own, [circle.key], "pin")),
            ledger=tuple(Entry.model_validate(entry) for seed in seeds for entry in seed["ledger"]),
            rules=tuple(rule for rule in self._rules if rule.message is None),
        )
        agent = transaction.stream.name
        return assemble(
            messages,
            nodes,
            briefs := self.briefs,
            [*inherited.ledger, *(_placed(entry, places) for _, entry in self.entries)],
            [_placed(rule, places) for rule in self._rules],
            inherited.pins,
            name=inline(f"{agent} with {', '.join(circle.participants)}" if circle.participants else agent)[
                :60
            ],
            format="store",
            lineage=transaction.stream.lineage(circle.participants),
            ancestors=tuple(dict.fromkeys(name for seed in seeds for name in seed["lineage"])),
            briefs_end=briefs_end if briefs and briefs_end <= max(messages, default=-1) else None,
            model=self._brief_event.get("model", ""),
            participants=circle.participants,
            inherited=None if inherited == Inherited() else inherited,
        )

    @cached_property
    def _rules(self) -> list[Rule]:
        return _rules_that_hold(self.view, self.circle.key)


def _rules_that_hold(view: View, circle: str) -> list[Rule]:
    """A participant's wish holds only where that person is present. The owner's view shows them all."""
    rules = rules_and_pins.load_rules(view.transaction.connection, view.transaction.id, circle)
    return [rule for rule in rules if not view.audience or rule.participant in (None, *view.audience)]


def combine(view: View, documents: Sequence[Document], further_circles: Sequence[Circle] = ()) -> Document:
    """One document, with all visible pins, the owner's orders, and the rules of ``further_circles``."""
    transaction, stream = view.transaction, view.transaction.stream
    document = merge(documents) if documents else _without_messages(view)
    owners = [OWNERS_CIRCLE] if stream.allows("read", "owner") else []
    own = (transaction.connection, transaction.id)
    pins = rules_and_pins.load(*own, {*owners, *(circle.key for circle in view.circles)}, "pin")
    others = dict.fromkeys([*owners, *(circle.key for circle in further_circles)])
    if any(not source.participants for one in documents for source in one.sources):
        others.pop(OWNERS_CIRCLE, None)
    further = [
        rule.model_copy(update={"message": None}) for key in others for rule in _rules_that_hold(view, key)
    ]
    changes = {
        "pins": tuple(dict.fromkeys(pins)),
        "rules": tuple({rule_key(rule): rule for rule in (*further, *document.rules)}.values()),
        "drops": tuple(rules_and_pins.load(*own, [OWNERS_CIRCLE], "drop")),
    }
    return document.model_copy(update=changes)


def _without_messages(view: View) -> Document:
    """For blocks and orders alone. A document needs a message, so it gets an empty system prompt."""
    stream = view.transaction.stream
    about = {"name": inline(stream.name)[:60], "format": "store", "lineage": stream.lineage(), "model": ""}
    return assemble({0: Message(role="system")}, [empty_node("e1", range(1))], (), (), (), (), (), **about)
