"""``handoff doctor``."""

import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from handoff import settings, tokens
from handoff.cli import options
from handoff.cli.output import result
from handoff.cli.stored import open_store
from handoff.errors import HandoffError
from handoff.loop import run_sync
from handoff.text import counted
from handoff.wrapper import printable


def _check_model(model: str | None, api_base: str | None, context_window: int | None) -> str:
    from handoff.models.client import HARMLESS_PROMPT, Client

    client = Client(model, api_base=api_base, context_window=context_window)
    readiness = client.readiness()
    if not readiness.ready:
        raise HandoffError(f"{client.name}: {readiness.detail}")
    where = f" at {client.address}" if client.address else ""
    found = f"{client.name}{where}, window {client.context_window:,}: {readiness.detail}"
    if client.small or client.is_absent:
        return found
    run_sync(client.complete(HARMLESS_PROMPT, 16))
    return f"{found} It answered a test prompt."


def _check_home() -> str:
    folder = settings.home()
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise HandoffError(f"{folder} cannot be written. Set HANDOFF_HOME to a folder that can.")
    return str(folder)


def _check_store(db: str | None) -> str:
    from handoff.memory.consolidate.model_choice import last_used
    from handoff.memory.db.address import locate

    url = locate(db)
    if url.drivername == "sqlite" and not Path(url.database or "").exists():
        if not os.access(Path(url.database or "").parent, os.W_OK):
            raise HandoffError(
                f"{url.database} cannot be made. Choose a folder that exists and can be written."
            )
        return f"{url.database} will be made at its first use"
    with open_store(db) as store:
        access = store._access
        model = last_used(access).get("name", "none yet")
        return f"{access.database.name}, {counted(len(store.agents()), 'agent')}, last model: {model}"


def _check_settings() -> str:
    settings.seed_budget(None)
    places = {name: place for place, values in reversed(settings.read_sources().items()) for name in values}
    named = [f"{name} ({place})" for name, place in sorted(places.items()) if name.startswith("HANDOFF_")]
    return f"{', '.join(named) or 'none set'}. Your own file is {settings.own_file()}"


def _suggest_coding_agents() -> None:
    from handoff.models.commands import list_installed

    if installed := list_installed():
        result(f"tip   --model {' or '.join(installed)} summarizes on your own login, with no API key.")


def doctor(
    model: options.Model = None,
    api_base: options.ApiBase = None,
    context_window: options.ContextWindow = None,
    db: options.Db = None,
) -> None:
    """Check the model, cache, store and settings. A hosted model gets one tiny test prompt."""
    checks: dict[str, Callable[[], str]] = {
        "handoff": lambda: f"{version('handoff-context')} on Python {sys.version.split()[0]}",
        "settings": _check_settings,
        "tokens": lambda: f"o200k_base counts 'hello world' as {tokens.count('hello world')}",
        "cache": _check_home,
        "store": lambda: _check_store(db),
        "model": lambda: _check_model(model, api_base, context_window),
    }
    failed = []
    for name, check in checks.items():
        try:
            result(printable(f"ok    {name}: {check()}"))
        except HandoffError as error:
            failed.append(name)
            result(printable(f"FAIL  {name}: {error}"))
    if not (model or settings.find_anywhere("HANDOFF_MODEL")):
        _suggest_coding_agents()
    if failed:
        raise HandoffError(f"Not ready: {', '.join(failed)}. The lines above say what to do.")
