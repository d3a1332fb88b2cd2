"""Dropping sentences whose paths, identifiers, numbers or quotes are not in their source.

This cannot catch a wrong relation between true things, or a lost "not".
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cached_property

from handoff import tokens
from handoff.messages import Message
from handoff.summary import numbers
from handoff.text import identifiers, normal, sentences

INVENTED = "[not in the source]"

_SMALL_COUNT = 12
_QUOTE = re.compile(
    r'"([^"]+)"|“([^”]+)”|「([^」]+)」|(?<!\w)[\'‘]((?:[^\'’]|[\'’](?=\w))+)[\'’](?!\w)|`(?P<code>[^`]+)`'
)
_SPEAKS = r"(?:said|says?|saying|repl\w+|answer\w*|approv\w+|confirm\w*|agree\w*|respond\w*|wrote|told)\b"
_USER_BEFORE = re.compile(
    rf"\b(?:user|customer|human)(?:\W{{0,3}}:\W*|\b(?:(?!assistant|agent)[^\"“]){{0,60}}\b{_SPEAKS}[^\"“]{{0,30}})$",
    re.IGNORECASE,
)
_USER_AFTER = re.compile(rf"\W*(?:(?:the )?user {_SPEAKS}|{_SPEAKS} the user)", re.IGNORECASE)
_LABEL = re.compile(r"[-*\s]*[^\W\d][\w ]{0,30}\**:\**(?= )")


def _is_a_word(value: str) -> bool:
    """STATUS and JavaScript look like identifiers, but are words that a writer may bring."""
    return bool(re.fullmatch(r"[A-Z][a-z]+\.js", value)) or (
        value.isalpha() and tokens.is_one_token(value.lower())
    )


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


class Evidence:
    """What a summary may draw on: the text that the model read, and the messages behind it."""

    def __init__(self, source: str, messages: Sequence[Message]) -> None:
        self._source = source
        self._lowered = source.lower().replace("\\n", "\n")
        self._messages = messages

    @cached_property
    def _words(self) -> str:
        return normal(self._lowered) + normal(self._source)

    @cached_property
    def _user_words(self) -> str:
        return normal(" ".join(message.text for message in self._messages if message.role != "assistant"))

    @cached_property
    def _amounts(self) -> set[Decimal | str]:
        return set(numbers.stated(numbers.ISO_DATE.sub("", self._lowered)))

    @cached_property
    def _numbers(self) -> set[Decimal | str]:
        """The amounts, the parts of versions and dates, and the years around the messages."""
        years = {day.year + step for day in self._times for step in (-1, 0, 1)}
        return self._amounts | set(map(Decimal, [*re.findall(r"[0-9]{1,30}", self._source), *years]))

    @cached_property
    def _times(self) -> set[date]:
        return {message.time.date() for message in self._messages if message.time}

    @cached_property
    def _days(self) -> set[numbers.Day]:
        return {
            numbers.day_of(found) for pattern in numbers.DATES for found in pattern.finditer(self._source)
        }

    def _has_day(self, day: numbers.Day) -> bool:
        """Whether the source states this date, or a word like "tomorrow" or "last week" could mean it."""
        if day.year is None or day.year in self._numbers:
            for other in self._days:
                if other[1:] == day[1:] and (None in (other.year, day.year) or other.year == day.year):
                    return True
        for known in self._times:
            with suppress(ValueError):
                if abs((date(day.year or known.year, day.month, day.day) - known).days) <= 14:
                    return True
        return False

    def says(self, words: str) -> bool:
        return words in self._words

    def _has_whole(self, value: str) -> bool:
        """Whether the source has ``value``, give or take its dashes and a version's "v"."""
        runs = re.findall(r"[a-z]+|\d+|[^a-z\d_-]", re.sub(r"^v(?=\d)", "", value.lower()))
        start = r"(?<![a-z0-9])v?" if value[0].isalnum() else ""
        return bool(re.search(rf"{start}{'[_-]*'.join(map(re.escape, runs))}(?![a-z0-9])", self._lowered))

    def _has(self, value: str) -> bool:
        if self._has_whole(value):
            return True
        # "Foo.bar_baz", "foo.py:42" and "AB12/CD34" join things that the source may give apart.
        is_path = bool(re.search(r"\.[a-z]{1,4}$", value)) or value.startswith("/")
        parts = re.split(
            r":|#L?" if is_path else r":|#L?|/|\.(?=\w{5})|(?<=\d)-(?=\d)|-(?=[a-z]{3,}$)", value
        )
        return len(parts) > 1 and all(
            p.isdigit() or p.isalpha() or not p or self._has_whole(p) for p in parts
        )

    def _invented_quotes(self, sentence: str) -> Iterator[str]:
        for quote in _QUOTE.finditer(sentence):
            quoted = quote[quote.lastindex or 0]
            is_users = _USER_BEFORE.search(sentence[: quote.start()]) or _USER_AFTER.match(
                sentence, quote.end()
            )
            words = self._user_words if is_users else self._words
            parts = re.findall(r"\w+", quoted) if quote["code"] else re.split(r"…|\.\.\.", quoted)
            for part in parts:
                is_run_together = not part.isascii() and _squeezed(part) in _squeezed(words)
                if (
                    normal(part) not in (normal(""), normal("none"))
                    and normal(part) not in words
                    and not is_run_together
                ):
                    yield quoted

    def inventions(self, sentence: str) -> Iterator[str]:
        yield from self._invented_quotes(sentence)
        for pattern in numbers.DATES:
            sentence = pattern.sub(
                lambda found: " " if self._has_day(numbers.day_of(found)) else found[0], sentence
            )
        yield from (found[0] for found in numbers.ISO_DATE.finditer(sentence))
        for found in identifiers(sentence):
            value = found[0].lstrip("#$")
            if not value.isdigit() and not _is_a_word(value) and not self._has(value):
                yield value
        for found in numbers.NUMBER.finditer(sentence):
            before, after = (
                sentence[found.start() - 1 : found.start()],
                sentence[found.end() : found.end() + 1],
            )
            is_amount = before in ("$", "€", "£", "#") or after == "%"
            is_count = found[0].isdigit() and int(found[0]) <= _SMALL_COUNT and not is_amount
            known = self._amounts if is_amount else self._numbers
            if not is_count and known.isdisjoint(numbers.readings(found)) and not self._has_version(found[0]):
                yield found[0]

    def _has_version(self, number: str) -> bool:
        """Whether this is "3.11" for the source's "3.11.7"."""
        return "." in number and bool(re.search(rf"(?<![\d.]){re.escape(number)}\.\d", self._source))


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
        label = _LABEL.match(line)
        if (
            kept
            and label
            and not kept[0].startswith(label[0].strip())
            and not any(evidence.inventions(label[0]))
        ):
            kept.insert(0, label[0].strip())  # "Dead ends:" outlives its first sentence.
        if kept:
            lines.append(" ".join(kept))
    return "\n".join(lines), tuple(dropped)
