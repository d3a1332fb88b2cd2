"""OpenHands event lists, from the first version and from the SDK."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import joined, text_of
from handoff.formats.data import Record, as_text, first, items, message_list, obj, records, string, time_of
from handoff.formats.tools import name_tools

_SILENT = {
    *("null", "agent_state_changed", "change_agent_state", "recall", "condensation_request", "initialize"),
    *(
        "ConversationStateUpdateEvent",
        "PauseEvent",
        "TokenEvent",
        "CondensationRequest",
        "LLMCompletionLogEvent",
    ),
}
_HOSTED = "ACPToolCallEvent"
_HOSTED_TOOLS = {"execute": "bash", "edit": "edit", "read": "read"}
_NOT_ARGUMENTS = {
    "thought",
    "kind",
    "hidden",
    "blocking",
    "confirmation_state",
    "security_risk",
    "impl_source",
}


def _find_events(data: Any) -> list[Any]:
    events = items(first(obj(data), "events", "trajectory")) or message_list(data) or []
    # Old evaluation output has [action, observation] pairs.
    return [event for item in events for event in (item if _is_pair(item) else [item])]


def _is_pair(item: Any) -> bool:
    return len(items(item)) == 2 and "observation" in obj(item[1]) and "action" in obj(item[0])


def detect(data: Any) -> bool:
    return any(
        "source" in event
        and (string(event, "kind").endswith("Event") or string(event, "observation") or "args" in event)
        for event in records(_find_events(data))
    )


def read(data: Any, out: Builder) -> None:
    events = list(out.records(_find_events(data)))
    # A call by an agent that OpenHands only hosts is written again each time its status changes.
    latest = {string(event, "tool_call_id"): event for event in events if event.get("kind") == _HOSTED}
    for event in events:
        kind = string(event, "kind", "action", "observation")
        if kind in _SILENT:
            continue
        if kind == _HOSTED:
            if latest[string(event, "tool_call_id")] is event:
                _read_hosted_call(event, out)
        elif "kind" in event:
            _read_sdk_event(kind, event, out)
        elif "action" in event:
            _read_action(kind, event, out)
        elif kind:
            _read_observation(kind, event, out)
        else:
            out.skip(kind)


def _action_arguments(action: Record) -> Record:
    return {key: value for key, value in action.items() if key not in _NOT_ARGUMENTS and value is not None}


def _read_action(kind: str, event: Record, out: Builder) -> None:
    args, time, by_user = obj(event, "args"), time_of(event), event.get("source") == "user"
    if kind == "message":
        images = ["[image]" for _ in items(args.get("image_urls"))]
        text = joined([string(args, "content") or string(event, "message"), *images])
        out.say("user" if by_user else "assistant", text, time=time)
    elif kind == "system":
        out.say("system", string(args, "content"), time=time)
    elif kind == "condensation":
        out.notice("compaction summary", string(args, "summary"), time)
    elif kind in ("finish", "reject"):  # Its "message" is canned.
        said = (
            string(args, "thought"),
            string(args, "final_thought"),
            string(obj(args, "outputs"), "content"),
        )
        out.say("assistant", joined(dict.fromkeys(said)), time=time)
    elif by_user:
        out.notice("shell", f"$ {string(args, 'command') or kind}", time)
    else:
        out.say("assistant", "" if kind == "think" else string(args, "thought"), time=time)
        metadata = obj(event, "tool_call_metadata")
        arguments = _models_arguments(metadata) or (args if kind == "think" else _action_arguments(args))
        out.call(string(metadata, "function_name") or kind, arguments, event.get("id"))


def _models_arguments(metadata: Record) -> Any:
    """The arguments as the model wrote them. The action's own are a translation."""
    for choice in records(obj(metadata, "model_response").get("choices")):
        for call in records(obj(choice, "message").get("tool_calls")):
            if call.get("id") == metadata.get("tool_call_id"):
                return obj(call, "function").get("arguments")
    return None


def _read_observation(kind: str, event: Record, out: Builder) -> None:
    extras = obj(event, "extras")
    code = _exit_code(obj(extras, "metadata") | extras)
    failed = kind in ("error", "user_rejected")
    out.result(string(event, "content"), event.get("cause"), failed=failed, exit_code=code)


def _exit_code(record: Record) -> int | None:
    code = record.get("exit_code")
    return code if isinstance(code, int) else None


def _read_hosted_call(event: Record, out: Builder) -> None:
    name = _HOSTED_TOOLS.get(string(event, "tool_kind"), string(event, "title"))
    id = event.get("tool_call_id")
    out.call(name, event.get("raw_input"), id, time_of(event))
    failed = bool(event.get("is_error")) or event.get("status") == "failed"
    if failed or event.get("status") == "completed":
        out.result(event.get("raw_output"), id, failed=failed)


def _read_sdk_event(kind: str, event: Record, out: Builder) -> None:
    time, name, id = time_of(event), string(event, "tool_name"), event.get("tool_call_id")
    if kind == "MessageEvent":
        text = text_of((obj(event, "llm_message") or event).get("content"))
        if event.get("source") == "environment":
            out.notice("harness", text, time)
        else:
            out.say("user" if event.get("source") == "user" else "assistant", text, time=time)
    elif kind == "SystemPromptEvent":
        out.say("system", text_of(event.get("system_prompt")), time=time)
    elif kind == "ActionEvent":
        draft = out.say("assistant", text_of(event.get("thought")), time=time)
        call = obj(event, "tool_call", "function") or obj(event, "tool_call")
        if name == "finish":
            draft.texts.append(string(obj(event, "action"), "message"))
        else:
            out.call(name, call.get("arguments") or _action_arguments(obj(event, "action")), id)
    elif kind == "ObservationEvent":
        seen = obj(event, "observation")
        if name != "finish":
            text = text_of(first(seen, "content", "output", "error"))
            out.result(
                text, id, name, failed=bool(first(seen, "is_error", "error")), exit_code=_exit_code(seen)
            )
    elif kind in ("AgentErrorEvent", "UserRejectObservation"):
        out.result(string(event, "error", "rejection_reason"), id, name, failed=True)
    elif kind in ("Condensation", "CondensationSummaryEvent"):
        out.notice("compaction summary", string(event, "summary"), time)
    elif kind == "ConversationErrorEvent":
        out.notice("error", as_text(first(event, "detail", "code")), time)
    else:
        out.skip(kind)


TOOLS = name_tools(
    edits="str_replace_editor file_editor edit_file",
    runs="execute_bash terminal run cmd_run",
    plans="task_tracker",
    looks="think",
)
FORMAT = Format("openhands", detect, read, tools=TOOLS, keys="source action observation args")
