"""Exports that never hold an agent up for long: begun early, waited for briefly, and never fatal."""

import asyncio
import contextvars
import hashlib
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

from handoff.api.exporting import ExportOptions, aexport, aexport_for_one_seed, aread, awrite_notes
from handoff.api.handoff import Handoff
from handoff.errors import HandoffWarning, InputError
from handoff.formats.content import joined
from handoff.frameworks.lists import MessageShape
from handoff.frameworks.seed_keys import is_own_key
from handoff.frameworks.seed_messages import rewrite_seeds
from handoff.messages import History, Message
from handoff.models.choose import choose_backend
from handoff.summary.options import refuse_unknown_keywords
from handoff.wrapper import escape, find_seeds, unwrap_all

WAIT_SECONDS = 8.0
"""How long an agent waits for a summary, unless ``timeout`` is given."""

_SECOND_WAIT_SECONDS = 1.0  # For a model that still owes an earlier summary.
_JOB_SECONDS = 900
_JOBS_KEPT = 256


@dataclass(frozen=True)
class SummaryJob:
    future: Future[Any]
    loop: asyncio.AbstractEventLoop
    options: ExportOptions  # Keeps the model alive, so that no other gets its id.

    @property
    def is_lost(self) -> bool:
        """Its loop was closed or stopped before it ended."""
        return self.future.cancelled() or not (self.future.done() or self.loop.is_running())

    @property
    def document(self) -> Handoff | None:
        has_succeeded = self.future.done() and not self.is_lost and self.future.exception() is None
        return self.future.result() if has_succeeded else None


class _RecentTable:
    """A bounded table for the whole process: ``compact`` is a function, and has no object to keep one in."""

    def __init__(self) -> None:
        self._values: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        return self._values.get(key)

    def put(self, key: Hashable, value: Any) -> None:
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > _JOBS_KEPT:
                self._values.popitem(last=False)

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._values.pop(key, None)


@dataclass(frozen=True)
class _StandIn:
    """A seed made with no model, while the model's summary is still on its way."""

    job: SummaryJob
    write: Callable[[Handoff], str]


_jobs = _RecentTable()
_held_notes = _RecentTable()  # With the disk cache off, each list's notes wait here for its threshold.
_stand_ins = _RecentTable()  # By their text.


def with_late_summary(messages: list[Any], shapes: Sequence[MessageShape]) -> list[Any]:
    """``messages``, or a list in which a summary that came late has taken its stand-in's place."""
    late = {}
    for seed in (seed for one in shapes for seed in one.seeds):
        stand_in: _StandIn | None = _stand_ins.get(seed.text)
        if stand_in and (stand_in.job.future.done() or stand_in.job.is_lost):
            _stand_ins.drop(seed.text)
            if doc := stand_in.job.document:
                late[seed.text] = stand_in.write(doc)
    return rewrite_seeds(messages, lambda seed: late.get(seed.text, seed.text)) if late else messages


