"""Storing what is new in a message list, each message once.

The list itself says where it stands in the store. Its memory seed has the key ``memory/ID/OFFSET``: the
stored conversation, and how many of that conversation's messages came before the list's first. So nothing
is lost or doubled by a restart. These calls block, and belong in a thread.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from sqlalchemy import func, select

from handoff import wrapper
from handoff.api.agent import Agent
from handoff.api.compaction.labels import StoreNumbers, content_of
from handoff.api.exporting import read
from handoff.formats.content import joined
from handoff.frameworks import lists
from handoff.frameworks.seed_keys import MEMORY_KEY, TRANSFER_KEY
from handoff.memory import names
from handoff.memory.db import schema
from handoff.memory.log.stored import load_messages
from handoff.memory.names import People
from handoff.messages import TASK, Message
from handoff.summary.redact import same_but_for_masks
from handoff.wrapper import Wrapped

_COMPARED = 30  # The latest stored messages.
_SURE_RUN = 4  # So many messages in a row do not match by chance.
_REQUEST_REACH = 500  # How far before a list's other messages its open request is looked for.
_LAST_STORED_FIRST = (schema.messages.c.number.desc(),)


@dataclass(frozen=True)
class SpokenMessages:
    """A list's finished messages, and the seeds that other agents put in it."""

    messages: list[Message]
    seeds: list[Message]


def read_spoken(
    messages: Sequence[Any], shapes: Sequence[lists.MessageShape], participants: People
) -> SpokenMessages:
    settled = lists.settled_length(shapes)
    spoken = SpokenMessages([], [])
    if not any(one.text or one.seeds or one.calls or one.may_end_turn for one in shapes[:settled]):
        return spoken  # A reader would refuse a history with no turns.
    for message in read(list(messages[:settled])).messages:
        seeds, rest = wrapper.unwrap_all(message.text) if message.role != "assistant" else ([], message.text)
        others = [seed for seed in seeds if _is_from_elsewhere(seed)]
        if participants and message.role == "user" and message.speaker != "handoff":
            # A participant may have typed these, so they are only that person's words.
            rest, others = joined([*(wrapper.escape(seed.text) for seed in others), rest]), []
        for seed in others:
            spoken.seeds.append(Message(role="system", text=wrapper.without_task(seed.text)))
            if seed.task:
                spoken.messages.append(Message(role="user", speaker=TASK, text=seed.task))
        if not message.is_system_prompt and (rest or not seeds):
            spoken.messages.append(message.model_copy(update={"text": rest}) if seeds else message)
    return spoken


def _is_from_elsewhere(seed: Wrapped) -> bool:
    return seed.key not in (wrapper.COMPACTION_KEY, TRANSFER_KEY) and not MEMORY_KEY.fullmatch(seed.key)


class StoredConversation:
    def __init__(self, agent: Agent, participants: People, id: str) -> None:
        self._agent, self.participants, self.id = agent, participants, id
        self.name = f"run {names.digest(id, *participants)}"  # So no key can open another person's.
        here = schema.messages.c.conversation == names.digest(self.name)
        with agent._stream.read(names.circle_topic(participants)) as transaction:
            count = select(func.count()).where(transaction.own(schema.messages), here)
            self.length: int = transaction.connection.execute(count).scalar_one()
            latest = load_messages(transaction, here, order=_LAST_STORED_FIRST, limit=_COMPARED)
        self._latest = [_comparable_text(one.message) for one in reversed(latest)]

    def count_stored(self, said: Sequence[Message], offset: int) -> int:
        """How many of the first messages in ``said`` are already here."""
        expected = self.length - offset
        if expected == 0 or not self._latest:
            return 0
        if 0 < expected <= len(said) and same_but_for_masks(
            _comparable_text(said[expected - 1]), self._latest[-1]
        ):
            return expected
        # The caller has trimmed, edited or rewound the list.
        return next((count for count, _ in self._matches(said)), 0)

    def count_surely_stored(self, said: Sequence[Message]) -> int:
        """For a list with no seed, which may be another conversation that opened with the same words.

        A "Done." that both have is then no proof that what came before it is here.
        """
        if self.length <= len(said) and self._ends_as(said[: self.length]):
            return self.length
        for count, run in self._matches(said):
            before = _comparable_text(said[count - run - 1]) if run < count else None
            if before is None or run >= _SURE_RUN or before in self._latest:
                return count
        return 0

    def _ends_as(self, said: Sequence[Message]) -> bool:
        last = [_comparable_text(message) for message in said[-_SURE_RUN:]]
        return _common_ending(last, self._latest) == len(last)

    def _matches(self, said: Sequence[Message]) -> Iterator[tuple[int, int]]:
        """For each stored message, the newest first: where ``said`` has it, and how many match up to it."""
        gists = [_comparable_text(message) for message in said]
        for end in range(len(self._latest), 0, -1):
            runs = [_common_ending(gists[:at], self._latest[:end]) for at in range(len(gists) + 1)]
            if longest := max(runs):
                yield runs.index(longest), longest

    def append(self, said: Sequence[Message], seeds: Sequence[Message]) -> None:
        """The store takes in each seed once, however often it is given."""
        self._agent.append([*seeds, *said], conversation=self.name, participants=self.participants)
        self.length += len(said)


def load_numbers(agent: Agent, participants: People, conversation: str, turns: int) -> StoreNumbers:
    """Those of a conversation's last ``turns`` messages, and of earlier ones that a list may hold."""
    here = schema.messages.c.conversation == names.digest(conversation)
    with agent._stream.read(names.circle_topic(participants)) as transaction:
        latest = load_messages(transaction, here, order=_LAST_STORED_FIRST, limit=turns + _REQUEST_REACH)
    return StoreNumbers({content_of(one.message): one.number for one in reversed(latest)})


def _comparable_text(message: Message) -> str:
    return f"{message.role}\n{content_of(message)}"


def _common_ending(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pairs = zip(reversed(ours), reversed(theirs), strict=False)
    return len(list(takewhile(lambda pair: same_but_for_masks(*pair), pairs)))
