"""An AutoGen ``Memory`` that records each run in a store, and seeds the next from it."""

import asyncio
import json
import os
import threading
import warnings
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar, Unpack
from weakref import WeakSet

from autogen_core import CancellationToken, Component
from autogen_core.memory import Memory, MemoryContent, MemoryQueryResult, UpdateContextResult
from autogen_core.model_context import ChatCompletionContext
from pydantic import ValidationError
from sqlalchemy import URL

from handoff import settings, wrapper
from handoff.api.agent import Agent
from handoff.api.compaction.compactor import Compactor
from handoff.api.compaction.labels import StoreNumbers
from handoff.api.compaction.memory import resume_standing, resume_toward
from handoff.api.compaction.recording import load_numbers
from handoff.api.exporting import ExportOptions
from handoff.api.store import Store
from handoff.decoding import well_formed
from handoff.errors import HandoffWarning, InputError
from handoff.formats.content import prompt_text
from handoff.formats.data import Record
from handoff.frameworks.autogen import shows_seed, stored_messages
from handoff.integrations import autogen_context as contexts
from handoff.integrations.autogen_config import StoreMemoryConfig, without_passwords
from handoff.integrations.autogen_recording import Recording
from handoff.integrations.autogen_teams import join_team
from handoff.memory import names
from handoff.memory.db.address import locate
from handoff.memory.recall import strategies
from handoff.messages import Message
from handoff.seed.compose import check_request

T = TypeVar("T")


