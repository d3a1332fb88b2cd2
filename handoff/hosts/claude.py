"""Claude Code."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from handoff.hosts.base import Host, folder_from
from handoff.hosts.logs import (
    Session,
    describe_logs,
    first_records,
    has_record,
    last_records,
    text_at,
)
from handoff.hosts.settings_files import Commands, SettingsChange, plan_json_change
from handoff.hosts.titles import one_line, title_of_prompt

_LONGEST_FOLDER_NAME = 200  # Claude Code cuts a longer one and adds a hash.
_EVENTS = {"PreCompact": None, "SessionStart": "compact"}


class ClaudeCode(Host):
    name = "claude"
    mention = re.compile(r"(?<![A-Za-z0-9])@")
    left_to_do = "Start Claude Code again."

    def log_folder(self) -> Path:
        return _config_folder() / "projects"

    def list_sessions(self, folders: Sequence[Path] | None) -> Iterator[Session]:
        patterns = ["*"] if folders is None else map(_project_pattern, folders)
        logs = {log for pattern in patterns for log in self.log_folder().glob(f"{pattern}/*.jsonl")}
        return describe_logs(logs, _describe_session)

    def stdin_arguments(self, given: Sequence[str], has_terminal: bool) -> list[str]:
        """An interactive Claude Code also reads its first prompt there, and then takes the keyboard."""
        return list(given) if has_terminal or {"-p", "--print"} & set(given) else ["-p", *given]

    def plan_setup(self, commands: Commands) -> list[SettingsChange]:
        hooks_file = _config_folder() / "settings.json"
        servers_file = (
            _config_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        ) / ".claude.json"
        return [
            plan_json_change(hooks_file, commands, _EVENTS),
            plan_json_change(servers_file, commands, has_server=True),
        ]


def find_subagent_log(log: Path, agent_id: str) -> Path | None:
    """A subagent's own log, given the log of the session that started it."""
    logs = (log.with_suffix("") / "subagents").rglob("agent-*.jsonl")
    return next((found for found in logs if found.stem == f"agent-{agent_id}"), None)


def _config_folder() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")


def _project_pattern(folder: Path) -> str:
    # Claude Code replaces each UTF-16 unit, so a character such as an emoji becomes two dashes.
    name = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", str(folder))
    return name if len(name) <= _LONGEST_FOLDER_NAME else f"{name[:_LONGEST_FOLDER_NAME]}*"


def _describe_session(log: Path) -> Session | None:
    records = chain(first_records(log, b'"user"'), last_records(log, b'"message"'))
    turns = (record for record in records if record.get("type") in ("user", "assistant"))
    first = next(turns, None)
    if first is None or first.get("isSidechain"):
        return None
    prompts = (
        title_of_prompt(turn["message"].get("content"), turn, "claude-code")
        for turn in chain([first], turns)
        if text_at(turn, "message", "role") == "user" and not turn.get("isMeta")
    )
    asked = next(filter(None, prompts), "")
    if not (asked or has_record(log, b'"assistant"')):
        return None  # /clear starts a log at once, which must not hide the session before it.
    title = _given_title(log) or asked
    # The folders a/b and a-b share one project folder, so the log's own word decides.
    cwd = text_at(first, "cwd")
    return Session("claude", log.stem, title, Path(cwd) if cwd else None, log.stat().st_mtime, log)


def _given_title(log: Path) -> str:
    """The user's name for the session, or else the model's."""
    records = [*last_records(log, b'-title"')] or [*first_records(log, b'-title"', 1 << 16)][::-1]
    titles = (text_at(record, key) for key in ("customTitle", "aiTitle") for record in records)
    return one_line(next(filter(None, titles), ""))
