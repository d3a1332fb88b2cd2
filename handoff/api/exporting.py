"""Reading a history and exporting it. The pipeline is imported on use, to keep ``handoff seed`` quick."""

import asyncio
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

from handoff.api.handoff import Handoff
from handoff.document import Document
from handoff.errors import HandoffWarning, InputError
from handoff.loop import run_sync
from handoff.messages import History
from handoff.models.base import Model
from handoff.templates import Templates
from handoff.wrapper import inline

if TYPE_CHECKING:
    from handoff.summary.writer import Writer

W = TypeVar("W", bound="Writer")


class ExportOptions(TypedDict, total=False):
    """The keywords of ``export``. docs/library.md says what each does."""

    model: str | Model | None
    api_base: str | None
    context_window: int | None
    concurrency: int | None
    max_cost: float | None
    timeout: float | None
    format: str | None
    conversation: int | None
    name: str | None
    pins: Sequence[str]
    focus: str | None
    templates: str | Path | None
    episode_tokens: int | None
    summary_only: bool
    cache: bool
    retry_degraded: bool
    progress: Callable[[int, int], None] | None


@dataclass(frozen=True)
class Estimate:
    """What an export would take, leaving out cached replies and retries. An unknown ``cost`` is None."""

    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None


async def aread(source: Any, format: str | None = None, conversation: int | None = None) -> History:
    from handoff import formats, frameworks, hosts

    if hosts.is_session(source):
        return hosts.read_session(source, format=format, conversation=conversation)
    if framework := frameworks.find(source):
        return await framework.read(source)
    return formats.read(source, format=format, conversation=conversation)


def read(source: Any, *, format: str | None = None, conversation: int | None = None) -> History:
    """The messages of a file, a message list or a live agent, in one neutral form."""
    return run_sync(aread(source, format, conversation))


def checked_pins(given: Sequence[str] | None) -> list[str]:
    pins = [given] if isinstance(given, str) else list(given or ())
    for pin in pins:
        if not isinstance(pin, str) or not pin.strip() or pin.encode(errors="ignore").decode() != pin:
            raise InputError(f"{pin!r} cannot be a pin. Give text that is not blank and is valid Unicode.")
    return pins


def _name(source: Any, options: ExportOptions) -> tuple[str, bool]:
    """What to call the agent, and whether the user chose that."""
    is_path = isinstance(source, str | os.PathLike)
    chosen = options.get("name") or (None if is_path else getattr(source, "name", None))
    is_named = isinstance(chosen, str)
    name = str(chosen) if is_named else Path(source).stem if is_path and source != "-" else "agent"
    return inline(name.encode(errors="replace").decode())[:60], is_named


async def _run(kind: type[W], source: Any, options: ExportOptions) -> tuple[Document, W]:
    from handoff.models.cache import ReplyCache
    from handoff.models.client import Client
    from handoff.summary.pipeline import build

    if unknown := sorted(options.keys() - ExportOptions.__annotations__.keys()):
        raise TypeError(f"export() got an unexpected keyword argument {unknown[0]!r}")
    pins, timeout = checked_pins(options.get("pins")), options.get("timeout")
    if timeout is not None and not timeout >= 0:
        raise InputError(f"The timeout must be a number of seconds from 0 up, not {timeout}.")
    deadline = None if timeout is None else asyncio.get_running_loop().time() + timeout
    history = await aread(source, options.get("format"), options.get("conversation"))
    client = Client(
        options.get("model"),
        api_base=options.get("api_base"),
        context_window=options.get("context_window"),
        concurrency=options.get("concurrency"),
        max_cost=options.get("max_cost"),
    )
    with ExitStack() as stack:
        writer = kind(
            client,
            Templates(options.get("templates")),
            cache=stack.enter_context(closing(ReplyCache())) if options.get("cache", True) else None,
            focus=options.get("focus"),
            episode_tokens=options.get("episode_tokens"),
            retry_degraded=options.get("retry_degraded", False),
            deadline=deadline,
        )
        name, is_named = _name(source, options)
        return await build(history, writer, name, pins, options.get("progress"), is_named), writer


async def _export(source: Any, options: ExportOptions) -> Handoff:
    from handoff.summary.writer import Writer

    document, _ = await _run(Writer, source, options)
    if options.get("summary_only"):
        document = document.model_copy(update={"messages": None})
    return Handoff(document, options.get("templates"))


def _with_warnings(doc: Handoff) -> Handoff:
    for warning in doc.warnings:
        warnings.warn(warning, HandoffWarning, stacklevel=3)
    return doc


async def aexport(source: Any, **options: Unpack[ExportOptions]) -> Handoff:
    """Summarize a path, a message list or a live agent into a Handoff. The source is not changed."""
    return _with_warnings(await _export(source, options))


def export(source: Any, **options: Unpack[ExportOptions]) -> Handoff:
    """``aexport`` for sync code. It also works inside a running event loop."""
    return _with_warnings(run_sync(_export(source, options)))


def estimate(source: Any, **options: Unpack[ExportOptions]) -> Estimate:
    """What ``export`` would take with the same arguments. No model is called, loaded or downloaded."""
    from handoff.summary.estimate import Estimator

    _, tally = run_sync(_run(Estimator, source, options))
    cost = tally.client.cost(tally.input_tokens, tally.output_tokens)
    return Estimate(tally.client.name, tally.calls, tally.input_tokens, tally.output_tokens, cost)
