"""``claude:last`` and ``codex:last``: the current project's latest session log."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from handoff import formats
from handoff.errors import InputError
from handoff.formats.data import Record, obj, string
from handoff.frameworks.base import Framework
from handoff.messages import History
from handoff.wrapper import unwrap

HOOK_KEY = "hook"
"""The key of the seeds that ``handoff hook`` gives a session about itself."""

_LINES_SEEN = 200
_LONGEST_FOLDER_NAME = 200  # Claude Code cuts a longer one and adds a hash.


def _first_records(log: Path) -> Iterator[Record]:
    with suppress(OSError), log.open("rb") as file:
        for line in islice(file, _LINES_SEEN):
            with suppress(ValueError, RecursionError):
                yield obj(json.loads(line))


def _newest_first(logs: Iterable[Path]) -> list[Path]:
    dated = []
    for log in logs:
        with suppress(OSError):
            dated.append((log.stat().st_mtime_ns, log))
    return [log for _, log in sorted(dated, reverse=True)]


def _claude_logs(root: Path, project: Path) -> Iterator[Path]:
    name = re.sub(r"[^A-Za-z0-9]", "-", str(project))
    folder = name if len(name) <= _LONGEST_FOLDER_NAME else f"{name[:_LONGEST_FOLDER_NAME]}*"
    for log in _newest_first(root.glob(f"projects/{folder}/*.jsonl")):
        turn = next((line for line in _first_records(log) if line.get("type") in ("user", "assistant")), None)
        # Both a/b and a-b get the folder a-b, so the log's own word decides.
        if (
            turn
            and not turn.get("isSidechain")
            and Path(string(turn, "cwd") or project).is_relative_to(project)
        ):
            yield log


def _codex_logs(root: Path, project: Path) -> Iterator[Path]:
    for log in _newest_first(root.glob("sessions/**/rollout-*.jsonl")):
        session = obj(next(_first_records(log), {}), "payload")
        if Path(string(session, "cwd")) == project and "subagent" not in obj(session, "source"):
            yield log


_HOSTS: dict[str, tuple[str, str, Callable[[Path, Path], Iterator[Path]]]] = {
    "claude:last": ("CLAUDE_CONFIG_DIR", "~/.claude", _claude_logs),
    "codex:last": ("CODEX_HOME", "~/.codex", _codex_logs),
}


def _projects() -> list[Path]:
    """The current folder, then those above it in the same repository."""
    folders = [Path.cwd(), *Path.cwd().parents]
    top = next((number for number, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return folders[: top + 1]


def latest(source: str) -> Path:
    variable, default, logs = _HOSTS[source]
    root = Path(os.environ.get(variable) or default).expanduser()
    for project in _projects():
        if log := next(logs(root, project), None):
            return log
    raise InputError(
        f"{root} holds no session log for {Path.cwd()}. Run this in the project, or give a log's path."
    )


def read_log(log: Path) -> History:
    """A log, without the hook's seeds of what the log itself still holds."""
    history = formats.read(log)
    kept, has_begun = [], False
    for message in history.messages:
        seed = unwrap(message.text) if has_begun and message.role == "system" else None
        if seed is None or seed.key != HOOK_KEY:
            kept.append(message)
        has_begun = has_begun or message.role == "assistant"
    return history.model_copy(update={"messages": tuple(kept)})


def detect(value: Any) -> bool:
    return isinstance(value, str) and value in _HOSTS


async def read(source: str) -> History:
    return read_log(latest(source))


async def inject(target: str, seed: str) -> Any:
    raise InputError(
        f"{target} can only be read. Set up `handoff hook`, or paste the output of `handoff seed`."
    )


FRAMEWORK = Framework("logs", detect, read, inject)
