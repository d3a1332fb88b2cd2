"""Claude Code."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from handoff.hosts.base import Host, Session, folder_from
from handoff.hosts.logs import describe_logs, first_records, last_records, one_line, text_at, title_of_prompt

_LONGEST_FOLDER_NAME = 200  # Claude Code cuts a longer one and adds a hash.


class ClaudeCode(Host):
    name = "claude"

    def log_folder(self) -> Path:
        return _config_folder() / "projects"

    def list_sessions(self, folders: Sequence[Path] | None) -> Iterator[Session]:
        patterns = ["*"] if folders is None else map(_project_pattern, folders)
        logs = {log for pattern in patterns for log in self.log_folder().glob(f"{pattern}/*.jsonl")}
        return describe_logs(logs, _describe)


def _config_folder() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")


def _project_pattern(folder: Path) -> str:
    # Claude Code replaces each UTF-16 unit, so a character such as an emoji becomes two dashes.
    name = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", str(folder))
    return name if len(name) <= _LONGEST_FOLDER_NAME else f"{name[:_LONGEST_FOLDER_NAME]}*"


def _describe(log: Path) -> Session | None:
    records = chain(first_records(log, b'"user"'), last_records(log, b'"message"'))
    turns = (record for record in records if record.get("type") in ("user", "assistant"))
    first = next(turns, None)
    if first is None or first.get("isSidechain"):
        return None
    prompts = (
        turn["message"].get("content")
        for turn in chain([first], turns)
        if text_at(turn, "message", "role") == "user" and not turn.get("isMeta")
    )
    title = _given_title(log) or next(filter(None, map(title_of_prompt, prompts)), "")
    # The folders a/b and a-b share one project folder, so the log's own word decides.
    cwd = text_at(first, "cwd")
    return Session("claude", log.stem, title, Path(cwd) if cwd else None, log.stat().st_mtime, log)


def _given_title(log: Path) -> str:
    """The user's name for the session, or else the model's."""
    records = [*last_records(log, b'-title"')] or [*first_records(log, b'-title"', 1 << 16)][::-1]
    titles = (text_at(record, key) for key in ("customTitle", "aiTitle") for record in records)
    return one_line(next(filter(None, titles), ""))
