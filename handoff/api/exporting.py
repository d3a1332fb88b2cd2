"""Reading a history and exporting it. The pipeline is imported on use, to keep ``handoff seed`` quick."""

import asyncio
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, cast

from handoff.api.handoff import Handoff
from handoff.document import Document
from handoff.errors import HandoffWarning, InputError
from handoff.loop import run_sync
from handoff.messages import History
from handoff.seed.amend import checked_texts
from handoff.summary.options import ExportMode, WriterOptions, refuse_unknown_keywords
from handoff.wrapper import inline

if TYPE_CHECKING:
    from handoff.summary.writer import Cache, Writer

W = TypeVar("W", bound="Writer")


class ExportOptions(WriterOptions, total=False):
    """The keywords of ``export``. docs/library.md says what each does."""

    timeout: float | None
    format: str | None
    conversation: int | None
    timezone: str | None
    name: str | None
    pins: Sequence[str]
    since_seed: bool
    summary_only: bool
    cache: "bool | Cache"
    retry_degraded: bool


@dataclass(frozen=True)
class Estimate:
    """What an export would take, leaving out cached replies and retries. An unknown ``cost`` is None."""

    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None


async def aread(
    source: Any, format: str | None = None, conversation: int | None = None, timezone: str | None = None
) -> History:
    from handoff import formats, frameworks, hosts

    if hosts.is_session(source):
        history = hosts.read_session(source, format=format, conversation=conversation)
    elif framework := frameworks.find(source):
        history = await framework.read(source)
    else:
        history = formats.read(source, format=format, conversation=conversation)
    return formats.in_timezone(history, timezone)


def read(
    source: Any, *, format: str | None = None, conversation: int | None = None, timezone: str | None = None
) -> History:
    """The messages of a file, a message list or a live agent, in one neutral form."""
    return run_sync(aread(source, format, conversation, timezone))


def _name(source: Any, options: ExportOptions) -> tuple[str, bool]:
    """What to call the agent, and whether the user chose that."""
    is_path = isinstance(source, str | os.PathLike)
    chosen = options.get("name") or (None if is_path else getattr(source, "name", None))
    is_named = isinstance(chosen, str)
    name = str(chosen) if is_named else Path(source).stem if is_path and source != "-" else "agent"
    return inline(name.encode(errors="replace").decode())[:60], is_named


@contextmanager
def _open_writer(
    kind: type[W], options: ExportOptions, budget: int | None = None, writes_smaller_briefs: bool = True
) -> Iterator[W]:
    from handoff.models.cache import ReplyCache

    refuse_unknown_keywords("export", options, ExportOptions)
    timeout, cache = options.get("timeout"), options.get("cache", True)
    if timeout is not None and not timeout >= 0:
        raise InputError(f"The timeout must be a number of seconds from 0 up, not {timeout}.")
    mode = ExportMode(
        is_report=options.get("since_seed", False),
        retry_degraded=options.get("retry_degraded", False),
        writes_smaller_briefs=writes_smaller_briefs,
        deadline=None if timeout is None else asyncio.get_running_loop().time() + timeout,
    )
    writer = kind(options, budget=budget, mode=mode)
    with ExitStack() as stack:
        if cache is True and not writer.client.is_absent:
            writer.cache = stack.enter_context(closing(ReplyCache()))
        elif hasattr(cache, "put"):
            writer.cache = cast("Cache", cache)
        yield writer


async def _read_source(source: Any, options: ExportOptions) -> History:
    return await aread(source, options.get("format"), options.get("conversation"), options.get("timezone"))


async def _run(
    kind: type[W], source: Any, options: ExportOptions, budget: int | None, writes_smaller_briefs: bool = True
) -> tuple[Document, W]:
    from handoff.summary.pipeline import build_document

    pins, (name, is_named) = checked_texts(options.get("pins"), "a pin"), _name(source, options)
    with _open_writer(kind, options, budget, writes_smaller_briefs) as writer:
        history = await _read_source(source, options)
        return await build_document(history, writer, name, pins, options.get("progress"), is_named), writer


def as_handoff(document: Document, options: ExportOptions) -> Handoff:
    from handoff.summary.assemble import without_messages

    kept = without_messages(document) if options.get("summary_only") else document
    return Handoff(kept, options.get("templates"))


async def _export(
    source: Any, options: ExportOptions, budget: int | None, writes_smaller_briefs: bool = True
) -> Handoff:
    from handoff.summary.writer import Writer

    document, _ = await _run(Writer, source, options, budget, writes_smaller_briefs)
    return as_handoff(document, options)


async def awrite_notes(source: Any, **options: Unpack[ExportOptions]) -> None:
    """Cache the notes on each finished episode, so that a later export needs one round of calls."""
    from handoff.summary.pipeline import write_notes_ahead
    from handoff.summary.writer import Writer

    with _open_writer(Writer, options) as writer:
        await write_notes_ahead(await _read_source(source, options), writer)


def _with_warnings(doc: Handoff) -> Handoff:
    for warning in doc.warnings:
        warnings.warn(warning, HandoffWarning, stacklevel=3)
    return doc


async def aexport(source: Any, *, budget: int | None = None, **options: Unpack[ExportOptions]) -> Handoff:
    """Summarize a path, a message list or a live agent into a Handoff. The source is not changed.

    Briefs are written for seeds of ``budget`` tokens and its halves.
    """
    return _with_warnings(await _export(source, options, budget))


async def aexport_for_one_seed(source: Any, budget: int, options: ExportOptions) -> Handoff:
    """Only one seed will be cut from it, so no briefs for smaller ones are paid for."""
    return _with_warnings(await _export(source, options, budget, writes_smaller_briefs=False))


def export(source: Any, *, budget: int | None = None, **options: Unpack[ExportOptions]) -> Handoff:
    """``aexport`` for sync code. It also works inside a running event loop."""
    return _with_warnings(run_sync(_export(source, options, budget)))


def estimate(source: Any, *, budget: int | None = None, **options: Unpack[ExportOptions]) -> Estimate:
    """What ``export`` would take with the same arguments. No model is called, loaded or downloaded."""
    from handoff.summary.estimate import Estimator

    _, tally = run_sync(_run(Estimator, source, options, budget))
    cost = tally.client.cost(tally.input_tokens, tally.output_tokens)
    return Estimate(tally.client.name, tally.calls, tally.input_tokens, tally.output_tokens, cost)
