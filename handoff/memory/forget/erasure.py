"""Erasing from one agent. This alone deletes events; replay then makes the views without them."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, select

from handoff.memory import names
from handoff.memory.consolidate import reply_cache
from handoff.memory.db.schema import circles, events, messages, nodes
from handoff.memory.forget.quotes import (
    TellingWords,
    erase_drops,
    erase_from_whiteboard,
    erase_learned_facts,
    rewrite,
)
from handoff.memory.forget.selection import Selection
from handoff.memory.ingest.conversation import episode_start
from handoff.memory.ingest.tombstones import Tombstones, hash_as_exported, was_with
from handoff.memory.log import notes, views, word_index
from handoff.memory.log.events import Event, as_message
from handoff.memory.log.stream import Stream, Transaction
from handoff.memory.log.vectors import remove_vectors
from handoff.messages import Message
from handoff.text import normal


@dataclass(frozen=True)
class Erased:
    """What one agent lost, and what it still has that may bear on the person."""

    messages: list[Message]
    summaries: int
    blocks: int
    whiteboard_items: int
    mentions: int  # Records of others that name the person.
    unattributed: int  # Messages in their groups with no participant as speaker.
    closed_teams: list[str]  # Whose whiteboards the policy keeps from being erased.


class Erasure:
    """Making one finds what to erase. ``conversations`` are the stored names that the selection means."""

    def __init__(
        self, transaction: Transaction, selection: Selection, conversations: Collection[str]
    ) -> None:
        self._transaction, self._selection, self._conversations = transaction, selection, conversations
        self._cutoff = selection.cutoff(transaction.zone)
        self._earlier = Tombstones.load(transaction)
        self._words = TellingWords(lambda: self._texts(erased=True), lambda: self._texts(erased=False))
        self._ids: set[int] = set()  # Of the events to delete.
        self._counts: dict[str, set[object]] = defaultdict(set)  # By kind, what those events were of.

        seeds = list(filter(self._is_its_seed, transaction.events("heritage")))
        self._notices = {f"seed {event.data['key']}" for event in seeds}
        said = filter(self._is_selected, transaction.events("message"))
        self._messages = {event.data["number"]: event for event in said}
        self._take([*seeds, *self._messages.values()])
        self._take(event for event in transaction.events() if self._goes_along(event))

    @property
    def is_empty(self) -> bool:
        return not self._ids

    def carry_out(self) -> Erased:
        transaction, selection = self._transaction, self._selection
        rules = self._pointed_out_rules_that_stay()
        retractions = {} if selection.is_everything else self._take_summaries()
        digests = sorted({*self._make_tombstones(), *map(str, self._counts["heritage"])})
        items, closed_teams = self._erase_from_whiteboards()
        erase_drops(transaction, self._words)
        remove_vectors(transaction.connection, transaction.id, [one.id for one in self._messages.values()])
        for batch in _batches(self._ids):
            transaction.connection.execute(delete(events).where(events.c.id.in_(batch)))
        erase_learned_facts(transaction, self._messages)
        reply_cache.clear(transaction)
        transaction.void_work_under_way()
        views.replay(transaction.connection, transaction.id)
        for participants, start in retractions.items():  # This marks the messages that stay as waiting.
            data = {"participants": participants, "start": start, "rules": rules[participants]}
            transaction.record(names.circle_topic(participants), "retraction", data, is_allowed=True)
        whom = "the agent" if selection.is_everything else "a person" if selection.person else "some messages"
        transaction.record("", "forgotten", {"whom": whom, "digests": digests}, is_allowed=True)
        said = [as_message(event.data) for event in self._messages.values()]
        summaries, blocks = len(self._counts["summary"] | self._counts["brief"]), len(self._counts["block"])
        return Erased(said, summaries, blocks, items, *self._count_what_stays(), closed_teams)

    def _take(self, found: Iterable[Event]) -> None:
        for event in found:
            self._transaction.stream.access.require("forget", event.topic)
            self._ids.add(event.id)
            self._counts[event.kind].add(event.data.get("key", event.id))

    def _is_in_range(self, conversation: str | None, at: float) -> bool:
        is_named = self._selection.conversation is None or conversation in self._conversations
        return is_named and (self._cutoff is None or at < self._cutoff)

    def _is_its_seed(self, event: Event) -> bool:
        person, data = self._selection.person, event.data
        is_theirs = person is None or data["participants"] == [person]
        return is_theirs and self._is_in_range(data.get("conversation"), event.time.timestamp())

    def _is_selected(self, event: Event) -> bool:
        data = event.data
        if data["conversation"] in self._notices:
            return self._selection.is_of_the_person(data, self._earlier)
        is_in_range = self._is_in_range(data["conversation"], data["at"])
        return is_in_range and self._selection.is_of_the_person(data, self._earlier)

    def _goes_along(self, event: Event) -> bool:
        """Whether an event other than a message or a summary is to be erased."""
        selection, data = self._selection, event.data
        if event.kind == "forgotten" or selection.is_everything:
            return event.kind != "forgotten"
        if event.kind == "revision":
            return data["number"] in self._messages
        if (person := selection.person) and selection.is_all_of_a_person:
            own_topics = (names.circle_topic((person,)), notes.topic("block", person))
            if event.topic in map(self._transaction.stream.topic, own_topics):
                return True
            if event.kind == "short-term" and person in data["participants"]:
                return True
        if event.kind == "short-term":
            is_old = selection == Selection(before=selection.before) and self._is_in_range(
                None, event.time.timestamp()
            )
            return is_old or (bool(self._messages) and self._words.count_in(data["text"]) > 0)
        return False

    def _texts(self, erased: bool) -> Iterator[str]:
        for event in self._transaction.events("message", "revision"):
            if (event.data["number"] in self._messages) == erased:
                yield word_index.as_text(as_message(event.data))

    def _pointed_out_rules_that_stay(self) -> dict[names.People, list[dict[str, Any]]]:
        """Each circle's. An earlier retraction gives up those whose messages go now."""
        found: dict[names.People, list[dict[str, Any]]] = defaultdict(list)
        for event in list(self._transaction.events("summary", "retraction")):
            rules = event.data.get("rules", [])
            staying = [rule for rule in rules if rule.get("message") not in self._messages]
            if event.kind == "summary":
                found[tuple(event.data["participants"])] += staying
            elif staying != rules:
                rewrite(self._transaction.connection, event, rules=staying)
        return found

    def _take_summaries(self) -> dict[names.People, int]:
        """A tree is cut at its first episode with an erased message. Returns where, if its circle stays."""
        transaction = self._transaction
        touched = Counter(tuple(event.data["participants"]) for event in self._messages.values())
        cuts: dict[names.People, int] = {}
        for batch in _batches(self._messages):
            query = select(messages.c.number, messages.c.position).where(transaction.own(messages))
            query = query.where(messages.c.number.in_(batch), messages.c.position.is_not(None))
            for row in transaction.connection.execute(query):
                participants = tuple(self._messages[row.number].data["participants"])
                cuts[participants] = min(cuts.get(participants, row.position), row.position)
        starts = {whose: episode_start(transaction, names.digest(*whose), at) for whose, at in cuts.items()}
        stored = transaction.connection.execute(select(circles).where(transaction.own(circles))).all()
        live = {*transaction.connection.scalars(select(nodes.c.event).where(transaction.own(nodes)))}
        live.update(circle.brief for circle in stored)

        def is_outdated(event: Event) -> bool:
            """The earlier forms of a summary go too."""
            whose = tuple(event.data["participants"])
            end = event.data["node"]["end"] if event.kind == "summary" else math.inf
            return whose in touched and (event.id not in live or end > starts.get(whose, math.inf))

        self._take(filter(is_outdated, transaction.events("summary", "brief")))
        sizes = {circle.circle: circle.messages for circle in stored}
        return {whose: at for whose, at in starts.items() if touched[whose] < sizes[names.digest(*whose)]}

    def _make_tombstones(self) -> Iterator[str]:
        """A message is known by its place in its conversation, so whole ones are read."""
        touched = {event.data["conversation"] for event in self._messages.values()}
        conversations: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
        for event in self._transaction.events("message", "revision"):
            if event.data["conversation"] in touched:
                conversations[event.data["conversation"]][event.data["number"]] = event.data
        emptied = {name for name, found in conversations.items() if found.keys() <= self._messages.keys()}
        self._take(one for one in self._transaction.events("ingested") if one.data["conversation"] in emptied)
        for name, found in conversations.items():
            key, said = names.digest(name), [Message.model_validate(one["message"]) for one in found.values()]
            erased = {at for at, number in enumerate(found) if number in self._messages}
            people = names.people(one for data in found.values() for one in data["participants"])
            yield from self._earlier.make_more(key, said, erased, people)
            yield from (
                hash_as_exported(as_message(data, self._transaction.zone))
                for number, data in found.items()
                if number in self._messages
            )
            if name in emptied and len(people) == 1:
                yield from (was_with(key), was_with(key, people[0]))

    def _erase_from_whiteboards(self) -> tuple[int, list[str]]:
        """Of every team that the agent was ever in."""
        agent, items, closed = self._transaction.stream, 0, []
        teams = {event.data["team"] for event in self._transaction.events("settings") if "team" in event.data}
        for team in (Stream(agent.access, "teams", name) for name in sorted(teams)):
            if team.allows("forget", "whiteboard"):
                board = team.locked_within(self._transaction.connection)
                items += erase_from_whiteboard(board, agent.name, self._selection, self._words)
            else:
                closed.append(team.name)
        return items, closed

    def _count_what_stays(self) -> tuple[int, int]:
        if (person := self._selection.person) is None:
            return 0, 0
        mentions = unattributed = 0
        for event in self._transaction.events("message", "block", "skill", "short-term", "heritage"):
            said = event.data.get("message") or event.data
            told = [said.get(part) for part in ("text", "tool_calls", "pins", "rules", "ledger")]
            mentions += normal(person) in normal(str(list(filter(None, told))))
            is_unknown = said.get("role") == "user" and "person" not in event.data
            unattributed += is_unknown and person in event.data["participants"]
        return mentions, unattributed


def _batches(values: Collection[int]) -> Iterator[list[int]]:
    listed = sorted(values)
    return (listed[start : start + 5000] for start in range(0, len(listed), 5000))
