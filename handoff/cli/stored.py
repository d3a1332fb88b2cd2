"""Opening the store for a command. It is imported only here, so that the other commands start quickly."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from handoff.errors import InputError

if TYPE_CHECKING:
    from handoff.api.agent import Agent
    from handoff.api.store import Store


def open_store(db: str | None, templates: Path | None = None, may_create: bool = False) -> "Store":
    """Only a command that stores something makes a file, so a mistyped --db is noticed."""
    from handoff.api.store import Store
    from handoff.memory.db.address import locate

    url = locate(db)
    if not may_create and url.drivername == "sqlite" and not Path(url.database or "").exists():
        raise InputError(
            f"There is no store at {url.database}. Check --db, or start one with `handoff ingest`."
        )
    return Store(db, templates=templates)


@contextmanager
def known_agent(db: str | None, name: str, templates: Path | None = None) -> Iterator["Agent"]:
    with open_store(db, templates) as store:
        agent = store.agent(name)
        if not agent.exists:
            raise InputError(f"The store has no agent {name!r}. See `handoff agents`.")
        yield agent
