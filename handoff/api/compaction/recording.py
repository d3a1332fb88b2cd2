"""Storing what is new in a message list, each message once.

The list itself says where it stands in the store. Its memory seed has the key ``memory/ID/OFFSET``: the
stored conversation, and how many of that conversation's messages came before the list's first. So nothing
is lost or doubled by a restart. These calls block, and belong in a thread.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from sqlalchemy import func, select

from handoff import wrapper
from handoff.api.agent import Agent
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


@dataclass(frozen=True)
class Spoken:
    """A list's finished messages, and the seeds that other agents put in it."""

    messages: list[Message]
    seeds: list[Message]


def read_spoken(messages: Sequence[Any], shapes: Sequence[lists.Shape], participants: People) -> Spoken:
    settled = lists.settled_length(shapes)
    spoken = Spoken([], [])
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
        self._name = f"run {names.digest(id, *participants)}"  # No key can name another person's.
        here = schema.messages.c.conversation == names.digest(self._name)
        newest_first = [schema.messages.c.number.desc()]
        with agent._stream.read(names.circle_topic(participants)) as transaction:
            count = select(func.count()).where(transaction.own(schema.messages), here)
            self.length: int = transaction.connection.execute(count).scalar_one()
            latest = load_messages(transaction, here, order=newest_first, limit=_COMPARED)
        self._latest = [_gist(one.message) for one in reversed(latest)]

    def count_stored(self, said: Sequence[Message], offset: int | None) -> int:
        """How many of the first messages in ``said`` are already here."""
        expected = -1 if offset is None else self.length - offset
        if expected == 0 or not self._latest:
            return 0
        if 0 < expected <= len(said) and same_but_for_masks(_gist(said[expected - 1]), self._latest[-1]):
            return expected
        # The caller has trimmed, edited or rewound the list.
        gists = [_gist(message) for message in said]
        for end in range(len(self._latest), 0, -1):
            runs = [_common_ending(gists[:at], self._latest[:end]) for at in range(len(gists) + 1)]
            if max(runs):
                return runs.index(max(runs))
        return 0

    def append(self, said: Sequence[Message], seeds: Sequence[Message]) -> None:
        """The store takes in each seed once, however often it is given."""
        self._agent.append([*seeds, *said], conversation=self._name, participants=self.participants)
        self.length += len(said)


def _gist(message: Message) -> str:
    """Leaves out the speaker and the time, which the store rewrites."""
    calls = (f"{call.name} {call.arguments_text} {call.result}" for call in message.tool_calls)
    return "\n".join([message.role, message.text, *calls])


def _common_ending(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pairs = zip(reversed(ours), reversed(theirs), strict=False)
    return len(list(takewhile(lambda pair: same_but_for_masks(*pair), pairs)))
