"""Claude Code session logs, with the changes made by their subagents."""

import re
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from handoff.formats.base import Format
from handoff.formats.branches import replay_tree
from handoff.formats.builder import Builder
from handoff.formats.chat import read_reply, read_results
from handoff.formats.content import block_text, blocks_of, joined, opens_with_seed, text_of, without_tag
from handoff.formats.data import Record, as_text, obj, records, string, time_of
from handoff.formats.drafts import DraftTurn
from handoff.formats.linked import read_subagents
from handoff.formats.prompts import is_notice, read_prompt
from handoff.formats.tools import name_tools
from handoff.messages import TASK

_BOOKKEEPING = {
    *("summary", "system", "progress", "queue-operation", "file-history-snapshot", "attribution-snapshot"),
    *("custom-title", "ai-title", "last-prompt", "tag", "agent-name", "agent-color", "agent-setting"),
    *("permission-mode", "mode", "pr-link", "worktree-state", "result", "file-history-delta", "cost-state"),
    *("bridge-session", "frame-link", "atis-latch", "tools-used", "relocated", "fork-context-ref"),
    *("api-request", "api-request-route", "api-request-blob", "api-request-shape", "call-started"),
}
_REJECTED = "The user doesn't want to proceed with this tool use."
_REASON = re.compile(
    r"(?:To tell you how to proceed, the user said"
    r"|The user provided the following reason for the rejection):(.*)",
    re.DOTALL,
)
_AGENT_ID = re.compile(r"[\w-]{1,80}")
# Claude Code logs these beside the subagents, but they are its own side calls.
_SIDE_CALLS = ("acompact", "aprompt_suggestion", "aside_question")


def detect(data: Any) -> bool:
    return any(
        (line.get("type") in ("user", "assistant") and "content" in obj(line, "message"))
        or ("sessionId" in line and string(line, "type") in (*_BOOKKEEPING, "attachment"))
        for line in records(data)
    )


def read(data: Any, out: Builder) -> None:
    lines = list(out.records(data))
    # A subagent's own file is all sidechain, and there its caller gives the task.
    has_main = any(line.get("type") == "user" and not line.get("isSidechain") for line in lines)
    seen: dict[str, Record] = {}
    replies: dict[str, DraftTurn] = {}
    typed_mid_turn = _only_in_queue(lines)
    for line in replay_tree(lines, out, "uuid", "parentUuid", _is_prompt):
        kind, aside = string(line, "type"), has_main and bool(line.get("isSidechain"))
        if uuid := string(line, "uuid"):
            if seen.get(uuid) == line:  # A resumed session can write its lines again.
                continue
            seen[uuid] = line
        if kind in ("user", "assistant") and not aside:
            _read_session(line, out)
        if kind == "assistant":
            _read_assistant(line, out, replies, "subagent" if aside else "")
        elif kind == "user":
            blocks = read_results(obj(line, "message").get("content"), out)
            if blocks:
                replies.clear()
            _read_user(line, blocks, out, aside)
        elif kind == "attachment":
            _read_attachment(obj(line, "attachment"), out, time_of(line))
        elif id(line) in typed_mid_turn:
            read_prompt([typed_mid_turn[id(line)]], out, time_of(line))
        elif kind not in _BOOKKEEPING:
            out.skip(kind, line if "role" in obj(line, "message") else None)
    if out.path:
        read_subagents(_subagent_logs(lines, out.path), read, out)


def _only_in_queue(lines: list[Record]) -> dict[int, str]:
    """Versions that log no attachments show words typed mid-turn only as they leave the queue."""
    kinds = {string(line, "operation", "type") for line in lines}
    if "attachment" in kinds or "remove" not in kinds:
        return {}
    logged = {text_of(obj(line, "message").get("content")) for line in lines if line.get("type") == "user"}
    queue: deque[str] = deque()
    typed = {}
    for line in (line for line in lines if line.get("type") == "queue-operation"):
        operation, text = line.get("operation"), text_of(line.get("content"))
        if operation == "enqueue":
            queue.append(text)
        elif operation == "popAll":  # The user took them back into the editor.
            queue.clear()
        elif queue:
            oldest = queue.popleft()
            text = text or oldest
            if operation == "remove" and text not in logged and not text.startswith(("/", "{")):
                typed[id(line)] = text
    return typed


