"""Storing what is new in a message list, each message once.

The list itself says where it stands in the store. Its memory seed has the key ``memory/ID/OFFSET``: the
stored conversation, and how many of that conversation's messages came before the list's first, forgotten
ones too. So nothing is lost or doubled by a restart. These calls block, and belong in a thread.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any

from sqlalchemy import func, select

from handoff import wrapper
from handoff.api.agent import Agent
from handoff.api.compaction.labels import StoreNumbers, content_of
from handoff.api.exporting import read
from handoff.formats.content import joined
from handoff.frameworks import lists
from handoff.frameworks.seed_keys import is_own_key
from handoff.memory import names
from handoff.memory.db import schema
from handoff.memory.ingest.tombstones import count_erased, ended_with, was_held
from handoff.memory.log.stored import load_messages
from handoff.memory.names import People
from handoff.messages import TASK, Message
from handoff.summary.redact import redact_history, same_but_for_masks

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
        others = [seed for seed in seeds if not is_own_key(seed.key)]
        if participants and message.role == "user" and message.speaker != "handoff":
            # A participant may have typed these, so they are only that person's words.
            rest, others = joined([*(wrapper.escape(seed.text) for seed in others), rest]), []
        for seed in others:
            spoken.seeds.append(Message(role="system", text=wrapper.without_task(seed.text)))
            if seed.task:
                spoken.messages.append(Message(role="user", speaker=TASK, text=seed.task))
        if not message.is_system_prompt and (rest or not seeds):
            spoken.messages.append(message.model_copy(update={"text": rest}) if seeds else message)
    if spoken.messages:  # A seed that is put before it strips it.
        spoken.messages[0] = spoken.messages[0].model_copy(update={"text": spoken.messages[0].text.strip()})
    return spoken


class StoredConversation:
    def __init__(self, agent: Agent, participants: People, id: str) -> None:
        self._agent, self.participants, self.id = agent, participants, id
        # With the participants hashed in, a seed's key cannot select another person's conversation.
        self.name = f"run {names.digest(id, *participants)}"
        here = schema.messages.c.conversation == names.digest(self.name)
        with agent._stream.read(names.circle_topic(participants)) as transaction:
            count = select(func.count()).where(transaction.own(schema.messages), here)
            kept: int = transaction.connection.execute(count).scalar_one()
            latest = load_messages(transaction, here, order=_LAST_STORED_FIRST, limit=_COMPARED)
            self._erased = count_erased(transaction, self.name)
        self.length = kept + self._erased
        self._latest = [_comparable_text(one.message) for one in reversed(latest)]

    def count_known(self, said: Sequence[Message], offset: int | None) -> int:
        """How many of the first messages are stored or were forgotten. ``offset`` is from the list's seed."""
        expected = self.length - (offset or 0)
        if expected == 0:
            return 0
        if 0 < expected <= len(said) and self._ends_here(said[:expected], has_seed=offset is not None):
            return expected
        # The caller has trimmed, edited or rewound the list.
        old = self._count_before_forgetting(said)
        if offset is None and not old:
            return self._count_surely_stored(said)
        return old + next((count for count, _ in self._matches(said[old:])), 0)

    def _ends_here(self, said: Sequence[Message], has_seed: bool) -> bool:
        """Whether the last of these is the last message that this conversation was given."""
        # A compaction keeps the open request, but may shorten it and take out the calls that followed it.
        if has_seed and len(said) == 1 and said[0].role == "user":
            has_calls = bool(self._latest) and not self._latest[-1].startswith("user\n")
            if has_calls or "[…]" in said[0].text:
                return True
        compared = (said[1:] or said) if has_seed else said
        run = 1 if has_seed and self._erased else max(min(_SURE_RUN, len(self._latest)), 1)
        last = [_comparable_text(message) for message in compared[-run:]]
        if _common_ending(last, self._latest) == len(last):
            return True
        if not self._erased or not (has_seed or self._count_before_forgetting(said) == len(said)):
            return False
        masked = redact_history(said)[0][-1]
        with self._agent._stream.read(names.circle_topic(self.participants)) as transaction:
            return ended_with(transaction, self.name, self.length, said[-1], masked)

    def _count_before_forgetting(self, said: Sequence[Message]) -> int:
        """How many of the first messages in ``said`` were here when something of it was forgotten."""
        if not self._erased:
            return 0
        with self._agent._stream.read(names.circle_topic(self.participants)) as transaction:
            was_here = partial(was_held, transaction, self.name)
            for at, message in enumerate(said):
                if was_here(message):
                    continue
                masked = redact_history(said[: at + 1])[0][-1]
                # The first may have been joined to the next, and any may be redacted otherwise than it was.
                start = masked.model_copy(update={"text": masked.text.partition("\n\n")[0]})
                forms = [masked, start] if at == 0 else [masked]
                following = said[at + 1 : at + 2] if at == 0 or masked != message else []
                if not was_here(*forms, *following):
                    return at
            return len(said)

    def _count_surely_stored(self, said: Sequence[Message]) -> int:
        """For a list with no seed, which may be another conversation that opened with the same words.

        One matching message, such as "Done.", may then be chance, so several in a row are needed.
        """
        for count, run in self._matches(said):
            before = _comparable_text(said[count - run - 1]) if run < count else None
            if before is None or run >= _SURE_RUN or before in self._latest:
                return count
        return 0

    def _matches(self, said: Sequence[Message]) -> Iterator[tuple[int, int]]:
        """For each stored message, the newest first: where ``said`` has it, and how many match up to it."""
        gists = [_comparable_text(message) for message in said]
        # A compaction joins the messages of the open request, so the first may end with a stored one.
        first = gists[0] if gists else ""
        for stored in (one for one in self._latest if one.startswith("user\n")):
            if first.endswith("\n" + stored.removeprefix("user")):
                gists[0] = stored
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
    return f"{message.role}\n{content_of(message).strip()}"


def _common_ending(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pairs = zip(reversed(ours), reversed(theirs), strict=False)
    return len(list(takewhile(lambda pair: same_but_for_masks(*pair), pairs)))
