"""The other files of a session that is spread over several."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from handoff.errors import InputError
from handoff.formats.builder import Builder
from handoff.formats.source import load


def load_linked(path: Path | None, what: str, out: Builder) -> Any:
    """The file's data, or None with a warning that names ``what`` is missing."""
    if path is None or not path.is_file():
        out.warn(f"Left out {what}: its file was not found.")
        return None
    try:
        source = load(path)
    except InputError as error:
        out.warn(f"Left out {what}. {error}")
        return None
    for warning in source.warnings:
        out.warn(f"{path.name}: {warning}")
    return source.data


def read_subagent(
    path: Path | None, name: str, read: Callable[[Any, Builder], None], out: Builder
) -> Builder:
    """A subagent's own log, for ``Builder.add_changes``. Its report is in its parent's log already."""
    child = Builder()
    child.tools, child.path, child.zone, child.files_read = out.tools, path, out.zone, out.files_read
    if path in out.files_read:
        return child
    if path:
        out.files_read.add(path)
    child.is_subagent = True
    if data := load_linked(path, f"the steps of subagent {name}", out):
        read(data if isinstance(data, list) else [data], child)
    for warning in child.warnings():
        out.warn(warning)
    return child
