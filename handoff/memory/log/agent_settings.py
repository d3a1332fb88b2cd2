"""An agent's lasting settings."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from handoff.errors import InputError
from handoff.memory import names
from handoff.memory.log.stream import Stream, Transaction


def checked_timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise InputError(f"There is no time zone {name!r}. Give a name such as Europe/Oslo or UTC.") from None


def find_changes(transaction: Transaction, timezone: str | None, team: str | None) -> dict[str, str]:
    wanted = {"timezone": timezone, "team": team}
    now = {"timezone": str(transaction.zone), "team": transaction.team}
    return {name: value for name, value in wanted.items() if value is not None and value != now[name]}


def configure(stream: Stream, timezone: str | None, team: str | None) -> None:
    """Writes only what differs, so it can run at every start."""
    if timezone is None and team is None:
        return
    timezone = None if timezone is None else checked_timezone(timezone)
    team = None if team is None else names.checked(team, "a team's name")
    with stream.read() as transaction:
        changed = find_changes(transaction, timezone, team)
    if changed:
        with stream.write() as transaction:
            transaction.record("", "settings", changed)
