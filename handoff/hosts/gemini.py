"""Gemini CLI."""

import hashlib
import mmap
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from handoff.hosts.base import LONGEST_ARGUMENT, Host, folder_from
from handoff.hosts.logs import (
    Session,
    describe_logs,
    first_records,
    last_records,
    parse_record,
    text_at,
)
from handoff.hosts.settings_files import Commands, SettingsChange, plan_json_change
from handoff.hosts.titles import one_line, title_of_prompt

# No event follows a compression, and an automatic PreCompress comes before every call of the model.
# So the hook looks in the log for one, at the end and the start of each turn.
_EVENTS = {"PreCompress": "manual", "AfterAgent": None, "BeforeAgent": None}
_COMPRESSION_REPLY = b'"Got it. Thanks for the additional context!"'
_PIECE = re.compile(rf"(.{{1,{LONGEST_ARGUMENT // 4}}})(?: (?=[^\W\d])|\Z)", re.DOTALL)


class GeminiCli(Host):
    name = "gemini"
    mention = re.compile("@")
    left_to_do = "Start Gemini CLI again. It runs hooks and servers only in folders that you trust."

    def log_folder(self) -> Path:
        return _gemini_folder() / "tmp"

    def list_sessions(self, folders: Sequence[Path] | None) -> Iterator[Session]:
        known = _known_projects(folders or [Path.cwd()])
        for chats in self.log_folder().glob("*/chats"):
            cwd = _project_root(chats.parent) or known.get(chats.parent.name)
            if folders is None or cwd in folders:
                yield from describe_logs(chats.glob("session-*.json*"), partial(_describe_session, cwd=cwd))

    def stdin_arguments(self, given: Sequence[str], has_terminal: bool) -> list[str] | None:
        is_headless = any(argument.partition("=")[0] in ("-p", "--prompt") for argument in given)
        return list(given) if is_headless or not has_terminal else None

    def prompt_arguments(self, given: Sequence[str], prompt: str) -> list[str]:
        if len(prompt.encode()) <= LONGEST_ARGUMENT:
            return [*given, "-i", prompt]
        # It joins plain arguments with spaces. Each piece starts with a letter, so that none reads as a flag.
        pieces, position = [], 0
        while piece := _PIECE.match(prompt, position):
            pieces.append(piece[1])
            position = piece.end()
        return [*pieces, *filter(None, [prompt[position:]]), *given]

    def plan_setup(self, commands: Commands) -> list[SettingsChange]:
        return [plan_json_change(_gemini_folder() / "settings.json", commands, _EVENTS, has_server=True)]


def has_compression(log: Path, since: int) -> bool:
    """Whether Gemini CLI compressed the chat after ``log`` was ``since`` bytes long."""
    if not log.is_file() or log.stat().st_size <= since:
        return False
    with log.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        # Inside a message that only quotes these words, the closing quotation mark would be escaped.
        return data.find(_COMPRESSION_REPLY, since) >= 0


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


def _describe_session(log: Path, cwd: Path | None) -> Session | None:
    if log.suffix == ".json":  # Older versions wrote one JSON document, which has no ends to read.
        header = parse_record(log.read_bytes())
        messages = iter(header["messages"] if isinstance(header.get("messages"), list) else ())
        summary = text_at(header, "summary")
    else:
        header, messages = next(first_records(log), {}), first_records(log, b'"user"')
        summaries = (text_at(record, "$set", "summary") for record in last_records(log, b'"summary"'))
        summary = next(filter(None, summaries), "")
    prompts = (
        title_of_prompt(message.get("content"), message, "gemini-cli")
        for message in messages
        if text_at(message, "type") == "user"
    )
    title = one_line(summary) or next(filter(None, prompts), "")
    # Every start writes a log, also one in which nothing was asked.
    is_unused = not title and not any(last_records(log, b'"gemini"'))
    if not text_at(header, "sessionId") or header.get("kind") == "subagent" or is_unused:
        return None
    return Session("gemini", header["sessionId"], title, cwd, log.stat().st_mtime, log)
