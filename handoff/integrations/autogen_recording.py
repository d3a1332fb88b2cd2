"""Storing an AutoGen agent's messages, each once. These calls block, so they belong in a thread."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import uuid4

from handoff.api.agent import Agent
from handoff.formats.autogen_messages import is_person, read_messages
from handoff.formats.builder import Builder
from handoff.formats.data import Record, string
from handoff.integrations.autogen_teams import TeamTurns
from handoff.memory import names
from handoff.memory.db import schema
from handoff.memory.ingest.preparing import separate_seeds
from handoff.memory.log.stored import NEWEST_FIRST, load_messages
from handoff.memory.names import People
from handoff.messages import Message

_TOOL_TURNS = 50  # How many may lie among the stored messages that are compared.


@dataclass
class Recording:
    """One conversation in the store."""

    participants: People
    team: TeamTurns
    name: str = field(default_factory=lambda: f"autogen {uuid4().hex}")
    opener: str | None = None

    def store(self, agent: Agent, records: Sequence[Record]) -> None:
        said = self._read(records)
        with self.team.lock:
            self._append(agent, said)
            self.team.note_stored(self.name, said, said)

    def store_heard(self, agent: Agent, records: Sequence[Record], is_restored: bool) -> None:
        """Store what the agent is about to answer, less what the store already has.

        It is there if a teammate records under the same name, or if a failed turn was saved and restored.
        """
        heard = self._read(records)
        with self.team.lock:
            new = self.team.choose_new(self.name, heard)
            # A person's newest words are new, even when a run beside this one has just stored the same.
            is_fresh = bool(new) and new[-1].role == "user" and not is_restored
            doubtful = separate_seeds(new[:-1] if is_fresh else new, agent._stream.lineage_prefixes)[0]
            self._append(agent, new[self._overlap(agent, doubtful) :])
            self.team.note_stored(self.name, heard, new)

    def _append(self, agent: Agent, said: Sequence[Message]) -> None:
        agent.append(list(said), conversation=self.name, participants=self.participants)

    def _read(self, records: Sequence[Record]) -> tuple[Message, ...]:
        """Teammates' turns are user messages too. A person is told by name, or by opening the chat."""
        sources = [string(record, "source") for record in records if "source" in record]
        self.opener = self.opener or next(iter(sources), None)
        people = {self.opener, *self.participants}
        agents = {source for source in sources if source not in people and not is_person(source)}
        out = Builder()
        read_messages(list(records), out, agents | {""})  # With no members named, the reader would guess.
        return out.messages()

    def _overlap(self, agent: Agent, heard: Sequence[Message]) -> int:
        """How many of the first messages heard are the last ones stored."""
        if not heard:
            return 0
        here = schema.messages.c.circle == names.digest(*self.participants)
        with agent._stream.read(names.circle_topic(self.participants)) as transaction:
            latest = load_messages(transaction, here, order=NEWEST_FIRST, limit=len(heard) + _TOOL_TURNS)
        # Teammates do not hear each other's tool calls.
        stored = [_comparable_parts(one.message) for one in reversed(latest) if not one.message.tool_calls]
        wanted = [_comparable_parts(message) for message in heard]
        return next((count for count in range(len(wanted), 0, -1) if stored[-count:] == wanted[:count]), 0)


def _comparable_parts(message: Message) -> tuple[str, str | None, str, bool]:
    """Leaves out a person's name, which the store rewrites as their id."""
    speaker = message.speaker if message.role == "assistant" else None
    return message.role, speaker, message.text, bool(message.tool_calls)
