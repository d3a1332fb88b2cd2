"""The other files of a session that is spread over several."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from handoff.errors import InputError
from handoff.formats.builder import Builder
from handoff.formats.content import blocks_of
from handoff.formats.source import load_source

_NAMED = 3


def load_linked(path: Path | None, what: str, out: Builder) -> Any:
    """The file's data, or None with a warning that names ``what`` is missing."""
    if path is None or not path.is_file():
        out.warn(f"Left out {what}: its file was not found.")
        return None
    try:
        source = load_source(path)
    except InputError as error:
        out.warn(f"Left out {what}. {error}")
        return None
    for warning in source.warnings:
        out.warn(f"{path.name}: {warning}")
    return source.data


def read_subagents(
    logs: Mapping[str, Path | None], read: Callable[[Any, Builder], None], out: Builder
) -> None:
    """Add what each subagent changed, from its own log. Its report is in its parent's log already."""
    missing = [name for name, path in logs.items() if path is None or not path.is_file()]
    if missing:
        more = f" and {len(missing) - _NAMED} more" if missing[_NAMED:] else ""
        names = ", ".join(missing[:_NAMED]) + more
        out.warn(f"Left out the steps of subagents whose logs were not found: {names}.")
    for name, path in logs.items():
        if path is None or name in missing or path in out.files_read:
            continue
        out.files_read.add(path)
        child = Builder()
        child.tools, child.zone, child.files_read = out.tools, out.zone, out.files_read
        child.path, child.is_subagent = path, True
        read(blocks_of(load_linked(path, f"the steps of subagent {name}", out)), child)
        out.add_changes(child)
