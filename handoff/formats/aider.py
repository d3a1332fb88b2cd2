"""aider's Markdown chat history: ``#### `` is the user, ``> `` is aider, and the rest is the model."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, pairwise
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.data import parse_time

_SESSION = "# aider chat started at "
_OWN_OUTPUT = re.compile(r"^> (?:\$ aider|Aider v\d|Applied edit to |Added .* to the chat)", re.MULTILINE)
_BANNER = re.compile(
    r"(?:\$ |\S*/)aider(?: |$)|Aider v\d|(?:Main m|Weak m|Editor m|M)odels?: |Git repo: |Repo-map: "
    r"|Use /help |Tokens: |Cost: |You can use /undo |\^C again to exit|VSCode terminal|Restored previous"
)
_EDITED = "Applied edit to "
_RUNNING = "Running "
_MISSED = re.compile(r"## SearchReplaceNoExactMatch: .* match lines in (.+)")
_REQUESTS = ("/ask", "/code", "/architect")
_WORK = ("/run", "/test", "/lint", "/undo", "/commit", "/git", "/web")
_COMMAND = re.compile(r"(/[a-z-]+)(?:\s+|$)")


def detect(data: Any) -> bool:
    if not isinstance(data, str):
        return False
    text = f"\n{data}"
    return f"\n{_SESSION}" in text or ("\n#### " in text and bool(_OWN_OUTPUT.search(text)))


def read(data: Any, out: Builder) -> None:
    time = None  # Only a session's start is recorded.
    begun, unanswered = False, ""
    lines = data.split("\n") if isinstance(data, str) else []
    for kind, group in groupby(_classify_lines(lines), key=lambda line: line[0]):
        texts = [text for _, text in group]
        if kind == "session":
            time = parse_time(texts[-1])
        elif kind == "user":
            typed = "\n".join(texts).strip()
            if typed != unanswered:  # aider logs the words of an /ask again as a prompt of their own.
                _read_prompt(typed, out, time)
            unanswered = _COMMAND.sub("", typed, count=1) if typed.startswith(_REQUESTS) else ""
        elif kind == "aider":
            _read_output(texts, out, time)
        elif begun and (reply := "\n".join(texts).strip()):  # Prose above the chat is no reply.
            out.say("assistant", reply, time=time)
            unanswered = ""
        begun = begun or kind != "model"


def _classify_lines(lines: list[str]) -> Iterator[tuple[str, str]]:
    # aider ends its own lines with two spaces, which tells them from a model's headings and quotes.
    marked = [line.endswith("  ") for line in lines if line.startswith(("#### ", "> "))]
    is_log = any(line.startswith(_SESSION) for line in lines)
    ending = "  " if is_log and sum(marked) * 2 > len(marked) else ""
    kind, spans_lines = "model", False
    for line in lines:
        mark, _, text = line.partition(" ")
        if line.startswith(_SESSION):
            kind, text, spans_lines = "session", line.removeprefix(_SESSION), False
        elif mark in ("####", ">") and line.endswith(ending):
            kind, text, spans_lines = "user" if mark == "####" else "aider", text.rstrip(), False
        elif spans_lines:
            text, spans_lines = line.rstrip(), not (line.strip() and line.endswith(ending))
        elif mark == ">" and kind != "model":
            # A reply follows a blank line. This is a command's output, marked only at its two ends.
            kind, spans_lines = "aider", True
        elif is_log or not line.startswith(('<div class="chat-transcript"', "</div>")):
            kind, text = "model", line
        else:
            continue
        yield kind, text


def _read_prompt(text: str, out: Builder, time: datetime | None) -> None:
    command = _COMMAND.match(text)
    if command and command[1] in _REQUESTS:
        out.say("user", text[command.end() :], time=time)
    elif text.startswith("!") or (command and command[1] in _WORK):
        out.notice("command", text, time)
    elif not command and text != "<blank>":
        out.say("user", text, time=time)


def _read_output(lines: list[str], out: Builder, time: datetime | None) -> None:
    paths = dict.fromkeys(line.removeprefix(_EDITED) for line in lines if line.startswith(_EDITED))
    missed = dict.fromkeys(found[1] for found in map(_MISSED.match, lines) if found)
    for path in (*paths, *missed):
        out.call("edit", {"path": path}, time=time)
    for path in paths:
        out.result(_EDITED + path)
    for _ in missed:
        out.result("The text to replace is not in the file.", failed=True)
    for asked, line in pairwise(lines):
        # The log does not say how a command ended, so it gets no result.
        if asked.startswith("Run shell command") and line.startswith(_RUNNING):
            out.call("shell", {"command": line.removeprefix(_RUNNING)}, time=time)
    rest = [line for line in lines if not line.startswith(_EDITED) and not _BANNER.match(line)]
    out.notice("aider", "\n".join(rest).strip(), time)


FORMAT = Format(
    "aider", detect, read, instead="Save the output of `handoff seed DOC`, and start aider with --read FILE."
)
