"""Telling which turns a teammate has stored already, in whatever order the members run.

Every member hears every turn. So when a member hears some words for the nth time, they are new only if
the team has stored them fewer than n times.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from weakref import WeakValueDictionary

from autogen_core import MessageHandlerContext

from handoff.api.compaction.labels import content_of
from handoff.messages import Message


class TeamTurns:
    """The turns of one team in one stored agent. Hold ``lock`` from choosing turns until they are noted."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._stored: Counter[int] = Counter()
        self._heard: defaultdict[str, Counter[int]] = defaultdict(Counter)

    def choose_new(self, member: str, heard: Sequence[Message]) -> list[Message]:
        new, times = [], Counter[int]()
        for message in heard:
            times[key := _hash_turn(message)] += 1
            if self._heard[member][key] + times[key] > self._stored[key]:
                new.append(message)
        return new

    def note_stored(self, member: str, heard: Sequence[Message], new: Sequence[Message]) -> None:
        self._heard[member].update(map(_hash_turn, heard))
        self._stored.update(map(_hash_turn, new))

    def start_afresh(self) -> None:
        """A reset drops the turns that a member has yet to hear, so the counts no longer hold."""
        self._stored, self._heard = Counter(), defaultdict(Counter)


_teams: WeakValueDictionary[Hashable, TeamTurns] = WeakValueDictionary()  # Their members keep them alive.
_joining = threading.Lock()


def join_team(stored_agent: Hashable) -> TeamTurns:
    """Those of the team whose member is running now. An agent that runs alone gets its own."""
    with suppress(RuntimeError), _joining:
        member = MessageHandlerContext.agent_id()
        if member.type.endswith(f"_{member.key}"):  # A team gives its own id as each member's key.
            return _teams.setdefault((member.key, stored_agent), TeamTurns())
    return TeamTurns()


def _hash_turn(message: Message) -> int:
    return hash((message.role, message.speaker, content_of(message)))
