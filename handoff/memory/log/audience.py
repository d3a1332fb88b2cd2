"""What an audience may see.

A circle is one exact set of participants, with all that the agent said and heard among them. Its
talks with Ann are one circle, those with Ann and Bob together another, and those with the owner
alone a third. Summaries never cross circles, so an audience can be shown just the circles that
every one of its members was in.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, true

from handoff.memory import names
from handoff.memory.log.rows import IN_CIRCLE, statement
from handoff.memory.log.stream import Access, Stream, Transaction
from handoff.memory.names import People

_CIRCLES = """
    SELECT participants, circle, stream, name, messages, summarized, brief, latest
    FROM handoff_circles JOIN handoff_streams ON id = stream
    WHERE {} ORDER BY latest DESC, stream, circle"""
_HAS_THE_AUDIENCE = """(stream, circle) IN (
    SELECT stream, circle FROM handoff_members WHERE {} AND person IN :people
    GROUP BY stream, circle HAVING count(*) = :size)"""


def participants_of(column: str) -> People:
    return tuple(column.split("\n")) if column else ()


class Circle(NamedTuple):
    """One set of participants, with its own messages and its own tree of summaries."""

    participants: People
    key: str
    stream: int
    agent: str
    messages: int
    summarized: int
    brief: int | None  # The event that holds its briefs.
    latest: float

    @property
    def topic(self) -> str:
        return names.circle_topic(self.participants)


@dataclass(frozen=True)
class StoreScope:
    """Every agent's memory, as far as the audience and the policy allow. No audience means the owner."""

    access: Access
    connection: Connection
    audience: People = ()

    @property
    def sees_all(self) -> bool:
        return not self.audience and self.access.policy is None

    def load_circles(self, where: str = "true", **values: object) -> list[Circle]:
        """The visible ones that meet a condition on ``stream`` and ``circle``, the latest first."""
        query = statement(_CIRCLES.format(_HAS_THE_AUDIENCE.format(where) if self.audience else where))
        rows = self.connection.execute(query, {"people": self.audience, "size": len(self.audience), **values})
        found = [Circle(participants_of(people), *rest) for people, *rest in rows]
        return found if self.access.policy is None else list(filter(self._may_read, found))

    def _may_read(self, circle: Circle) -> bool:
        agent = Stream(self.access, "agents", circle.agent)
        return agent.allows("read") and agent.allows("read", circle.topic)


@dataclass(frozen=True)
class AgentScope:
    """One agent's part of a ``StoreScope``."""

    transaction: Transaction
    audience: People = ()

    @property
    def store(self) -> StoreScope:
        return StoreScope(self.transaction.stream.access, self.transaction.connection, self.audience)

    @cached_property
    def circles(self) -> list[Circle]:
        """The one that spoke last comes first."""
        return self.store.load_circles("stream = :stream", stream=self.transaction.id)

    def circle(self, key: str) -> Circle | None:
        return next(iter(self.store.load_circles(IN_CIRCLE, stream=self.transaction.id, circle=key)), None)

    @property
    def sees_all(self) -> bool:
        return self.store.sees_all

    def sees(self, table: Table) -> ColumnElement[bool]:
        """The condition for the visible rows of a table with a ``circle`` column."""
        return true() if self.sees_all else table.c.circle.in_([circle.key for circle in self.circles])

    def label(self, participants: People) -> str:
        """The participants' ids, or nothing if they are the audience or the only circle."""
        is_the_only_one = [circle.participants for circle in self.circles[:2]] == [participants]
        return "" if participants == self.audience or is_the_only_one else ", ".join(participants)
