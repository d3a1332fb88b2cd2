"""Auto-GPT's ``state.json``, and the message history that older versions saved."""

from typing import Any

from handoff.errors import InputError
from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import opens_with_seed
from handoff.formats.data import (
    Record,
    as_text,
    first,
    items,
    message_list,
    message_records,
    obj,
    records,
    string,
)
from handoff.formats.placing import place_in_chat, place_in_notes
from handoff.formats.thoughts import is_proposal, read_loop, read_proposal
from handoff.formats.tools import name_tools
from handoff.wrapper import Wrapped


def _is_state(data: Any) -> bool:
    return "ai_name" in obj(first(obj(data), "ai_profile", "ai_config"))


def detect(data: Any) -> bool:
    return _is_state(data) or any(map(is_proposal, message_records(data)))


def read(data: Any, out: Builder) -> None:
    if not _is_state(data):
        out.notice("compaction summary", string(obj(data), "summary").removeprefix("I was created"))
        read_loop(message_list(data), out)
        return
    profile = obj(first(data, "ai_profile", "ai_config"))
    out.say("system", " ".join(filter(None, (string(profile, "ai_name"), string(profile, "ai_role")))))
    for directives in obj(data, "directives").values():
        for text in map(as_text, items(directives)):
            out.say("system", text, "handoff" if opens_with_seed(text) else None)
    task = string(data, "task") or string(obj(data, "task"), "input")
    for text in [task, *map(as_text, items(profile.get("ai_goals")))]:
        out.say("user", text)
    history = obj(first(data, "history", "event_history"))
    for episode in out.records(history.get("episodes")):
        _read_episode(episode, out)
    for feedback in items(history.get("pending_user_feedback")):
        out.say("user", as_text(feedback))


def _read_episode(episode: Record, out: Builder) -> None:
    action, result = obj(episode, "action"), obj(episode, "result")
    read_proposal(first(action, "thoughts", "reasoning"), obj(action, "use_tool") or action, out)
    for tool in records(action.get("use_tools"))[1:]:  # The first is use_tool. They share one result.
        out.call(string(tool, "name"), tool.get("arguments"))
    if result.get("status") == "interrupted_by_human":
        out.result("The user stopped this command.", failed=True)
        out.say("user", string(result, "feedback"))
    elif result:
        out.result(first(result, "outputs", "reason", "error"), failed=result.get("status") == "error")


def place(target: Any, seed: Wrapped) -> Any:
    if not _is_state(target):
        return place_in_chat(target, seed)
    # The resources are in every prompt. Pending feedback would be shown once and forgotten.
    directives = target.get("directives")
    if not isinstance(directives, dict) or not isinstance(directives.setdefault("resources", []), list):
        raise InputError(
            "This Auto-GPT state has no directives. Add the output of `handoff seed DOC` to its goals."
        )
    place_in_notes(directives["resources"], seed)
    return target


TOOLS = name_tools(
    reads="open_file read_from_file",
    edits="write_to_file append_to_file delete_file",
    runs="execute_shell",
    looks="web_search",
)
FORMAT = Format("auto-gpt", detect, read, place, tools=TOOLS)
