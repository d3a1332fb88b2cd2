"""An AutoGen ``Memory`` that records each run in a store, and seeds the next from it."""

import asyncio
import json
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar
from weakref import WeakSet

from autogen_core import CancellationToken, Component
from autogen_core.memory import Memory, MemoryContent, MemoryQueryResult, UpdateContextResult
from autogen_core.model_context import ChatCompletionContext
from pydantic import BaseModel, ConfigDict
from sqlalchemy import URL, make_url

from handoff import settings, tokens, wrapper
from handoff.api.agent import Agent
from handoff.api.store import Store
from handoff.decoding import well_formed
from handoff.errors import HandoffWarning, InputError
from handoff.formats.content import prompt_text
from handoff.formats.data import Record
from handoff.frameworks.base import wrapped
from handoff.integrations import autogen_context as contexts
from handoff.integrations.autogen_recording import Recording
from handoff.memory import names
from handoff.memory.db.database import locate
from handoff.memory.recall import strategies
from handoff.messages import Message
from handoff.seed.compose import check_request

T = TypeVar("T")
_QUERY_TOKENS = 120


class StoreMemoryConfig(BaseModel):
    """The arguments of ``StoreMemory``."""

    # A misspelt "participants" must not mean the owner's view, and an error must not quote a password.
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    agent: str
    db: str | None = None
    participants: list[str] | None = None
    audience: list[str] | None = None
    budget: int = settings.DEFAULT_BUDGET
    strategy: str | dict[str, float] = "resume"


@dataclass(eq=False)
class _Run:
    """What the memory knows of one model context."""

    recording: Recording
    waiting: list[Record] = field(default_factory=list)
    seed: wrapper.Wrapped | None = None


