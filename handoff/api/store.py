"""The public Store."""

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Self

from sqlalchemy import select

from handoff.api.agent import Agent, Ids, StoreOptions
from handoff.api.forgetting import Forgotten, forget
from handoff.api.since import parse_since
from handoff.errors import InputError
from handoff.memory import names
from handoff.memory.db.database import Database
from handoff.memory.db.schema import streams
from handoff.memory.forget.selection import select_messages
from handoff.memory.log import views
from handoff.memory.log.agent_settings import configure
from handoff.memory.log.audience import StoreScope
from handoff.memory.log.stream import Access, Policy, Stream
from handoff.memory.recall.activity import make_digest
from handoff.memory.recall.bank import Bank
from handoff.memory.recall.banks.whiteboard import Whiteboard
from handoff.memory.recall.roster import Status, list_agents
from handoff.memory.recall.search.finding import AgentMemory, search_all
from handoff.memory.recall.strategies import BANKS
from handoff.models.embedder import Embedder, choose_embedder
from handoff.report.digest import Digest
from handoff.settings import DEFAULT_BUDGET
from handoff.templates import Templates


class Store:
    """Agents' lasting memory, in a SQLite file or PostgreSQL. Threads and processes may share one."""

    def __init__(
        self,
        db: str | os.PathLike[str] | None = None,
        *,
        principal: str = "owner",
        policy: Policy | None = None,
        embedder: str | Embedder | None = None,
        banks: Mapping[str, Bank] | None = None,
        templates: str | Path | None = None,
    ) -> None:
        for name, bank in (banks or {}).items():
            if name in (*BANKS, "brief"):
                raise InputError(f"{name!r} is a built-in bank. Give yours another name.")
            if not isinstance(getattr(bank, "title", None), str) or not hasattr(bank, "recall"):
                raise InputError(f"The bank {name!r} needs a title and a method recall(query).")
        self._options = StoreOptions(
            dict(banks or {}), choose_embedder(embedder), Templates(templates), templates
        )
        self._access = Access(Database(db), names.checked(principal, "a principal"), policy)

    def agent(self, name: str, *, timezone: str | None = None, team: str | None = None) -> Agent:
        """An agent, which exists from its first write. A ``timezone`` or ``team`` stays until changed."""
        stream = Stream(self._access, "agents", names.checked(name, "an agent's name"))
        configure(stream, timezone, team)
        return Agent(stream, self._options)

    def agents(self, *, audience: Ids = None) -> list[Status]:
        """Each agent, with its title, its last activity, and how far behind its summaries are."""
        people = names.audience(audience)
        with self._access.database.read() as connection:
            return sorted(list_agents(StoreScope(self._access, connection, people)), key=lambda one: one.name)

    def recall(
        self, query: str, *, audience: Ids = None, since: date | str | None = None, limit: int = 10
    ) -> list[AgentMemory]:
        """The passages of any agent that best match the words of ``query``."""
        if not isinstance(query, str) or not isinstance(limit, int) or limit < 1:
            raise InputError("Give the words to look for as text, and a limit of 1 or more.")
        people, start = names.audience(audience), None if since is None else parse_since(since).timestamp()
        with self._access.database.read() as connection:
            return search_all(StoreScope(self._access, connection, people), query, limit, start)

    def digest(
        self, since: date | str = "yesterday", budget: int = DEFAULT_BUDGET, *, audience: Ids = None
    ) -> Digest:
        """What each active agent did, decided, failed at and left open. No model is called."""
        if not isinstance(budget, int):
            raise InputError(f"The budget must be a number of tokens, not {budget!r}.")
        people, start = names.audience(audience), parse_since(since)
        with self._access.database.read() as connection:
            return make_digest(StoreScope(self._access, connection, people), start, budget)

    def forget(
        self, person: str | None = None, *, conversation: str | None = None, before: date | str | None = None
    ) -> Forgotten:
        """``Agent.forget`` for every agent. At least one of the three must be given."""
        if (selection := select_messages(person, conversation, before)).is_everything:
            raise InputError("Say what to forget: an agent, a person, a conversation or a date.")
        query = select(streams.c.name).where(streams.c.kind == "agents", streams.c.written.is_not(None))
        with self._access.database.read() as connection:
            agents = connection.scalars(query.order_by(streams.c.id)).all()
        return forget(self._access, agents, selection, is_store_wide=True)

    def whiteboard(self, team: str) -> Whiteboard:
        """A team's whiteboard, with this store's principal as the member."""
        stream = Stream(self._access, "teams", names.checked(team, "a team's name"))
        return Whiteboard(stream, self._access.principal)

    def acting_as(self, principal: str) -> Self:
        """The same store and connections, for another principal."""
        other = copy.copy(self)
        other._access = replace(self._access, principal=names.checked(principal, "a principal"))
        return other

    def replay(self) -> None:
        """Make every view and index again from the event log. No model is called."""
        with self._access.database.read() as connection:
            rows = connection.execute(select(streams.c.kind, streams.c.name).order_by(streams.c.id)).all()
        everything = [Stream(self._access, row.kind, row.name) for row in rows]
        for stream in everything:
            stream.require("write")
        for stream in everything:
            with stream.write() as transaction:
                views.replay(transaction.connection, transaction.id)

    def close(self) -> None:
        self._access.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Store {self._access.database.name}>"
