"""What an audience may see.

A circle is one exact set of participants, with all that the agent said and heard among them. Its
talks with Ann are one circle, those with Ann and Bob together another, and those with the owner
alone a third. Summaries never cross circles, so an audience can be shown just the circles that
every one of its members was in.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, func, select, true

from handoff.memory import names
from handoff.memory.db.schema import circles, members
from handoff.memory.log.stream import Transaction
from handoff.memory.names import People


def participants_of(column: str) -> People:
    return tuple(column.split("\n")) if column else ()


@dataclass(frozen=True)
class Circle:
    """One set of participants, with its own messages and its own tree of summaries."""

    key: str
    participants: People
    messages: int
    summarized: int
    brief: int | None
    latest: float

    @property
    def topic(self) -> str:
        return names.circle_topic(self.participants)


@dataclass(frozen=True)
class View:
    """An agent's memory, as far as the audience and the policy allow. No audience means the owner."""

    transaction: Transaction
    audience: People = ()

    @cached_property
    def circles(self) -> list[Circle]:
        """The one that spoke last comes first."""
        transaction = self.transaction
        query = select(circles).where(transaction.own(circles))
        if self.audience:
            theirs = select(members.c.circle).where(
                transaction.own(members), members.c.person.in_(self.audience)
            )
            with_all = theirs.group_by(members.c.circle).having(func.count() == len(self.audience))
            query = query.where(circles.c.circle.in_(with_all))
        return self._load(query.order_by(circles.c.latest.desc(), circles.c.circle))

    def circle(self, key: str) -> Circle | None:
        query = select(circles).where(self.transaction.own(circles), circles.c.circle == key)
        return next((circle for circle in self._load(query) if self.was_in(circle.participants)), None)

    def _load(self, query: Select[Any]) -> list[Circle]:
        found = [
            Circle(
                row.circle,
                participants_of(row.participants),
                row.messages,
                row.summarized,
                row.brief,
                row.latest,
            )
            for row in self.transaction.connection.execute(query)
        ]
        return [circle for circle in found if self.transaction.stream.allows("read", circle.topic)]

    @property
    def sees_all(self) -> bool:
        return not self.audience and self.transaction.stream.access.policy is None

    def sees(self, table: Table) -> ColumnElement[bool]:
        """The condition for the visible rows of a table with a ``circle`` column."""
        return true() if self.sees_all else table.c.circle.in_([circle.key for circle in self.circles])

    def was_in(self, participants: People) -> bool:
        return set(self.audience) <= set(participants)

    def label(self, participants: People) -> str:
        """Says whose conversation something is from, where the reader could not tell."""
        is_the_only_one = [circle.participants for circle in self.circles[:2]] == [participants]
        return "" if participants == self.audience or is_the_only_one else ", ".join(participants)
