"""Dating messages by the user's clock."""

from contextlib import suppress
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from handoff.errors import InputError
from handoff.messages import History


def find_zone(name: str) -> ZoneInfo | None:
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(name)
    return None


def local_time(time: datetime | None, zone: tzinfo | None) -> datetime | None:
    """A time with no zone of its own is left as it is: it was read off the user's clock."""
    if time and time.tzinfo and zone:
        with suppress(OverflowError, ValueError):
            return time.astimezone(zone)
    return time


def in_timezone(history: History, name: str | None) -> History:
    if not name:
        return history
    zone = find_zone(name)
    if zone is None:
        raise InputError(f"There is no time zone named {name!r}. Give one such as Europe/Oslo or UTC.")
    messages = (one.model_copy(update={"time": local_time(one.time, zone)}) for one in history.messages)
    return history.model_copy(update={"messages": tuple(messages)})
