"""Reading the time from which ``recall`` and ``digest`` look."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from handoff.errors import InputError

_DAYS_AGO = {"today": 0, "yesterday": 1}
_SPAN = re.compile(r"(\d{1,4}) ?([hdw])")
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def parse_since(given: date | str) -> datetime:
    """A day starts at midnight on this machine."""
    value: object = given
    if isinstance(given, str):
        word = given.strip().lower()
        if word in _DAYS_AGO:
            value = date.today() - timedelta(days=_DAYS_AGO[word])
        elif span := _SPAN.fullmatch(word):
            value = datetime.now() - timedelta(**{_UNITS[span[2]]: int(span[1])})
        else:
            with suppress(ValueError):
                value = datetime.fromisoformat(given.strip())
    if isinstance(value, date):
        with suppress(OverflowError, OSError, ValueError):
            return (value if isinstance(value, datetime) else datetime.combine(value, time())).astimezone()
    raise InputError(f"{given!r} is not a time. Give yesterday, 36h, 7d or a date such as 2026-03-09.")