@dataclass(eq=False)
class _ContextState:
    """What the memory knows of one model context."""

    recording: Recording
    standing_seed: Callable[[int], Awaitable[wrapper.Wrapped]]
    find_numbers: Callable[[Recording, int], Awaitable[StoreNumbers]]
    waiting: list[Record] = field(default_factory=list)
    seed: wrapper.Wrapped | None = None

    def owns(self, seed: wrapper.Wrapped) -> bool:
        return self.seed is not None and seed.key == self.seed.key

    def store_numbers(self, turns: int) -> Awaitable[StoreNumbers]:
        return self.find_numbers(self.recording, turns)

    async def final_text(self, standing: wrapper.Wrapped, kept: list[Any]) -> str:
        self.seed = standing
        return standing.text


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
        context_budget: int | None = None,
        **options: Unpack[ExportOptions],
    ) -> None:
        # Studio builds components inside its event loop, so nothing here opens the database.
        self._name = names.checked(agent, "an agent's name")
        present, hearing = names.audience(participants), names.audience(audience)
        self._participants, self._audience = present or hearing, hearing or present or None
        self._db = db if db is None or isinstance(db, Store) else os.fspath(db)
        # Studio sets each user's variables just before it builds their team, so they are read now.
        self._source: Store | URL = db if isinstance(db, Store) else locate(db)
        check_request(budget, None, None, ())
        strategies.resolve_weights(strategy, db._options.banks if isinstance(db, Store) else ())
        self._budget, self._strategy = budget, strategy
        if options and context_budget is None:
            raise InputError(f"{next(iter(options))} is for compacting the context. Give context_budget too.")
        self._compactor = None if context_budget is None else Compactor(context_budget, options)
        self._options = options
        self._runs: WeakSet[_ContextState] = WeakSet()
        self._turn = threading.Lock()

    def _open_store(self) -> Store:
        if isinstance(self._source, URL):
            self._source = Store(self._source.render_as_string(hide_password=False))
        return self._source

    async def _with_agent(self, work: Callable[[Agent], T]) -> T:
        def run() -> T:
            with self._turn:
                store = self._open_store()
                try:
                    return work(store.agent(self._name))
                finally:
                    # Studio never calls close, so no connection may outlive a call. The next one reconnects.
                    if not isinstance(self._db, Store):
                        store.close()

        return await asyncio.to_thread(run)

    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        """Seed the context unless it shows its seed, and store what the agent is about to answer."""
        run, is_restored = await self._run_of(model_context)
        placed = []
        # The seed comes first, so that it does not repeat the request.
        if run.seed is None or not await shows_seed(model_context, run.seed):
            if run.seed and not await self._has_been_seeded(model_context):  # The agent was reset.
                run.recording = Recording(self._participants, run.recording.team)
            heard = list(run.waiting)
            run.seed = await self._with_agent(lambda agent: self._seed(agent, heard))
            await contexts.bring_forward(model_context, run.seed)
            placed.append(run.seed.text)
        await self._flush(run, lambda agent, heard: run.recording.store_heard(agent, heard, is_restored))
        await self._keep_in_budget(model_context, run)
        return UpdateContextResult(memories=contexts.as_query_result(placed))

    async def _keep_in_budget(self, context: ChatCompletionContext, run: _ContextState) -> None:
        if self._compactor:
            await contexts.compact_context(context, self._compactor, run)

    async def _standing_seed(self, budget: int) -> wrapper.Wrapped:
        return await self._with_agent(lambda agent: resume_standing(agent, budget, audience=self._audience))

    async def _find_numbers(self, recording: Recording, turns: int) -> StoreNumbers:
        return await self._with_agent(
            lambda agent: load_numbers(agent, self._participants, recording.name, turns)
        )

    async def _has_been_seeded(self, context: ChatCompletionContext) -> bool:
        own = await self._with_agent(lambda agent: agent._stream.lineage_prefixes)
        held = await stored_messages(context)
        return any(key.startswith(own) for message in held for key in contexts.seed_keys(message))

    async def _run_of(self, context: ChatCompletionContext) -> tuple[_ContextState, bool]:
        """What is known of ``context``, and whether it is new to us but holds a restored history."""
        # Kept on the context, so that a run lives as long as its agent and no longer.
        runs: dict[StoreMemory, _ContextState] = vars(context).setdefault("_handoff_runs", {})
        if self in runs:
            return runs[self], False
        unanswered = list(filter(_is_said, await contexts.find_unanswered(context)))
        store_name = await self._with_agent(lambda agent: agent._stream.access.database.name)
        recording = Recording(self._participants, join_team((store_name, self._name, self._participants)))
        run = _ContextState(recording, self._standing_seed, self._find_numbers, unanswered)

        async def hear(record: Record) -> None:
            if _is_said(record):
                run.waiting.append(record)
            if _ends_a_turn(record):
                await self._flush(run, run.recording.store)
            if record["type"] == "FunctionExecutionResultMessage":  # No memory is called between tool calls.
                await self._keep_in_budget(context, run)

        contexts.follow_context(context, hear, on_clear=recording.team.start_afresh)
        runs[self] = run
        self._runs.add(run)
        return run, await self._has_been_seeded(context)

    async def _flush(self, run: _ContextState, store: Callable[[Agent, Sequence[Record]], None]) -> None:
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
        said = (prompt_text(record["content"]) for record in heard if record["type"] == "UserMessage")
        budget = min(self._budget, self._compactor.budget // 3) if self._compactor else self._budget
        pins = self._compactor.pins if self._compactor else ()
        return resume_toward(
            agent, budget, "\n".join(said), pins, audience=self._audience, strategy=self._strategy
        )

    def tools(self) -> list[Callable[..., str]]:
        """For the agent to search what was compacted away, and to edit its memory."""
        return self._open_store().agent(self._name).tools(audience=self._audience)

    async def query(
        self, query: str | MemoryContent, cancellation_token: CancellationToken | None = None, **kwargs: Any
    ) -> MemoryQueryResult:
        """The stored passages that match, the best first. ``limit`` is the most to return."""
        words, limit = query if isinstance(query, str) else _entry_text(query), kwargs.get("limit", 10)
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
        note = Message(role="user", speaker="note", text=_entry_text(content))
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
        config = {
            "agent": self._name,
            "db": self._db and without_passwords(self._db),
            "participants": list(self._participants) or None,
            "audience": list(self._audience) if self._audience else None,
            "budget": self._budget,
            "strategy": self._strategy if isinstance(self._strategy, str) else dict(self._strategy),
            "context_budget": self._compactor and self._compactor.budget,
        }
        try:
            return StoreMemoryConfig.model_validate(config | self._options)
        except ValidationError:
            raise InputError(
                "Of export's options, JSON holds only a model's name, api_base and pins."
            ) from None

    @classmethod
    def _from_config(cls, config: StoreMemoryConfig) -> Self:
        return cls(**config.model_dump(exclude_none=True))


def _is_said(record: Record) -> bool:
    """System messages and seeds come from memories, this one or another, and are not history."""
    return record["type"] != "SystemMessage" and not contexts.seed_keys(record)


def _ends_a_turn(record: Record) -> bool:
    """A reply does, and so do results. A call waits for its results, to be stored with them."""
    is_reply = record["type"] == "AssistantMessage" and isinstance(record["content"], str)
    return is_reply or record["type"] == "FunctionExecutionResultMessage"


def _entry_text(entry: MemoryContent) -> str:
    if isinstance(entry.content, dict):
        return json.dumps(entry.content, ensure_ascii=False, default=str)
    if not isinstance(entry.content, str):
        raise InputError("A StoreMemory holds only text and JSON. Give a description in words.")
    return well_formed(entry.content)
