"""Numbers and dates in their several spellings, so that "50k" in a source vouches for "50,000"."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

NUMBER = re.compile(r"(\d{1,30}(?:[.,]\d{1,30}){0,6})(?:(k|K|M)\b| (thousand|million|billion)\b)?", re.ASCII)
ISO_DATE = re.compile(
    r"(?<![\w-])(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)(?:[/–]\d\d(?![\d-]))?(?![\d-])", re.ASCII
)

_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = (
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?(?:(?: ?[-–/] ?| to | and | or )\d\d?(?:st|nd|rd|th)?)?"  # Or a few days.
)
_YEAR = r"(?:,? (?P<year>\d{4}))?"
DATES = (
    ISO_DATE,
    re.compile(rf"\b{_MONTH} {_DAY}\b{_YEAR}"),
    re.compile(rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}"),
)

_SCALES = {"k": 10**3, "thousand": 10**3, "m": 10**6, "million": 10**6, "billion": 10**9}
_UNITS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_WORDS = {word: n for n, word in enumerate(_UNITS)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
_SPELLED = re.compile(rf"\b({'|'.join(_WORDS)})(?:[ -]({'|'.join(_UNITS[1:10])}))?(?: (hundred|thousand))?\b")
_CLOCK = re.compile(r"\b(\d\d?)(?::\d\d)? ?([ap])\.?m\b", re.ASCII)


class Day(NamedTuple):
    year: int | None
    month: int
    day: int


def day_of(found: re.Match[str]) -> Day:
    month = int(found["month"]) if found["month"].isdigit() else _MONTHS.index(found["month"]) + 1
    return Day(int(found["year"]) if found["year"] else None, month, int(found["day"]))


def readings(found: re.Match[str]) -> set[Decimal | str]:
    """What a match of ``NUMBER`` can mean, with a point or a comma as its decimal mark."""
    digits, scale = found[1], _SCALES.get((found[2] or found[3] or "").lower(), 1)
    values: set[Decimal | str] = {digits}
    for group, mark in (",.", ".,"):
        if re.fullmatch(rf"\d+(?:\{group}\d{{3}})*(?:\{mark}\d+)?", digits):
            values.add(Decimal(digits.replace(group, "").replace(mark, ".")) * scale)
    return values


def stated(text: str) -> Iterator[Decimal | str]:
    """Every number that lower-case ``text`` states, in digits or in words."""
    for found in NUMBER.finditer(text):
        yield from readings(found)
    for first, second, scale in _SPELLED.findall(text):
        yield Decimal(
            (_WORDS[first] + _WORDS.get(second, 0)) * {"hundred": 100, "thousand": 1000, "": 1}[scale]
        )
    for hour, half in _CLOCK.findall(text):
        yield Decimal(int(hour) % 12 + (12 if half == "p" else 0))
