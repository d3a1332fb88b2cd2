"""The public Agent: one agent's memory in a store."""

import asyncio
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, Unpack

from handoff import formats, frameworks
from handoff.api.exporting import read
from handoff.api.forgetting import Forgotten, forget
from handoff.api.handoff import Handoff
from handoff.api.loading import load
from handoff.api.memory_tools import memory_tools
from handoff.api.threaded import threaded
from handoff.api.tools import Tools
from handoff.errors import HandoffWarning, InputError
from handoff.loop import run_sync
from handoff.memory import names
from handoff.memory.blocks import Blocks
from handoff.memory.consolidate import model_choice
from handoff.memory.consolidate.job import Consolidated, consolidate
from handoff.memory.db import schema
from handoff.memory.forget.selection import select_messages
from handoff.memory.ingest.appending import append_part
from handoff.memory.ingest.conversation import Conversation, Ingested
from handoff.memory.ingest.histories import ingest_history
from handoff.memory.ingest.importing import import_document
from handoff.memory.ingest.preparing import prepare_history, stamp_file
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.events import Event
from handoff.memory.log.stored import load_messages
from handoff.memory.log.stream import Stream
from handoff.memory.recall import strategies
from handoff.memory.recall.bank import Bank, Memory
from handoff.memory.recall.banks.procedural import Skills
from handoff.memory.recall.banks.short_term import ShortTerm
from handoff.memory.recall.banks.whiteboard import Whiteboard, whiteboard_of
from handoff.memory.recall.exporting import export_agent
from handoff.memory.recall.lookup import Period, PeriodKind, list_periods, recall_memories
from handoff.memory.recall.resume import resume
from handoff.memory.recall.search.nearest import embed_query
from handoff.messages import History, Message
from handoff.models.embedder import Embedder
from handoff.seed.amend import checked_texts
from handoff.seed.compose import Seed
from handoff.seed.request import SeedRequest
from handoff.settings import DEFAULT_BUDGET
from handoff.summary.options import WriterOptions, refuse_unknown_keywords
from handoff.summary.writer import Writer
from handoff.templates import Templates

Ids = Iterable[str] | None
Result = TypeVar("Result", Ingested, Consolidated, History, Handoff)

_A_DOCUMENT = re.compile(rb'\W{0,40}format"\s*:\s*"handoff"')


class ConsolidateOptions(WriterOptions, total=False):
    """The keywords of ``consolidate``. docs/store.md says what each does."""

    budget: int | None
    rebuild: bool


@dataclass(frozen=True)
class StoreOptions:
    """What a ``Store`` was opened with, which all its agents share."""

    banks: Mapping[str, Bank]
    embedder: Embedder | None
    templates: Templates
    template_folder: str | Path | None


