"""Erasing from one agent. This alone deletes events; replay then makes the views without them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, delete, select

from handoff.memory import names
from handoff.memory.consolidate import reply_cache
from handoff.memory.db.schema import circles, events, messages, nodes
from handoff.memory.forget import quotes
from handoff.memory.forget.selection import Selection
from handoff.memory.ingest.conversation import retract_summaries
from handoff.memory.ingest.tombstones import Tombstones, mark_message
from handoff.memory.log import keyed, views
from handoff.memory.log.events import Event, as_message
from handoff.memory.log.stream import Transaction
from handoff.memory.log.vectors import remove_vectors
from handoff.messages import Message
from handoff.text import normal


@dataclass(frozen=True)
class AgentLoss:
    """What one agent lost, and what it still has that may bear on the person."""

    messages: list[Message]
    summaries: int
    blocks: int
    whiteboard_items: int
    denied_teams: list[str]  # Whose whiteboards the policy keeps from being erased.
    mentions: int  # Records of others that name the person.
    unattributed: int  # Messages in their groups with no participant as speaker.


def _notice_of(seed: Event) -> tuple[str, str]:
    """The conversation and the topic of the message that holds a seed's text."""
    return names.notice_conversation(seed.data["key"]), seed.topic


class Erasure:
    """It finds the events, and ``carry_out`` erases them. ``conversations`` are the selected names."""

    def __init__(
        self, transaction: Transaction, selection: Selection, conversations: Collection[str]
    ) -> None:
        self._transaction, self._selection, self._conversations = transaction, selection, conversations
        self._tombstones = Tombstones.load(transaction)
        self._ids: set[int] = set()  # Of the events to delete.
        self._keys: dict[str, set[object]] = defaultdict(set)  # By kind. A block counts once.

        seeds = self._select_seeds()
        self._notices = set(map(_notice_of, seeds))
        said = filter(self._is_selected_message, transaction.events("message"))
        self._messages = {event.data["number"]: event for event in said}
        self._words = quotes.ErasedOnlyWords(transaction, self._messages)
        self._condemn([*seeds, *self._messages.values()])
        self._condemn(filter(self._goes_along, transaction.events()))

    @property
    def is_empty(self) -> bool:
        return not self._ids

    def carry_out(self) -> AgentLoss:
        transaction, selection = self._transaction, self._selection
        if not selection.is_everything:
            self._cut_summaries()
        digests = sorted(set(self._make_tombstones()))
        board = quotes.erase_from_whiteboards(transaction, selection, self._words)
        quotes.erase_drops(transaction, self._words)
        remove_vectors(transaction.connection, transaction.id, [one.id for one in self._messages.values()])
        one_event = delete(events).where(events.c.id == bindparam("which"))
        transaction.connection.execute(one_event, [{"which": id} for id in sorted(self._ids)])
        quotes.erase_learned_facts(transaction, self._messages)
        reply_cache.clear(transaction)
        transaction.void_work_under_way()
        views.replay(transaction.connection, transaction.id)
        whom = "the agent" if selection.is_everything else "a person" if selection.person else "some messages"
        data = {"whom": whom, "digests": digests, "covers_summaries": True}
        transaction.record("", "forgotten", data, is_allowed=True)
        said = [as_message(event.data) for event in self._messages.values()]
        summaries, blocks = len(self._keys["summary"] | self._keys["brief"]), len(self._keys["block"])
        return AgentLoss(said, summaries, blocks, *board, *self._count_what_stays())

    def _condemn(self, found: Iterable[Event]) -> None:
        for event in found:
            self._transaction.stream.access.require("forget", event.topic)
            self._ids.add(event.id)
            self._keys[event.kind].add(event.data.get("key", event.id))

    def _is_in_range(self, conversation: str | None, at: float) -> bool:
        is_named = self._selection.conversation is None or conversation in self._conversations
        return is_named and self._selection.is_early_enough(at, self._transaction.zone)

    def _select_seeds(self) -> list[Event]:
        """A group's summary that was imported as a seed cannot be split, so it goes with any of them."""
        person, found = self._selection.person, []
        seeds = list(self._transaction.events("heritage"))
        # Handoff 0.1 kept the time when a seed was said only in its notice.
        messages = self._transaction.events("message") if seeds and self._selection.before else ()
        starts = {(one.data["conversation"], one.topic): one.data["at"] for one in messages}
        for seed, data in ((seed, seed.data) for seed in seeds):
            is_theirs = person is None or data["participants"] == [person]
            is_theirs |= person in data["participants"] and data.get("is_summary", False)
            said_at = data.get("at") or starts.get(_notice_of(seed), seed.time.timestamp())
            if is_theirs and self._is_in_range(data.get("conversation"), said_at):
                found.append(seed)
        return found

    def _is_selected_message(self, event: Event) -> bool:
        """All of a one-to-one talk is a person's, and in a group what they said."""
        person, data = self._selection.person, event.data
        if (data["conversation"], event.topic) in self._notices:
            return True
        if not self._is_in_range(data["conversation"], data["at"]):
            return False
        if person is None or data["participants"]:
            return person in (None, data.get("person")) or data["participants"] == [person]
        # With no participants named, a speaker's name is all there is to go by.
        is_speaker = (data["message"].get("speaker") or "").casefold() == person.casefold()
        return is_speaker or self._tombstones.was_with(data["conversation"], person)

    def _goes_along(self, event: Event) -> bool:
        """Whether an event other than a message or a summary is to be erased."""
        selection, data = self._selection, event.data
        if event.kind == "forgotten" or selection.is_everything:
            return event.kind != "forgotten"
        if event.kind == "revision":
            return data["number"] in self._messages
        if (person := selection.person) and selection.is_all_of_a_person:
            own_topics = (names.circle_topic((person,)), keyed.topic("block", person))
            if event.topic in map(self._transaction.stream.topic, own_topics):
                return True
            if event.kind == "short-term" and person in data["participants"]:
                return True
        if event.kind != "short-term":
            return False
        is_old = selection.person is None and self._is_in_range(None, event.time.timestamp())
        return is_old or (bool(self._messages) and self._words.count_in(data["text"]) > 0)

    def _cut_summaries(self) -> None:
        """Each circle's tree is taken back from its first episode with an erased message."""
        transaction, connection = self._transaction, self._transaction.connection
        rules = quotes.erase_pointed_out_rules(transaction, self._messages)
        cuts: dict[names.People, int] = {}
        staying = set()  # The circles that keep a message.
        query = select(messages.c.number, messages.c.circle, messages.c.position)
        for row in connection.execute(query.where(transaction.own(messages))):
            if (event := self._messages.get(row.number)) is None:
                staying.add(row.circle)
            elif row.position is not None:
                participants = tuple(event.data["participants"])
                cuts[participants] = min(cuts.get(participants, row.position), row.position)
        for participants, position in cuts.items():
            retract_summaries(transaction, participants, position, rules=rules[participants])

        live = {*connection.scalars(select(nodes.c.event).where(transaction.own(nodes)))}
        live.update(connection.scalars(select(circles.c.brief).where(transaction.own(circles))))
        touched = {event.topic for event in self._messages.values()}
        for event in transaction.events("summary", "brief", "retraction"):
            if event.kind == "retraction":
                is_needed = names.digest(*event.data["participants"]) in staying
            else:
                is_needed = event.id in live  # The earlier forms of a summary go too.
            if event.topic in touched and not is_needed:
                self._condemn([event])

    def _make_tombstones(self) -> Iterator[str]:
        """A tombstone hashes a message with all before it, so whole conversations are loaded."""
        transaction = self._transaction
        touched = {one.data["conversation"] for one in self._messages.values()}
        conversations: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
        for event in transaction.events("message", "revision"):
            if event.data["conversation"] in touched:
                conversations[event.data["conversation"]][event.data["number"]] = event.data
        # The record of reading a file goes with the last of its messages.
        emptied = {name for name, found in conversations.items() if found.keys() <= self._messages.keys()}
        self._condemn(one for one in transaction.events("ingested") if one.data["conversation"] in emptied)
        for name, found in conversations.items():
            said = [Message.model_validate(data["message"]) for data in found.values()]
            erased = {at: data for at, data in enumerate(found.values()) if data["number"] in self._messages}
            people = tuple({one for data in found.values() for one in data["participants"]})
            readers = {at: data.get("reader") for at, data in erased.items()}
            yield from self._tombstones.digests_for_erasure(name, said, readers, people)
            exported = (as_message(data, transaction.zone) for data in erased.values())
            yield from (names.digest("exported", mark_message(message)) for message in exported)
        for seed in transaction.events("heritage"):
            if seed.id in self._ids:
                yield seed.data["key"]
            if seed.data["lineage"] and (seed.id in self._ids or seed.data.get("conversation") in touched):
                yield names.digest("lineage", seed.data["lineage"][0])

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
