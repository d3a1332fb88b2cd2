"""A messenger's dated turns. Their dates are in the order of the exporting phone's locale."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

from handoff.formats.data import parse_time
from handoff.formats.text_speakers import LABELS, TurnHead

_LOCAL = re.compile(
    r"(\d{1,4})([/.-])(\d{1,2})\2(\d{1,4}),? {0,2}(\d{1,2})[:.](\d\d)(?:[:.](\d\d))? ?(?:([APap])\.? ?[Mm])?"
)
_STAMPED = re.compile(
    r" {0,3}\[?(\d{1,4}[/.-]\d{1,2}[/.-]\d{1,4},? {0,2}"
    r"\d{1,2}[:.]\d\d[\d:.]{0,3}(?: ?[APap]\.? ?[Mm]\.?)?)(?:\] | - )"
)
_TITLE_LINES = 5
_STAMPED_NAME = re.compile(r"([^:*]{1,60}):(?: |$)")


def stamped_turns(lines: list[tuple[int, str]]) -> list[TurnHead]:
    """A messenger's export dates every turn, so there a name can be anything, and a label is never one."""
    heads = []
    for number, line in lines:
        if stamp := _STAMPED.match(line):
            named = _STAMPED_NAME.match(line, stamp.end())
            heads.append(
                TurnHead(
                    number, named[1].strip("~ ") if named else "", line[(named or stamp).end() :], stamp[1]
                )
            )
    names = [head.name for head in heads if head.name]
    if len(set(names)) < 2 or len(names) <= len(heads) / 2:
        return []
    is_program_log = any(name.lower() in LABELS for name in names)
    is_quoted = heads[0].line > lines[:_TITLE_LINES][-1][0]  # It stands inside some other text.
    return [] if is_program_log or is_quoted else heads


def read_times(stamps: Sequence[str]) -> tuple[list[datetime | None], bool]:
    """Each stamp's time, and whether the order of day and month had to be assumed."""
    day_first, month_first = ([_parse_stamp(stamp, order) for stamp in stamps] for order in (True, False))
    if day_first == month_first:
        return day_first, False
    if _rate_oddness(day_first) != _rate_oddness(month_first):
        return min(day_first, month_first, key=_rate_oddness), False
    is_american = any("/" in stamp and stamp.rstrip().endswith(("AM", "PM")) for stamp in stamps)
    return month_first if is_american else day_first, not any("." in stamp[:5] for stamp in stamps)


def _parse_stamp(stamp: str, day_first: bool) -> datetime | None:
    found = _LOCAL.match(stamp)
    if (exact := parse_time(stamp)) or not found:
        return exact
    one, two, three, hour, minute, second = (int(found[at] or 0) for at in (1, 3, 4, 5, 6, 7))
    year, month, day = (
        (one, two, three) if one > 31 else (three, two, one) if day_first else (three, one, two)
    )
    if found[8]:
        hour = hour % 12 + (12 if found[8] in "Pp" else 0)
    with suppress(ValueError):
        return datetime(year + 2000 if year < 100 else year, month, day, hour, minute, second)
    return None


def _rate_oddness(times: list[datetime | None]) -> tuple[int, int, int]:
    """The wrong order gives impossible dates, dates that run backward, or months between replies."""
    days = [time.toordinal() for time in times if time]
    backward = sum(later < earlier for earlier, later in pairwise(days))
    return -len(days), backward, max(days, default=0) - min(days, default=0)
