"""What is to be forgotten."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo

from handoff.errors import InputError
from handoff.memory import names


@dataclass(frozen=True)
class Selection:
    """The messages that meet all that is given. With nothing given, the whole agent."""

    person: str | None = None
    conversation: str | None = None
    before: datetime | None = None  # Without a zone, it is in each agent's own.

    @property
    def is_everything(self) -> bool:
        return self == Selection()

    @property
    def is_all_of_a_person(self) -> bool:
        return self.person is not None and self == Selection(self.person)

    def is_early_enough(self, at: float, zone: tzinfo) -> bool:
        return self.before is None or at < self.before.replace(tzinfo=self.before.tzinfo or zone).timestamp()

    def __str__(self) -> str:
        parts = [
            self.person and f"of {self.person}",
            self.conversation and f"in the conversation {self.conversation}",
            f"from before {self.before}".removesuffix(" 00:00:00") if self.before else None,
        ]
        return " ".join(filter(None, parts))


def select_messages(person: str | None, conversation: str | None, before: date | str | None) -> Selection:
    """A selection from what a user gave."""
    return Selection(
        None if person is None else names.people([person])[0],
        None if conversation is None else names.checked(conversation, "a conversation's name"),
        None if before is None else _parse_date(before),
    )


def _parse_date(given: object) -> datetime:
    with suppress(ValueError):
        given = datetime.fromisoformat(given) if isinstance(given, str) else given
    if not isinstance(given, date) or not 1970 < given.year < 9999:
        raise InputError(f"{given!r} is not a date. Give one such as 2026-03-09.")
    return given if isinstance(given, datetime) else datetime.combine(given, time())
