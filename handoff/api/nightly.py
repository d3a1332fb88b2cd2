"""The public nightly run."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Unpack, cast, get_args

from handoff.api.store import Store
from handoff.errors import InputError
from handoff.formats import registry
from handoff.hosts.sessions import find_session, is_ref
from handoff.jobs import out, walk
from handoff.jobs.estimate import estimate_run
from handoff.jobs.plan import AgentFrom, Plan, RunOptions
from handoff.jobs.report import Report
from handoff.jobs.run import Run
from handoff.loop import run_sync
from handoff.memory import names
from handoff.memory.consolidate.model_choice import choose
from handoff.memory.log.agent_settings import checked_timezone
from handoff.models.threads import in_thread
from handoff.summary.options import refuse_unknown_keywords

Place = str | os.PathLike[str]


class NightlyOptions(RunOptions, total=False):
    """The keywords of ``nightly``. docs/nightly.md says what each does."""

    db: Store | Place | None
    agent_from: AgentFrom
    participants: Iterable[str] | None
    exclude: Iterable[str] | None
    format: str | None
    timezone: str | None
    out: Place | None
    rebuild: bool
    dry_run: bool
    budget: int | None


async def anightly(*paths: Place, **options: Unpack[NightlyOptions]) -> Report:
    """Store what is new under ``paths``, and summarize every agent that has something new.

    Only bad arguments and a store that cannot be opened raise. All else is in the report: see its ``ok``.
    """
    return await run_nightly(paths, options)


def nightly(*paths: Place, **options: Unpack[NightlyOptions]) -> Report:
    """``anightly`` for sync code. It also works inside a running event loop."""
    return run_sync(run_nightly(paths, options))


async def run_nightly(
    paths: Sequence[Place], options: NightlyOptions, on_start: Callable[[Run], None] | None = None
) -> Report:
    """``on_start`` gets the run, which can still report after this is cancelled."""
    plan, progress = await in_thread(partial(make_plan, paths, options)), options.get("progress")
    async with _open_store(options.get("db")) as store:
        chosen = await in_thread(partial(choose, store._access, **plan.options))
        if options.get("dry_run"):
            return await estimate_run(store._access, plan, chosen.client, progress)
        if plan.out:
            await in_thread(partial(out.prepare_folder, store._access, plan.out))
        run = Run(store._access, plan, chosen, store._options.embedder, progress)
        if on_start:
            on_start(run)
        await run.finish()
        return run.report()


def make_plan(paths: Sequence[Place], options: NightlyOptions) -> Plan:
    """Bad usage is refused here, before it could fail every file in turn."""
    refuse_unknown_keywords("nightly", options, NightlyOptions)
    agent_from = options.get("agent_from", "file")
    format, timezone = options.get("format"), options.get("timezone")
    if agent_from not in get_args(AgentFrom):
        raise InputError(f"An agent cannot come from {agent_from!r}. Choose file or dir.")
    if format is not None:
        registry.by_name(format)
    store, templates = options.get("db"), options.get("templates")
    if templates is None and isinstance(store, Store):
        templates = store._options.template_folder
    writing = {name: options.get(name) for name in RunOptions.__annotations__ if name != "progress"}
    places = [find_session(str(path)).log if is_ref(path) else path for path in paths]
    return Plan(
        paths=tuple(map(str, walk.resolve_roots([os.fspath(place) for place in places]))),
        agent_from=agent_from,
        format=format,
        timezone=None if timezone is None else checked_timezone(timezone),
        out=_absolute_path(options.get("out")),
        rebuild=options.get("rebuild", False),
        options=cast(RunOptions, writing | {"templates": _absolute_path(templates)}),
        participants=names.people(options.get("participants")),
        budget=options.get("budget"),
        exclude=(exclude,) if isinstance(exclude := options.get("exclude") or (), str) else tuple(exclude),
    )


def _absolute_path(place: Place | None) -> str | None:
    return None if place is None else str(Path(place).expanduser().absolute())


@asynccontextmanager
async def _open_store(db: Store | Place | None) -> AsyncIterator[Store]:
    if isinstance(db, Store):
        yield db
        return
    with await in_thread(partial(Store, db)) as store:
        yield store
