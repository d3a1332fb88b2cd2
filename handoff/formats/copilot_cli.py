"""GitHub Copilot CLI's ``events.jsonl``."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import text_in_tag
from handoff.formats.data import Record, as_text, obj, parse_time, records, string, time_of
from handoff.formats.prompts import read_prompt
from handoff.formats.tools import name_tools

_BOOKKEEPING = ("session.", "assistant.", "tool.", "hook.", "permission.", "subagent.", "skill.", "system.")


def detect(data: Any) -> bool:
    kinds = ("session.start", "user.message", "assistant.message")
    return any(event.get("type") in kinds and "data" in event for event in records(data))


def read(data: Any, out: Builder) -> None:
    requested: set[str] = set()
    for event in out.records(data):
        kind, details, time = string(event, "type"), obj(event, "data"), time_of(event)
        text, id = string(details, "content"), string(details, "toolCallId")
        is_subagent = bool(details.get("parentToolCallId") or event.get("agentId"))
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = obj(details, "context") or details
            out.id = out.id or string(details, "sessionId")
            out.locate(string(context, "cwd"), string(context, "branch"), string(context, "headCommit"))
        elif kind == "user.message":
            clock = parse_time(text_in_tag(string(details, "transformedContent"), "current_datetime"))
            out.zone = clock.tzinfo if clock else out.zone
            is_typed = not is_subagent and details.get("source") in (None, "user")
            read_prompt([text], out, time, by_harness=not is_typed)
        elif kind == "assistant.message":
            draft = out.say("assistant", text, "subagent" if is_subagent else None, time)
            for request in records(details.get("toolRequests")):
                call = out.call(
                    string(request, "name"), request.get("arguments"), request.get("toolCallId"), by=draft
                )
                requested.add(call.id)
        elif kind == "tool.execution_start" and id not in requested:
            out.call(string(details, "toolName"), details.get("arguments"), id, time)
        elif kind == "tool.execution_complete":
            output = string(obj(details, "result"), "content") or string(obj(details, "error"), "message")
            out.result(output, id, failed=details.get("success") is False)
        elif kind == "system.message":
            out.say("system", text, time=time)
        elif kind == "system.notification":
            _read_notification(details, out, event)
        elif kind in ("session.compaction_complete", "session.error", "abort"):
            speaker = {"abort": "interruption", "session.error": "error"}.get(kind, "compaction summary")
            out.notice(speaker, string(details, "summaryContent", "message", "reason"), time)
        elif not kind.startswith(_BOOKKEEPING):
            out.skip(kind)


def _read_notification(details: Record, out: Builder, event: Record) -> None:
    text, about = string(details, "content"), obj(details, "kind")
    out.notice("harness", text_in_tag(text, "system_notification") or text, time_of(event))
    if type(about.get("exitCode")) is int:
        out.end_command(as_text(about.get("shellId")), about["exitCode"])


TOOLS = name_tools(
    reads="view",
    edits="create edit apply_patch",
    runs="bash powershell",
    plans="update_todo exit_plan_mode",
    looks="glob grep rg read_bash stop_bash list_bash read_powershell report_intent web_fetch "
    "task read_agent ask_user skill",
)
FORMAT = Format("copilot-cli", detect, read, tools=TOOLS, keys="type data id parentId")