class StoreMemory(Memory, Component[StoreMemoryConfig]):
    """Records the agent's runs in a handoff store, and starts each run with what it remembers."""

    component_type = "memory"
    component_config_schema = StoreMemoryConfig
    component_provider_override = "handoff.integrations.autogen.StoreMemory"

    def __init__(
        self,
        agent: str,
        db: Store | str | os.PathLike[str] | None = None,
        *,
        participants: Iterable[str] | None = None,
        audience: Iterable[str] | None = None,
        budget: int = settings.DEFAULT_BUDGET,
        strategy: strategies.Strategy = "resume",
    ) -> None:
        # Studio builds components inside its event loop, so nothing here opens the database.
        self._name = names.checked(agent, "an agent's name")
        present, hearing = names.audience(participants), names.audience(audience)
        self._participants, self._audience = present or hearing, hearing or present or None
        self._db = db if db is None or isinstance(db, Store) else os.fspath(db)
        # Studio sets each user's variables just before it builds their team, so they are read now.
        self._source: Store | URL = db if isinstance(db, Store) else locate(db)
        check_request(budget, None, None, ())
        strategies.weights(strategy, db._options.banks if isinstance(db, Store) else ())
        self._budget, self._strategy = budget, strategy
        self._runs: WeakSet[_Run] = WeakSet()
        self._turn = threading.Lock()

    async def _with_agent(self, work: Callable[[Agent], T]) -> T:
        def run() -> T:
            with self._turn:
                if isinstance(self._source, URL):
                    self._source = Store(self._source.render_as_string(hide_password=False))
                try:
                    return work(self._source.agent(self._name))
                finally:
                    # Studio never calls close, so no connection may outlive a call. The next one reconnects.
                    if not isinstance(self._db, Store):
                        self._source.close()

        return await asyncio.to_thread(run)

    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        """Seed the context unless it shows its seed, and store what the agent is about to answer."""
        run, is_restored = await self._run_of(model_context)
        placed = []
        # The seed comes first, so that it does not repeat the request.
        if run.seed is None or not await contexts.shows(model_context, run.seed):
            if run.seed and not await self._has_been_seeded(model_context):  # The agent was reset.
                run.recording = Recording(self._participants)
            heard = list(run.waiting)
            run.seed = await self._with_agent(lambda agent: self._seed(agent, heard))
            await contexts.bring_forward(model_context, run.seed)
            placed.append(run.seed.text)
        await self._flush(run, lambda agent, heard: run.recording.store_heard(agent, heard, is_restored))
        return UpdateContextResult(memories=contexts.results(placed))

    async def _has_been_seeded(self, context: ChatCompletionContext) -> bool:
        own = await self._with_agent(lambda agent: agent._stream.own_lineages)
        return any(
            keys in ([key] for key in own) for keys in map(contexts.seed_keys, await contexts.held(context))
        )

    async def _run_of(self, context: ChatCompletionContext) -> tuple[_Run, bool]:
        """Its run, and whether it was just met with a restored history."""
        # Kept on the context, so that a run lives as long as its agent and no longer.
        runs: dict[StoreMemory, _Run] = vars(context).setdefault("_handoff_runs", {})
        if self in runs:
            return runs[self], False
        run = _Run(Recording(self._participants), list(filter(_is_said, await contexts.unanswered(context))))

        async def hear(record: Record) -> None:
            if _is_said(record):
                run.waiting.append(record)
            if _ends_a_turn(record):
                await self._flush(run, run.recording.store)

        contexts.follow(context, hear)
        runs[self] = run
        self._runs.add(run)
        return run, await self._has_been_seeded(context)

    async def _flush(self, run: _Run, store: Callable[[Agent, Sequence[Record]], None]) -> None:
        batch, run.waiting = run.waiting, []
        if not batch:
            return
        try:
            # A cancelled run must not take the write with it.
            await asyncio.shield(self._with_agent(lambda agent: store(agent, batch)))
        except Exception:
            run.waiting[:0] = batch  # The next turn tries again.
            raise

    def _seed(self, agent: Agent, heard: Sequence[Record]) -> wrapper.Wrapped:
        """A seed that leans toward the request. The request follows it, so it is not given as a task too."""
        said = (prompt_text(record["content"]) for record in heard if record["type"] == "UserMessage")
        limit = min(_QUERY_TOKENS, self._budget // 8)
        request = tokens.ends(wrapper.inline(well_formed("\n".join(said))), limit).strip()
        text = agent.resume(
            self._budget, request or None, audience=self._audience, strategy=self._strategy
        ).text
        if request:
            text = wrapper.without_task(text)
        return wrapped(text)

    async def query(
        self, query: str | MemoryContent, cancellation_token: CancellationToken | None = None, **kwargs: Any
    ) -> MemoryQueryResult:
        """The stored passages that match, the best first. ``limit`` is the most to return."""
        words, limit = query if isinstance(query, str) else _text(query), kwargs.get("limit", 10)
        found = await self._with_agent(
            lambda agent: agent.recall(words, audience=self._audience, limit=limit)
        )
        return MemoryQueryResult(
            results=[
                MemoryContent(
                    content=one.text,
                    mime_type="text/plain",
                    metadata={"date": one.date, "speaker": one.speaker, "label": one.label},
                )
                for one in found
            ]
        )

    async def add(self, content: MemoryContent, cancellation_token: CancellationToken | None = None) -> None:
        """Store a note as a message from the user. The next turn gets a new seed."""
        note = Message(role="user", speaker="note", text=_text(content))
        if not note.text.strip():
            raise InputError("A memory cannot be blank. Give the text to remember.")
        await self._with_agent(
            lambda agent: agent.append(note, conversation="autogen notes", participants=self._participants)
        )
        for run in self._runs:
            run.seed = None

    async def clear(self) -> None:
        """Erases nothing: programs often clear a memory as they start, and this one is meant to last."""
        warnings.warn(
            f"clear() left the memory of {self._name} as it was. To erase it, use `handoff forget`.",
            HandoffWarning,
            stacklevel=2,
        )

    async def close(self) -> None:
        """Store what still waits, such as a call whose tool was cancelled."""
        for run in list(self._runs):
            await self._flush(run, run.recording.store)

    def _to_config(self) -> StoreMemoryConfig:
        if isinstance(self._db, Store):
            raise InputError("A Store object cannot be saved as JSON. Give StoreMemory a path or a URL.")
        return StoreMemoryConfig(
            agent=self._name,
            db=self._db and _without_passwords(self._db),
            participants=list(self._participants) or None,
            audience=list(self._audience) if self._audience else None,
            budget=self._budget,
            strategy=self._strategy if isinstance(self._strategy, str) else dict(self._strategy),
        )

    @classmethod
    def _from_config(cls, config: StoreMemoryConfig) -> Self:
        return cls(**config.model_dump())


def _is_said(record: Record) -> bool:
    """System messages and seeds come from memories, this one or another, and are not history."""
    return record["type"] != "SystemMessage" and not contexts.seed_keys(record)


def _ends_a_turn(record: Record) -> bool:
    """A reply does, and so do results. A call waits for its results, to be stored with them."""
    is_reply = record["type"] == "AssistantMessage" and isinstance(record["content"], str)
    return is_reply or record["type"] == "FunctionExecutionResultMessage"


def _text(entry: MemoryContent) -> str:
    if isinstance(entry.content, dict):
        return json.dumps(entry.content, ensure_ascii=False, default=str)
    if not isinstance(entry.content, str):
        raise InputError("A StoreMemory holds only text and JSON. Give a description in words.")
    return well_formed(entry.content)


def _without_passwords(db: str) -> str:
    """PostgreSQL then looks in PGPASSWORD and ~/.pgpass, where a masked password would only fail."""
    if "://" not in db or (url := make_url(db)).get_backend_name() == "sqlite":
        return db
    query = {name: value for name, value in url.query.items() if "password" not in name.lower()}
    return str(URL.create(url.drivername, url.username, None, url.host, url.port, url.database, query))
