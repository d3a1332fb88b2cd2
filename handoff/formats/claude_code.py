"""Claude Code session logs, in file order: parallel calls fork the tree of parents."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_reply, read_results
from handoff.formats.content import (
    SEED_START,
    block_text,
    blocks_of,
    joined,
    opens_with_seed,
    prompt_text,
    tagged,
    text_of,
    without_tag,
)
from handoff.formats.data import Record, as_text, obj, records, string, time_of
from handoff.formats.drafts import Draft
from handoff.formats.tools import name_tools

_BOOKKEEPING = {
    *("summary", "system", "progress", "queue-operation", "file-history-snapshot", "attribution-snapshot"),
    *("custom-title", "ai-title", "last-prompt", "tag", "agent-name", "agent-color", "agent-setting"),
    *("permission-mode", "mode", "pr-link", "worktree-state", "result", "file-history-delta", "cost-state"),
    *("bridge-session", "frame-link", "atis-latch", "tools-used", "relocated", "fork-context-ref"),
}
_LOCAL_COMMANDS = {
    *("add-dir", "agents", "clear", "compact", "config", "context", "cost", "doctor", "effort", "exit"),
    *("export", "help", "hooks", "ide", "login", "logout", "mcp", "memory", "model", "permissions"),
    *("plugin", "quit", "rename", "resume", "rewind", "status", "theme", "usage"),
}
_ASIDES = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")
_NOISE = ("<local-command-", "Caveat: The messages below")
_NOTICES = {
    "[Request interrupted": "interruption",
    "<task-notification>": "subagent",
    "<teammate-message": "subagent",
    "<bash-notification>": "shell",
    "<user-prompt-submit-hook>": "hook",
    "Stop hook feedback:": "hook",
    "This session is being continued from a previous conversation": "compaction summary",
}
_REJECTED = "The user doesn't want to proceed with this tool use."
_REASON = re.compile(
    r"(?:To tell you how to proceed, the user said"
    r"|The user provided the following reason for the rejection):(.*)",
    re.DOTALL,
)
_HOOK_SEED = re.compile(rf"\s*<system-reminder>\s*[\w:]{{1,40}} hook [\w ]{{1,30}}:\s*(?={SEED_START})")


def detect(data: Any) -> bool:
    return any(
        (line.get("type") in ("user", "assistant") and "content" in obj(line, "message"))
        or ("sessionId" in line and string(line, "type") in (*_BOOKKEEPING, "attachment"))
        for line in records(data)
    )


def read(data: Any, out: Builder) -> None:
    # A subagent's own file is all sidechain, and there its caller is the user.
    has_main = any(line.get("type") == "user" and not line.get("isSidechain") for line in records(data))
    seen: dict[str, Record] = {}
    replies: dict[str, Draft] = {}
    for line in out.records(data):
        kind, message, time = string(line, "type"), obj(line, "message"), time_of(line)
        aside = has_main and bool(line.get("isSidechain"))
        if uuid := string(line, "uuid"):
            if seen.get(uuid) == line:  # A resumed session can write its lines again.
                continue
            seen[uuid] = line
        if kind == "assistant":
            _read_assistant(line, out, replies, "subagent" if aside else "")
        elif kind == "user":
            blocks = read_results(message.get("content"), out)
            if blocks:
                replies.clear()
            if aside:
                out.notice("subagent task", text_of(blocks), time)
            elif line.get("isCompactSummary"):
                out.notice("compaction summary", text_of(blocks), time)
            elif sender := _other_sender(line):
                out.notice(sender, text_of(blocks), time)
            else:
                out.say("user", joined(_typed_into_results(line)), time=time)
                _read_prompt(blocks, out, time, by_harness=bool(line.get("isMeta")))
        elif kind == "attachment":
            _read_attachment(obj(line, "attachment"), out, time)
        elif kind not in _BOOKKEEPING:
            out.skip(kind)


def _read_assistant(line: Record, out: Builder, replies: dict[str, Draft], speaker: str) -> None:
    message, time = obj(line, "message"), time_of(line)
    content, id = message.get("content"), string(message, "id")
    if text_of(content) in ("No response requested.", "(no content)"):
        return
    if line.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
        out.notice("error", text_of(content), time)
        return
    # One reply is written as a line for each block, with results in between.
    draft = read_reply(content, out, speaker, time, into=replies.get(id))
    if id:
        replies[id] = draft


def _other_sender(record: Record) -> str:
    """Newer logs mark the user lines that another agent wrote."""
    return "subagent" if string(obj(record, "origin"), "kind") in ("peer", "task-notification") else ""


def _typed_into_results(line: Record) -> Iterator[str]:
    """The user's reason for rejecting a call, and their answers to the agent's questions."""
    for block in records(obj(line, "message").get("content")):
        text = without_tag(text_of(block.get("content")), "system-reminder")
        if block.get("is_error") and text.startswith(_REJECTED) and (given := _REASON.search(text)):
            reason = given[1].partition("\n\nNote: The user's next message")[0].strip()
            if not reason.startswith("The user wants to clarify"):
                yield reason
    if "questions" in obj(line, "toolUseResult"):
        for question, answer in obj(line, "toolUseResult", "answers").items():
            yield f"{as_text(answer)} (asked: {question})"


def _read_prompt(blocks: list[Any], out: Builder, time: datetime | None, by_harness: bool) -> None:
    words = []
    for text in map(block_text, blocks):
        if hook := _HOOK_SEED.match(text):
            out.notice("hook", text[hook.end() :].rstrip().removesuffix("</system-reminder>").rstrip(), time)
            continue
        if not opens_with_seed(text):
            for tag in _ASIDES:
                text = without_tag(text, tag)
        if notice := _notice(text.lstrip()):
            out.notice(*notice, time)
        elif not text.lstrip().startswith(_NOISE):
            words.append(text)
    out.say("system" if by_harness else "user", prompt_text(words), time=time)


def _notice(text: str) -> tuple[str, str] | None:
    """The speaker and text of a user line that was not typed as a prompt."""
    if text.startswith(("<command-name>", "<command-message>")):
        name = tagged(text, "command-name").lstrip("/")
        return "command", "" if name in _LOCAL_COMMANDS else f"/{name} {tagged(text, 'command-args')}".strip()
    if text.startswith("<bash-input>"):
        return "shell", f"$ {tagged(text, 'bash-input')}"
    if text.startswith(("<bash-stdout>", "<bash-stderr>")):
        output = joined([tagged(text, "bash-stdout"), tagged(text, "bash-stderr")])
        return "shell", output and f"[output]\n{output}"
    return next(((speaker, text) for start, speaker in _NOTICES.items() if text.startswith(start)), None)


def _read_attachment(attachment: Record, out: Builder, time: datetime | None) -> None:
    """Most attachments remind the model of files and tools. These two kinds add to the story."""
    kind = string(attachment, "type")
    if kind == "queued_command" and (sender := _other_sender(attachment)):
        out.notice(sender, text_of(attachment.get("prompt")), time)
    elif kind == "queued_command":  # Typed while the agent was working.
        _read_prompt(
            blocks_of(attachment.get("prompt")), out, time, by_harness=bool(attachment.get("isMeta"))
        )
    elif kind in ("hook_additional_context", "hook_success"):
        for text in map(block_text, blocks_of(attachment.get("content"))):
            out.say("system", text, "hook" if opens_with_seed(text) else None, time)


TOOLS = name_tools(
    reads="Read NotebookRead",
    edits="Edit MultiEdit Write NotebookEdit",
    runs="Bash PowerShell",
    plans="TodoWrite TaskCreate TaskUpdate ExitPlanMode",
    looks="Glob Grep LS LSP WebFetch WebSearch ToolSearch BashOutput KillShell TaskOutput TaskList TaskGet "
    "TodoRead EnterPlanMode",
)
FORMAT = Format(
    "claude-code",
    detect,
    read,
    instead="Set up `handoff hook` in Claude Code, or paste the output of `handoff seed DOC`.",
    tools=TOOLS,
)