def _read_session(line: Record, out: Builder) -> None:
    """A fork opens with lines of the session that it came from, so the last id is the file's own."""
    if id := string(line, "sessionId"):
        agent = string(line, "agentId") or "subagent" if line.get("isSidechain") else ""
        out.id = f"{id}/{agent}" if agent else id
    out.locate(string(line, "cwd"), string(line, "gitBranch").removesuffix("HEAD"))


def _is_prompt(line: Record) -> bool:
    if line.get("type") != "user" or any(map(line.get, ("isMeta", "isSidechain", "isCompactSummary"))):
        return False
    content = obj(line, "message").get("content")
    has_result = any(block.get("type") == "tool_result" for block in records(content))
    return not (has_result or _other_sender(line) or is_notice(text_of(content)))


def _subagent_logs(lines: list[Record], path: Path) -> dict[str, Path | None]:
    """A subagent that was cut off is named by no result, so the folder is listed too."""
    folder = path.parent / path.name.partition(".")[0] / "subagents"
    logs: dict[str, Path | None] = {
        log.stem.removeprefix("agent-"): log for log in sorted(folder.rglob("agent-*.jsonl"))
    }
    inline = {string(line, "agentId") for line in lines if line.get("isSidechain")}
    for name in (string(obj(line, "toolUseResult"), "agentId") for line in lines):
        if _AGENT_ID.fullmatch(name) and name not in inline:
            logs.setdefault(name, path.with_name(f"agent-{name}.jsonl"))  # Where older versions keep it.
    return {name: log for name, log in logs.items() if not name.startswith(_SIDE_CALLS)}


def _read_user(line: Record, blocks: list[Any], out: Builder, aside: bool) -> None:
    time = time_of(line)
    if aside:
        out.notice("subagent task", text_of(blocks), time)
    elif line.get("isCompactSummary"):
        out.notice("compaction summary", text_of(blocks), time)
    elif (sender := _other_sender(line)) and not is_notice(text_of(blocks)):
        out.notice(sender, text_of(blocks), time)
    else:
        out.say("user", joined(_typed_into_results(line)), time=time)
        speaker = TASK if line.get("isSidechain") else ""
        read_prompt(map(block_text, blocks), out, time, speaker, by_harness=bool(line.get("isMeta")))


def _read_assistant(line: Record, out: Builder, replies: dict[str, DraftTurn], speaker: str) -> None:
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


def _read_attachment(attachment: Record, out: Builder, time: datetime | None) -> None:
    """Most attachments remind the model of files and tools. These two kinds add to the story."""
    kind = string(attachment, "type")
    if (
        kind == "queued_command"
        and (sender := _other_sender(attachment))
        and not is_notice(text_of(attachment.get("prompt")))
    ):
        out.notice(sender, text_of(attachment.get("prompt")), time)
    elif kind == "queued_command":  # Typed while the agent was working.
        texts = map(block_text, blocks_of(attachment.get("prompt")))
        read_prompt(texts, out, time, by_harness=bool(attachment.get("isMeta")))
    elif kind in ("hook_additional_context", "hook_success"):
        for text in map(block_text, blocks_of(attachment.get("content"))):
            out.say("system", text, "hook" if opens_with_seed(text) else None, time)


TOOLS = name_tools(
    reads="Read NotebookRead",
    edits="Edit MultiEdit Write NotebookEdit",
    runs="Bash PowerShell",
    plans="TodoWrite TaskCreate TaskUpdate ExitPlanMode",
    looks="Glob Grep LS LSP WebFetch WebSearch ToolSearch BashOutput KillShell TaskOutput TaskList TaskGet "
    "TodoRead EnterPlanMode Task Agent TaskStop AskUserQuestion Skill SlashCommand",
)
FORMAT = Format(
    "claude-code",
    detect,
    read,
    instead="Set up `handoff hook` in Claude Code, or paste the output of `handoff seed DOC`.",
    tools=TOOLS,
    keys="type message uuid parentUuid sessionId",
)
