"""LoCoMo samples: two people over dated sessions. The questions and answers are never read."""

import re
from datetime import datetime
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import joined
from handoff.formats.data import Record, obj, parse_time, string
from handoff.formats.names import add_named_turn

_SESSION = re.compile(r"session_(\d{1,9})")
_DATE = re.compile(r"(\d\d?):(\d\d) ?([ap])m on (\d\d?) ([a-z]{3})[a-z]*,? (\d{4})")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def _find_sessions(data: Any) -> Record:
    return obj(data, "conversation") or obj(data)


def detect(data: Any) -> bool:
    return "speaker_a" in _find_sessions(data)


def read(data: Any, out: Builder) -> None:
    sessions = _find_sessions(data)
    for _, key in sorted((int(found[1]), key) for key in sessions if (found := _SESSION.fullmatch(key))):
        time = _parse_session_time(string(sessions, f"{key}_date_time"))
        for turn in out.records(sessions[key]):
            caption = string(turn, "blip_caption")
            text = joined([string(turn, "text"), caption and f"[image: {caption}]"])
            add_named_turn(out, string(turn, "speaker"), text, time)


def _parse_session_time(text: str) -> datetime | None:
    """Read "1:56 pm on 8 May, 2023". ``strptime`` would want the month in the user's language."""
    found = _DATE.fullmatch(text.strip().lower())
    if found is None:
        return parse_time(text)
    hour, minute, half, day, month, year = found.groups()
    try:
        hours = int(hour) % 12 + (12 if half == "p" else 0)
        return datetime(int(year), _MONTHS.index(month) + 1, int(day), hours, int(minute))
    except ValueError:
        return None


FORMAT = Format("locomo", detect, read)
