"""What a run must know of a coding agent's folder: its side files, and what to call each session."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from handoff.errors import InputError
from handoff.formats.data import obj, string
from handoff.messages import History
from handoff.wrapper import inline

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SIDE_FILE = re.compile(
    r"readme(?:\.\w+)?|memory\.md|(?:.*\.)?meta\.json|sessions-index\.json", re.IGNORECASE
)
_LOG_FOLDERS = {".claude": ("projects",), ".codex": ("sessions", "archived_sessions")}
_HOME_VARIABLES = {"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex"}
_TYPED_PROMPT_KEYS = ({"display", "timestamp"}, {"session_id", "ts", "text"})  # Claude Code's, and Codex's.
_LONGEST_ID = 100  # Characters.
_FIRST_LINE = 1 << 20  # Bytes.


@dataclass(frozen=True)
class SessionAgent:
    """The one agent of a session and of all its subagents."""

    session_id: str
    name: str


def is_side_file(path: str, name: str) -> bool:
    """Whether a folder's entry is one of those that lie beside transcripts without being any."""
    is_claudes_memory = name == "memory" and Path(path, "MEMORY.md").is_file()
    is_prompt_list = name == "history.jsonl" and _lists_typed_prompts(path)
    return name == "tool-results" or is_claudes_memory or is_prompt_list or bool(_SIDE_FILE.fullmatch(name))


def _lists_typed_prompts(path: str) -> bool:
    """A user's own transcript may have the same name as a tool's list of what was typed at its prompt."""
    keys = _read_first_record(path).keys()
    return "role" not in keys and any(wanted <= keys for wanted in _TYPED_PROMPT_KEYS)


def log_folders_in(folder: str) -> tuple[str, ...]:
    """Where a coding agent's home has its logs, among settings and caches. Empty for other folders."""
    for variable, usual_name in _HOME_VARIABLES.items():
        if (home := os.environ.get(variable)) and Path(home).expanduser().resolve() == Path(folder).resolve():
            return _LOG_FOLDERS[usual_name]
    return _LOG_FOLDERS.get(Path(folder).name, ())


def has_not_begun(name: str, error: InputError) -> bool:
    """A session that was opened and never used leaves a log with no turn in it."""
    return bool(_UUID.search(name)) and "holds no messages" in str(error)


def name_session(path: str, name: str, history: History) -> SessionAgent | None:
    """Such as shop/claude-1ea77228. None if the file's ``name`` is readable enough to be the agent's."""
    # Other formats have a slash in their ids too, after an application's name or the like.
    is_subagent = history.format == "claude-code" and "/" in (history.id or "")
    if not history.id or not (_UUID.search(name) or name.startswith("-") or is_subagent):
        return None
    session = _codex_parent(path) if history.format == "codex" else ""
    session = session or (history.id.partition("/")[0] if is_subagent else history.id)
    # A UUID of version 7 opens with its time, so its first eight characters repeat for a minute.
    short = session[: 13 if session[14:15] == "7" else 8] if _UUID.match(session) else session[-_LONGEST_ID:]
    folder = PureWindowsPath(history.workspace.folder or "").name if history.workspace else ""
    tool = re.split("[-_]", history.format)[0]
    return SessionAgent(session, inline(f"{folder[:60]}/{tool}-{short}").lstrip("-/ "))


def _codex_parent(path: str) -> str:
    source = obj(obj(_read_first_record(path), "payload"), "source")
    return string(obj(obj(source, "subagent"), "thread_spawn"), "parent_thread_id")


def _read_first_record(path: str) -> Mapping[str, Any]:
    with suppress(OSError, ValueError, RecursionError):
        if Path(path).is_file():  # Opening a pipe would wait for a writer.
            with Path(path).open("rb") as file:
                return obj(json.loads(file.readline(_FIRST_LINE)))
    return {}
