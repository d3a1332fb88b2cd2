"""Gemini CLI."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from handoff.hosts.base import Host, Session, folder_from
from handoff.hosts.logs import (
    describe_logs,
    first_records,
    last_records,
    one_line,
    parse_record,
    text_at,
    title_of_prompt,
)


class GeminiCli(Host):
    name = "gemini"

    def log_folder(self) -> Path:
        return _gemini_folder() / "tmp"

    def list_sessions(self, folders: Sequence[Path] | None) -> Iterator[Session]:
        known = _known_projects(folders or [Path.cwd()])
        for chats in self.log_folder().glob("*/chats"):
            cwd = _project_root(chats.parent) or known.get(chats.parent.name)
            if folders is None or cwd in folders:
                yield from describe_logs(chats.glob("session-*.json*"), partial(_describe, cwd=cwd))


def _gemini_folder() -> Path:
    return folder_from("GEMINI_CLI_HOME", "~") / ".gemini"


def _project_root(project: Path) -> Path | None:
    with suppress(OSError):
        return Path(os.fsdecode((project / ".project_root").read_bytes().strip()))
    return None


def _known_projects(folders: Sequence[Path]) -> dict[str, Path]:
    """Folders by the name that Gemini CLI files them under. Older versions used a hash of the path."""
    known = {hashlib.sha256(os.fsencode(folder)).hexdigest(): folder for folder in folders}
    with suppress(OSError):
        projects = parse_record((_gemini_folder() / "projects.json").read_bytes()).get("projects")
        if isinstance(projects, dict):
            known |= {str(name): Path(folder) for folder, name in projects.items()}
    return known


def _describe(log: Path, cwd: Path | None) -> Session | None:
    if log.suffix == ".json":  # Older versions wrote one JSON document, which has no ends to read.
        header = parse_record(log.read_bytes())
        messages = iter(header["messages"] if isinstance(header.get("messages"), list) else ())
        summary = text_at(header, "summary")
    else:
        header, messages = next(first_records(log), {}), first_records(log, b'"user"')
        summaries = (text_at(record, "$set", "summary") for record in last_records(log, b'"summary"'))
        summary = next(filter(None, summaries), "")
    prompts = (message.get("content") for message in messages if text_at(message, "type") == "user")
    title = one_line(summary) or next(filter(None, map(title_of_prompt, prompts)), "")
    # Every start writes a log, also one in which nothing was asked.
    is_unused = not title and not any(last_records(log, b'"gemini"'))
    if not text_at(header, "sessionId") or header.get("kind") == "subagent" or is_unused:
        return None
    return Session("gemini", header["sessionId"], title, cwd, log.stat().st_mtime, log)