class Agent:
    """Get one from ``Store.agent``. Only ``consolidate`` calls a language model."""

    def __init__(self, stream: Stream, options: StoreOptions) -> None:
        self._stream, self._options = stream, options
        self.name = stream.name
        self.blocks = Blocks(stream)
        self.short_term = ShortTerm(stream)
        self.skills = Skills(stream)

    @property
    def exists(self) -> bool:
        """Whether anything is stored for it."""
        with self._stream.read() as transaction:
            return transaction.exists

    @property
    def whiteboard(self) -> Whiteboard:
        """Its team's whiteboard, with this agent as the member."""
        return whiteboard_of(self._stream)

    def append(self, messages: Any, *, conversation: str | None = None, participants: Ids = None) -> None:
        """Store new messages, in any format that ``read`` knows. They are on the disk when this returns."""
        if isinstance(messages, str | bytes | os.PathLike):
            raise InputError(
                'append takes messages, such as [{"role": "user", "content": …}]. ingest takes a file.'
            )
        if isinstance(messages, Message) or (isinstance(messages, Mapping) and "role" in messages):
            messages = [messages]
        if isinstance(messages, list | tuple) and not messages:
            return
        part = formats.read_part(messages)
        # Only a conversation with a name of its own keeps its participants from one call to the next.
        people = None if conversation is not None and participants is None else names.people(participants)
        unnamed = f"appended {names.circle_topic(people or ())}"  # One for each set of people.
        name = unnamed if conversation is None else names.checked(conversation, "a conversation's name")
        with self._stream.write() as transaction:
            append_part(Conversation(transaction, name, people), part)
        _warn_of(part.history)

    def ingest(
        self,
        source: Any,
        *,
        conversation: int | str | None = None,
        participants: Ids = None,
        format: str | None = None,
    ) -> Ingested:
        """Store what is new in a whole history (a path, messages or a live agent), or import a Handoff.

        ``conversation`` is which one of a file's, from 0, or else a name to know the history by.
        """
        people = None if participants is None else names.people(participants)
        path = Path(source) if isinstance(source, str | os.PathLike) and os.path.isfile(source) else None  # noqa: PTH113
        if path and _is_a_document(path):
            source = load(path)
        if isinstance(source, Handoff):
            with self._stream.write() as transaction:
                imported = import_document(transaction, source._document, people)
            return _warn_of(imported)
        number = conversation if isinstance(conversation, int) else None
        stamp = stamp_file(path, number) if path else None
        history = read(source, format=format, conversation=number)
        where = names.path_as_text(path) if path else ""
        prepared = prepare_history(history, self._stream.lineage_prefixes, people, where, stamp)
        name = names.checked(conversation, "a conversation's name") if isinstance(conversation, str) else None
        with self._stream.write() as transaction:
            done = ingest_history(transaction, prepared, name)
        return _warn_of(Ingested(done.added, done.completed, (*history.warnings, *done.warnings)))

    async def aconsolidate(self, **options: Unpack[ConsolidateOptions]) -> Consolidated:
        """Summarize what is new, and bring each person's block up to date."""
        return _warn_of(await self._consolidate(options))

    def consolidate(self, **options: Unpack[ConsolidateOptions]) -> Consolidated:
        """``aconsolidate`` for sync code. It also works inside a running event loop."""
        return _warn_of(run_sync(self._consolidate(options)))

    async def _consolidate(self, options: ConsolidateOptions) -> Consolidated:
        refuse_unknown_keywords("consolidate", options, ConsolidateOptions)
        self._stream.require("write")
        chosen = await asyncio.to_thread(partial(model_choice.choose, self._stream.access, **options))
        templates = None if options.get("templates") else self._options.templates
        writer = Writer(options, chosen.client, templates, options.get("budget"))
        rebuild, progress = options.get("rebuild", False), options.get("progress")
        done = await consolidate(
            self._stream, writer, self._options.embedder, rebuild=rebuild, progress=progress
        )
        await asyncio.to_thread(chosen.remember)
        return done

    def resume(
        self,
        budget: int = DEFAULT_BUDGET,
        task: str | None = None,
        *,
        audience: Ids = None,
        strategy: strategies.Strategy = "resume",
        key: str | None = None,
    ) -> Seed:
        """A seed of at most ``budget`` tokens, holding only what all of ``audience`` may see."""
        shared, stream = self._options, self._stream
        weights = strategies.resolve_weights(strategy, shared.banks)
        for name in shared.banks:
            if not stream.allows("read", f"banks/{names.escape_segment(name)}"):
                weights.pop(name, None)
        with self._scope(audience) as scope:
            request = SeedRequest(budget, task, key)
            return resume(scope, request, weights, shared.banks, shared.embedder, shared.templates)

    def amend(self, pins: Sequence[str] = (), drop: Sequence[str] = ()) -> None:
        """Pin texts for every audience, and keep lines that hold a text in ``drop`` out of its seeds."""
        data = {"pins": checked_texts(pins, "a pin"), "drops": checked_texts(drop, "dropped")}
        with self._stream.write() as transaction:
            transaction.record("owner", "amendment", {"participants": (), **data})

    def recall(self, query: str, *, audience: Ids = None, limit: int = 10) -> list[Memory]:
        """The passages that best match ``query``. A name such as ``m12`` gives that message whole."""
        if not isinstance(query, str) or not isinstance(limit, int) or limit < 1:
            raise InputError("Give the words to look for as text, and a limit of 1 or more.")
        self._stream.require("read")
        vector = embed_query(self._options.embedder, query)
        with self._scope(audience) as scope:
            return recall_memories(scope, query, limit, vector)

    def episodes(self, by: PeriodKind = "day", *, audience: Ids = None) -> list[Period]:
        """The episode summaries, by day, week or month in the agent's time zone."""
        with self._scope(audience) as scope:
            return list_periods(scope, by)

    def history(self, *, audience: Ids = None) -> History:
        """Every stored message, in time order."""
        with self._scope(audience) as scope:
            stored = load_messages(scope.transaction, scope.sees(schema.messages))
        return History(format="store", messages=tuple(one.message for one in stored))

    def export(self, *, audience: Ids = None) -> Handoff:
        """A Handoff of what is stored now. Extracts stand in for what is not yet consolidated."""
        with self._scope(audience) as scope:
            doc = Handoff(export_agent(scope), self._options.template_folder)
        return _warn_of(doc)

    def log(self, after: int = 0, limit: int | None = None) -> list[Event]:
        """Its events, from the one after the cursor ``after``."""
        if not all(isinstance(one, int) and 0 <= one < 2**63 for one in (after, limit or 0)):
            raise InputError(
                "The cursor must be an event's id, or 0 for the start, and a limit cannot be negative."
            )
        with self._stream.read() as transaction:
            events = transaction.events(after=after)
            return list(
                islice((one for one in events if self._stream.access.allows("read", one.topic)), limit)
            )

    def forget(
        self, person: str | None = None, *, conversation: str | None = None, before: date | str | None = None
    ) -> Forgotten:
        """Erase the agent, or its messages that meet all that is given, with all made from them."""
        return forget(self._stream.access, [self.name], select_messages(person, conversation, before))

    def tools(self, *, audience: Ids = None, prefix: str = "") -> Tools:
        """Function tools for the agent to read and edit its memory, as far as ``audience`` allows."""
        return memory_tools(self._stream, self.recall, names.audience(audience), prefix)

    aappend = threaded(append)
    aresume = threaded(resume)
    arecall = threaded(recall)
    aepisodes = threaded(episodes)
    ahistory = threaded(history)
    aexport = threaded(export)
    alog = threaded(log)
    aamend = threaded(amend)
    aforget = threaded(forget)

    async def aingest(self, source: Any, **options: Any) -> Ingested:
        """``ingest`` for async code. A live agent is read on this loop, to which it may be bound."""
        if framework := frameworks.find(source):
            source = await framework.read(source)
        return await asyncio.to_thread(self.ingest, source, **options)

    @contextmanager
    def _scope(self, audience: Ids) -> Iterator[AgentScope]:
        people = names.audience(audience)
        with self._stream.read() as transaction:
            yield AgentScope(transaction, people)

    def __repr__(self) -> str:
        return f"<Agent {self.name!r} of <Store {self._stream.access.database.name}>>"


def _is_a_document(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return bool(_A_DOCUMENT.match(file.read(400).replace(b"\0", b"")))
    except OSError:
        return False  # Reading it as a history will say why.


def _warn_of(result: Result) -> Result:
    for warning in result.warnings:
        warnings.warn(warning, HandoffWarning, stacklevel=3)
    return result
