"""Dropping sentences whose paths, identifiers, numbers or quotes are not in their source.

This cannot catch a wrong relation between true things, or a lost "not".
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property

from handoff.messages import Message
from handoff.text import identifiers, normal, sentences

INVENTED = "[not in the source]"

_SMALL_COUNT = 12
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
_ISO_DATE = re.compile(r"\b(\d{4})-(\d\d)-(\d\d)\b")
_WORDED_DATE = re.compile(
    rf"\b(?:(?P<month>{_MONTH}) (?P<day>\d\d?)(?:st|nd|rd|th)?|(?P<day2>\d\d?)(?:st|nd|rd|th)? (?:of )?"
    rf"(?P<month2>{_MONTH}))\b(?:,? (?P<year>\d{{4}}))?"
)
_QUOTE = re.compile(
    r'"([^"]+)"|“([^”]+)”|`([^`]+)`|「([^」]+)」|(?<!\w)[\'‘]((?:[^\'’]|[\'’](?=\w))+)[\'’](?!\w)'
)
_USER_SPEAKS = re.compile(
    r"\b(?:user|customer|human)\b(?:(?!assistant|agent)[^\"“]){0,60}"
    r"\b(?:said|says?|saying|repl\w+|answer\w*|approv\w+|confirm\w*|agree\w*|respond\w*|wrote|told)\b[^\"“]{0,30}$",
    re.IGNORECASE,
)


def _plain(number: str) -> str:
    number = number.replace(",", "")
    return (number.rstrip("0").rstrip(".") if "." in number else number).lstrip("0") or "0"


class Evidence:
    """What a summary may draw on: the text that the model read, and the messages behind it."""

    def __init__(self, source: str, messages: Sequence[Message]) -> None:
        self._source = source
        self._lowered = source.lower()
        self._messages = messages

    @cached_property
    def _words(self) -> str:
        return normal(self._source)

    @cached_property
    def _user_words(self) -> str:
        return normal(" ".join(message.text for message in self._messages if message.role != "assistant"))

    @cached_property
    def _numbers(self) -> set[str]:
        return {_plain(number) for number in _NUMBER.findall(self._source) + re.findall(r"\d+", self._source)}

    @cached_property
    def _amounts(self) -> set[str]:
        return {_plain(number) for number in _NUMBER.findall(_ISO_DATE.sub("", self._source))}

    @cached_property
    def _days(self) -> set[date]:
        return {message.time.date() for message in self._messages if message.time}

    def _follows_from_times(self, year: str | None, month: int, day: str) -> bool:
        """Whether a word like "tomorrow" or "last week" in some message could mean this date."""
        for known in self._days:
            with suppress(ValueError):
                if abs((date(int(year or known.year), month, int(day)) - known).days) <= 14:
                    return True
        return False

    def _without_known_dates(self, sentence: str) -> str:
        def iso(found: re.Match[str]) -> str:
            return " " if self._follows_from_times(found[1], int(found[2]), found[3]) else found[0]

        def worded(found: re.Match[str]) -> str:
            month = _MONTHS.index((found["month"] or found["month2"])[:3]) // 3 + 1
            return (
                " "
                if self._follows_from_times(found["year"], month, found["day"] or found["day2"])
                else found[0]
            )

        return _WORDED_DATE.sub(worded, _ISO_DATE.sub(iso, sentence))

    def says(self, words: str) -> bool:
        return words in self._words

    def _has(self, value: str) -> bool:
        return bool(
            re.search(
                rf"(?:(?<![a-z0-9])|(?<=\\n)|(?=\W)){re.escape(value.lower())}(?![a-z0-9])", self._lowered
            )
        )

    def inventions(self, sentence: str) -> Iterator[str]:
        for quote in _QUOTE.finditer(sentence):
            quoted = quote[quote.lastindex or 0]
            words = self._user_words if _USER_SPEAKS.search(sentence[: quote.start()]) else self._words
            if any(
                normal(part).strip() and normal(part) not in words for part in re.split(r"…|\.\.\.", quoted)
            ):
                yield quoted
        rest = self._without_known_dates(sentence)
        yield from (found[0] for found in _ISO_DATE.finditer(rest) if found[0] not in self._source)
        for found in identifiers(rest):
            value = found[0].lstrip("#$")
            if not value.isdigit() and not self._has(value):
                yield value
        known = self._numbers | {str(day.year + step) for day in self._days for step in (-1, 0, 1)}
        for found in _NUMBER.finditer(rest):
            number = _plain(found[0])
            is_amount = (
                rest[found.start() - 1 : found.start()] in ("$", "€", "£", "#")
                or rest[found.end() :][:1] == "%"
            )
            is_count = number.isdigit() and len(number) <= 2 and int(number) <= _SMALL_COUNT and not is_amount
            if not is_count and number not in (self._amounts if is_amount else known):
                yield found[0]


def verify(text: str, evidence: Evidence, instructions: Sequence[str] = ()) -> tuple[str, tuple[str, ...]]:
    """The sentences that hold, and those dropped, with their invented values masked.

    A sentence that repeats one of our ``instructions`` is no part of the history and goes too.
    """
    ours = [normal(sentence) for text in instructions for sentence in sentences(text)]
    ours = [sentence for sentence in ours if len(sentence.split()) > 2 and not evidence.says(sentence)]
    lines, dropped = [], []
    for line in text.split("\n"):
        kept = []
        for sentence in sentences(line):
            if invented := sorted(set(evidence.inventions(sentence)), key=len, reverse=True):
                dropped.append(re.sub("|".join(map(re.escape, invented)), INVENTED, sentence))
            elif not any(instruction in normal(sentence) for instruction in ours):
                kept.append(sentence)
        if kept:
            lines.append(" ".join(kept))
    return "\n".join(lines), tuple(dropped)
