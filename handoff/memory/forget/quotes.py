"""Erasing what quotes forgotten messages without being made from them: facts, drops and the whiteboard."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from sqlalchemy import Connection, delete, update

from handoff import tokens
from handoff.memory.db.schema import events
from handoff.memory.forget.selection import Selection
from handoff.memory.learn import facts
from handoff.memory.log import views
from handoff.memory.log.events import Event, encode
from handoff.memory.log.stream import Transaction
from handoff.seed.drops import holds_any
from handoff.text import normal

_SHORTEST = 4  # Characters of a telling word.


@dataclass
class TellingWords:
    """The unusual words that only the erased messages held. A note with one of them came from there."""

    erased: Callable[[], Iterable[str]]
    kept: Callable[[], Iterable[str]]

    @cached_property
    def _words(self) -> set[str]:
        found = {word for text in self.erased() for word in normal(text).split() if len(word) >= _SHORTEST}
        for text in self.kept():
            found.difference_update(normal(text).split())
        return found

    def count_in(self, text: str) -> int:
        return sum(tokens.unusualness(word) == 1 for word in self._words.intersection(normal(text).split()))


def rewrite(connection: Connection, event: Event, **changes: Any) -> None:
    connection.execute(
        update(events).where(events.c.id == event.id).values(data=encode(event.data | changes))
    )


def erase_learned_facts(transaction: Transaction, numbers: Collection[int]) -> None:
    """From every version of every block, take the lines that cite these messages."""
    for event in transaction.events("block"):
        lines = event.data["text"].split("\n")
        kept = [line for line in lines if (fact := facts.parse(line)) is None or fact.message not in numbers]
        if kept != lines:
            transaction.stream.access.require("forget", event.topic)
            rewrite(transaction.connection, event, text="\n".join(kept), offered="")


def erase_drops(transaction: Transaction, words: TellingWords) -> None:
    """A text that the owner dropped goes if only erased messages held it, as it is often the private part."""
    pins = [pin for event in transaction.events("amendment", "heritage") for pin in event.data["pins"]]
    for event in list(transaction.events("amendment")):
        kept = [
            drop
            for drop in event.data["drops"]
            if not any(holds_any(text, [drop]) for text in words.erased())
            or any(holds_any(text, [drop]) for text in chain(pins, words.kept()))
        ]
        if kept != event.data["drops"]:
            rewrite(transaction.connection, event, drops=kept)


def erase_from_whiteboard(team: Transaction, agent: str, selection: Selection, words: TellingWords) -> int:
    """Remove the items that may hold what is forgotten, in all their versions, and count them."""

    def holds_it(text: str, author: str | None) -> bool:
        if selection.is_everything and author == agent:
            return True
        names_them = selection.is_all_of_a_person and normal(selection.person or "") in normal(text)
        # Another member may have used one such word by chance.
        return names_them or words.count_in(text) >= (1 if author == agent else 2)

    versions = list(team.events("whiteboard"))
    gone = {one.topic for one in versions if holds_it(one.data["text"], one.data["by"])}
    results = [one for one in versions if one.data["result"] and one.topic not in gone]
    results = [one for one in results if holds_it(one.data["result"], one.data["claimed_by"])]
    for event in results:  # The task is another's, and stays done.
        rewrite(team.connection, event, result="")
    for topic in gone:
        team.connection.execute(delete(events).where(team.own(events), events.c.topic == topic))
    if gone:
        views.replay(team.connection, team.id)
    return len(gone | {one.topic for one in results})