class Summarizer:
    """Exports the first part of a message list. A part is known by its content, so work is shared."""

    def __init__(self, seed_budget: int, options: ExportOptions, has_participants: bool = False) -> None:
        refuse_unknown_keywords("compact", options, ExportOptions)
        if not isinstance(model := options.get("model"), str | None):
            # Refused now: at the threshold, a wrong object would pass for a model that is down.
            choose_backend(model, options.get("api_base"), options.get("context_window"))
        self._seed_budget, self._has_participants = seed_budget, has_participants
        self._late: SummaryJob | None = None
        self._options = options.copy()
        timeout = self._options.pop("timeout", None)
        self._wait = WAIT_SECONDS if timeout is None else timeout
        if not self._wait >= 0:
            raise InputError(f"The timeout must be a number of seconds from 0 up, not {timeout}.")
        settings = sorted((name, _identify_option(value)) for name, value in self._options.items())
        self._settings = repr((seed_budget, has_participants, settings)).encode()

    def keys(self, shapes: Sequence[MessageShape]) -> list[bytes]:
        """A key for each prefix of a list, from the empty one to the whole."""
        running = hashlib.blake2b(self._settings, digest_size=16)
        keys = [running.digest()]
        for shape in shapes:
            running.update(shape.digest)
            keys.append(running.digest())
        return keys

    def find(self, key: Hashable) -> SummaryJob | None:
        job: SummaryJob | None = _jobs.get(key)
        return None if job is None or job.is_lost else job

    async def _read_turns(self, earlier: list[Any]) -> History:
        history = await aread(earlier)
        if self._has_participants:
            first = next((at for at, message in enumerate(history.messages) if message.role == "user"), 0)
            said = tuple(_without_typed_seeds(one, at == first) for at, one in enumerate(history.messages))
            history = history.model_copy(update={"messages": said})
        if history.format == "pydantic-ai":
            return history  # Its system messages are the instructions, which each request repeats.
        return history.model_copy(update={"messages": tuple(map(_as_notice, history.messages))})

    def start_export(self, messages: list[Any], keys: Sequence[bytes]) -> SummaryJob:
        options = self._with_cache(keys[1])

        async def export() -> Handoff:
            return await aexport_for_one_seed(await self._read_turns(messages), self._seed_budget, options)

        return self._start(keys[-1], export)

    def start_notes(self, messages: list[Any], keys: Sequence[bytes], step: int) -> None:
        """Once for each ``step`` of a list's growth. A failure is not reported: the export meets it again."""
        earlier = (self.find((keys[1], done)) for done in range(step))
        if any(job and not job.future.done() for job in earlier):
            return  # A second job would pay again for the notes that the first is writing.
        options = self._with_cache(keys[1])

        async def write_notes() -> None:
            await awrite_notes(await self._read_turns(messages), **options)

        self._start((keys[1], step), write_notes)

    def _with_cache(self, opening: bytes) -> ExportOptions:
        if self._options.get("cache", True) is not False:
            return self._options
        if (notes := _held_notes.get(opening)) is None:
            _held_notes.put(opening, notes := _RecentTable())
        return self._options | ExportOptions(cache=notes)

    def _start(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, Any]]) -> SummaryJob:
        if job := self.find(key):
            return job

        async def bounded() -> Any:
            async with asyncio.timeout(_JOB_SECONDS):
                return await work()

        # In the agent's context, a framework would stream the summary to the user as the agent's reply.
        loop = asyncio.get_running_loop()
        future = contextvars.Context().run(asyncio.run_coroutine_threadsafe, bounded(), loop)
        _jobs.put(key, job := SummaryJob(future, loop, self._options))
        return job

    async def write_seed(
        self, messages: list[Any], shapes: Sequence[MessageShape], write: Callable[[Handoff], str]
    ) -> str:
        """What ``write`` makes of the model's document or, failing that, of one made with no model."""
        keys = self.keys(shapes)
        if (early := self.find(keys[-1])) and early.future.done() and not early.document:
            _jobs.drop(keys[-1])  # It failed some turns ago, and the model may be back.
        job = self.start_export(messages, keys)
        _held_notes.drop(keys[1])
        is_behind = bool(self._late and not (self._late.future.done() or self._late.is_lost))
        is_behind |= any(_stand_ins.get(seed.text) for one in shapes for seed in one.seeds)
        await _wait_for(job.future, min(self._wait, _SECOND_WAIT_SECONDS) if is_behind else self._wait)
        if job.future.done():
            _jobs.drop(keys[-1])
        if document := job.document:
            return write(document)
        # With no model only the input can be at fault, so that error is raised as it is.
        without_model = self._options | ExportOptions(model="none", api_base=None, context_window=None)
        seed = write(
            await aexport(await self._read_turns(messages), budget=self._seed_budget, **without_model)
        )
        if job.future.done() and not job.document:
            cause = "was stopped" if job.is_lost else f"failed ({str(job.future.exception()) or 'timed out'})"
            _warn_caller(f"The summarizer {cause}, so this seed was made with no model.")
        else:
            self._late = job
            _stand_ins.put(seed, _StandIn(job, write))
            _warn_caller(
                "The summarizer is late, so this seed was made with no model. To wait longer, give timeout=."
            )
        return seed


def _identify_option(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_identify_option(one) for one in value]
    # A path, a bound method or a lambda is often a new object at each call.
    if isinstance(value, MethodType):
        return id(value.__self__), id(value.__func__)
    if isinstance(value, FunctionType):
        captured = (
            *(value.__closure__ or ()),
            *(value.__defaults__ or ()),
            *(value.__kwdefaults__ or {}).values(),
        )
        return id(value.__code__), *map(id, captured)
    return value if isinstance(value, str | int | float | Path | None) else id(value)


async def _wait_for(future: Future[Any], seconds: float) -> None:
    """Neither the time running out nor the caller's cancellation stops the job."""
    waiting = asyncio.wrap_future(future)
    waiting.add_done_callback(lambda done: done.cancelled() or done.exception())  # Marks an error as seen.
    await asyncio.wait([waiting], timeout=seconds)


def _warn_caller(message: str) -> None:
    warnings.warn(message, HandoffWarning, stacklevel=3)


def _without_typed_seeds(message: Message, is_first: bool) -> Message:
    """A seed that a participant may have typed is only their words. Ours open the first user turn."""
    if message.role != "user" or message.speaker == "handoff":
        return message
    seeds, rest = unwrap_all(message.text)
    ours = list(takewhile(lambda seed: is_first and is_own_key(seed.key), seeds))
    typed = joined([*(seed.text for seed in seeds[len(ours) :]), rest])
    if not find_seeds(typed)[0]:
        return message
    return message.model_copy(update={"text": joined([*(seed.text for seed in ours), escape(typed)])})


def _as_notice(message: Message) -> Message:
    """A system message among the turns is not kept as the prompt is, so it must reach the summary."""
    return message.model_copy(update={"speaker": "system message"}) if message.is_system_prompt else message
