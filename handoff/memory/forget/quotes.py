"""Erasing what quotes forgotten messages without summarizing them: facts, rules, drops and the whiteboard."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from sqlalchemy import delete, update

from handoff import tokens
from handoff.memory.db.schema import events
from handoff.memory.forget.selection import Selection
from handoff.memory.learn import facts
from handoff.memory.log import views, word_index
from handoff.memory.log.events import Event, as_message, encode
from handoff.memory.log.stream import Stream, Transaction
from handoff.memory.names import People
from handoff.seed.drops import holds_any
from handoff.text import normal

_SHORTEST = 4  # Characters of a telling word.


@dataclass
class ErasedOnlyWords:
    """The unusual words that only the erased messages held. A note with one of them came from there."""

    transaction: Transaction
    erased_numbers: Collection[int]

    def read_texts(self, erased: bool) -> Iterator[str]:
        for event in self.transaction.events("message", "revision"):
            if (event.data["number"] in self.erased_numbers) == erased:
                yield word_index.as_text(as_message(event.data))

    @cached_property
    def _words(self) -> set[str]:
        found = {word for text in self.read_texts(erased=True) for word in normal(text).split()}
        for text in self.read_texts(erased=False):
            found.difference_update(normal(text).split())
        return {word for word in found if len(word) >= _SHORTEST}

    def count_in(self, text: str) -> int:
        return sum(tokens.unusualness(word) == 1 for word in self._words.intersection(normal(text).split()))


def _rewrite_event(transaction: Transaction, event: Event, **changes: Any) -> None:
    own = update(events).where(events.c.id == event.id)
    transaction.connection.execute(own.values(data=encode(event.data | changes)))


def erase_learned_facts(transaction: Transaction, numbers: Collection[int]) -> None:
    """From every version of every block, take the lines that cite these messages."""
    for event in transaction.events("block"):
        lines = event.data["text"].split("\n")
        kept = [line for line in lines if (fact := facts.parse(line)) is None or fact.message not in numbers]
        if kept != lines:
            transaction.stream.access.require("forget", event.topic)
            _rewrite_event(transaction, event, text="\n".join(kept), offered="")


def erase_pointed_out_rules(transaction: Transaction, numbers: Collection[int]) -> dict[People, list[Any]]:
    """Retractions lose the rules of these messages. Returns each circle's other rules from its summaries."""
    staying: dict[People, list[Any]] = defaultdict(list)
    for event in transaction.events("summary", "retraction"):
        rules = event.data.get("rules", [])
        kept = [rule for rule in rules if rule.get("message") not in numbers]
        if event.kind == "summary":
            staying[tuple(event.data["participants"])] += kept
        elif kept != rules:
            _rewrite_event(transaction, event, rules=kept)
    return staying


def erase_drops(transaction: Transaction, words: ErasedOnlyWords) -> None:
    """A text that the owner dropped goes if only erased messages held it, as it is often the private part."""
    pins = [pin for event in transaction.events("amendment", "heritage") for pin in event.data["pins"]]
    for event in transaction.events("amendment"):
        kept = [
            drop
            for drop in event.data["drops"]
            if not any(holds_any(text, [drop]) for text in words.read_texts(erased=True))
            or any(holds_any(text, [drop]) for text in chain(pins, words.read_texts(erased=False)))
        ]
        if kept != event.data["drops"]:
            _rewrite_event(transaction, event, drops=kept)


def erase_from_whiteboards(
    transaction: Transaction, selection: Selection, words: ErasedOnlyWords
) -> tuple[int, list[str]]:
    """In every team that the agent was ever in. Returns how many items, and the teams that are denied."""
    agent, items, closed = transaction.stream, 0, []

    def may_hold_it(text: str, author: str | None) -> bool:
        if selection.is_everything and author == agent.name:
            return True
        names_them = selection.is_all_of_a_person and normal(selection.person or "") in normal(text)
        # Another member may have used one such word by chance.
        return names_them or words.count_in(text) >= (1 if author == agent.name else 2)

    teams = {event.data["team"] for event in transaction.events("settings") if "team" in event.data}
    for team in (Stream(agent.access, "teams", name) for name in sorted(teams)):
        if not team.allows("forget", "whiteboard"):
            closed.append(team.name)
            continue
        board = team.locked_within(transaction.connection)
        versions = list(board.events("whiteboard"))
        gone = {one.topic for one in versions if may_hold_it(one.data["text"], one.data["by"])}
        results = [one for one in versions if one.data["result"] and one.topic not in gone]
        results = [one for one in results if may_hold_it(one.data["result"], one.data["claimed_by"])]
        for event in results:  # The task is another's, and stays done.
            _rewrite_event(board, event, result="")
        for topic in gone:
            board.connection.execute(delete(events).where(board.own(events), events.c.topic == topic))
        if gone:
            views.replay(board.connection, board.id)
        items += len(gone | {one.topic for one in results})
    return items, closed
