"""Giving a seed to an agent."""

import os
from pathlib import Path
from typing import Any

from handoff.api.handoff import Handoff
from handoff.errors import InputError
from handoff.loop import run_sync
from handoff.seed.compose import Seed
from handoff.settings import DEFAULT_BUDGET


async def ainject(
    doc: Handoff | Seed,
    into: Any,
    *,
    budget: int = DEFAULT_BUDGET,
    task: str | None = None,
    key: str | None = None,
    include_system: bool = False,
    templates: str | Path | None = None,
    format: str | None = None,
) -> Any:
    """Add a seed to a message list or a live agent, replacing one that has the same key.

    A list or a request body gives a new one. A live agent is changed and returned.
    A path gives the file's new text; the file is not written.
    """
    from handoff import formats, frameworks, hosts
    from handoff.frameworks.base import SeedText, parse_seed
    from handoff.frameworks.window import place_in_data

    if isinstance(doc, Handoff):
        doc = doc.seed(budget, task, key=key, include_system=include_system, templates=templates)
    elif not isinstance(doc, Seed):
        raise InputError(f"inject takes a Handoff or a Seed, not a {type(doc).__name__}. Use export or load.")
    elif task is not None or key is not None:
        raise InputError(
            "A Seed is already cut. Give the task and the key to doc.seed(...), or inject the doc."
        )
    if hosts.is_ref(into):
        raise InputError(
            f"{into} can only be read. Use `handoff continue`, or `handoff setup` for the hooks."
        )
    text = SeedText.of(parse_seed(doc))
    if framework := frameworks.find(into):
        return await framework.inject(into, text)
    if isinstance(into, str | os.PathLike):
        return formats.place_in_file(into, text, format=format)
    return place_in_data(into, text.wrapped, format)


def inject(
    doc: Handoff | Seed,
    into: Any,
    *,
    budget: int = DEFAULT_BUDGET,
    task: str | None = None,
    key: str | None = None,
    include_system: bool = False,
    templates: str | Path | None = None,
    format: str | None = None,
) -> Any:
    """``ainject`` for sync code. It also works inside a running event loop."""
    return run_sync(
        ainject(
            doc,
            into,
            budget=budget,
            task=task,
            key=key,
            include_system=include_system,
            templates=templates,
            format=format,
        )
    )
