"""Cline: the SDK's session messages, and the extension's ``api_conversation_history.json``."""

import re
from datetime import datetime
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_reply
from handoff.formats.content import (
    block_text,
    blocks_of,
    joined,
    opens_with_seed,
    text_in_tag,
    text_of,
    without_tag,
)
from handoff.formats.data import (
    Record,
    decode_json,
    message_list,
    message_records,
    obj,
    parse_time,
    records,
    role_of,
    string,
)
from handoff.formats.drafts import DraftTurn
from handoff.formats.placing import place_in_chat
from handoff.formats.prompts import read_prompt
from handoff.formats.tools import name_tools
from handoff.wrapper import Wrapped

_XML_CALL = re.compile(
    r"<(execute_command|read_file|write_to_file|replace_in_file|apply_diff|insert_content|search_files"
    r"|list_files|list_code_definition_names|browser_action|use_mcp_tool|access_mcp_resource|web_fetch"
    r"|ask_followup_question|attempt_completion|plan_mode_respond|new_task|update_todo_list)>"
    r"([\s\S]*?)(?:</\1>|\Z)"
)
_XML_PARAMETER = re.compile(r"<(\w{1,40})>([\s\S]*?)(?:</\1>|\Z)")
_SPEECH = {
    "attempt_completion": "result",
    "plan_mode_respond": "response",
    "ask_followup_question": "question",
}
_RESULT_HEAD = re.compile(r"\[(\w+)\b[\s\S]{0,2000}?\] Result:\s*")
_TYPED = re.compile(r"<(task|feedback|answer|user_message|user_input)\b[^<>]{0,80}>([\s\S]*?)(?:</\1>|\Z)")
_FAILURES = ("The tool execution failed", "The user denied this operation")
_HARNESS = ("[ERROR] You did not", "[TASK RESUMPTION]", "# TODO LIST", "# task_progress", "<explicit_instruc")
_EXIT_CODE = re.compile(r"Command (?:executed|failed).{0,200}?[Ee]xit code:? (\d{1,3})")
_FOLDER = re.compile(r"# Current Work\w+ Directory \((.{1,500}?)\) Files")


def detect(data: Any) -> bool:
    if obj(data).keys() >= {"agent", "sessionId", "messages"}:
        return True
    opening = next(
        (text_of(one.get("content")) for one in message_records(data) if role_of(one) == "user"), ""
    )
    return "<environment_details>" in opening and bool(_TYPED.search(opening))


def read(data: Any, out: Builder) -> None:
    out.id = string(obj(data), "sessionId")
    out.say("system", string(obj(data), "system_prompt"))
    for message in out.records(message_list(data)):
        time = parse_time(message.get("ts"))
        if role_of(message) == "assistant":
            _read_xml_calls(read_reply(message.get("content"), out, time=time), out)
        elif role_of(message) == "user":
            _read_user(blocks_of(message.get("content")), out, time)
        else:
            out.skip(role_of(message), message)


def _read_xml_calls(draft: DraftTurn, out: Builder) -> None:
    text = without_tag(joined(draft.texts), "thinking")
    draft.texts = [_XML_CALL.sub("", text).strip()]
    for name, body in _XML_CALL.findall(text):
        out.call(name, {key: value.strip() for key, value in _XML_PARAMETER.findall(body)}, by=draft)
    # Cline speaks to the user through tools.
    draft.texts += [
        string(obj(call.arguments), _SPEECH[call.name]) for call in draft.calls if call.name in _SPEECH
    ]
    draft.calls = [call for call in draft.calls if call.name not in _SPEECH]


def _read_user(blocks: list[Any], out: Builder, time: datetime | None) -> None:
    texts = []
    for block in blocks:
        if obj(block).get("type") == "tool_result":
            _read_result_block(block, out, time)
        elif obj(block).get("type") == "file":
            texts.append(f"[file: {string(block, 'path')}]")
        else:
            text = block_text(block)
            if folder := _FOLDER.search(text_in_tag(text, "environment_details")):
                out.locate(folder[1])
            texts.append(without_tag(text, "environment_details").strip())
    if texts and _RESULT_HEAD.match(texts[0]):
        _read_output(joined(text for text in texts if not text.startswith(_HARNESS)), {}, out, time)
        return
    seeds = list(filter(opens_with_seed, texts))
    texts = [text for text in texts if text not in seeds]
    typed = [words.strip() for text in texts for _, words in _TYPED.findall(text)]
    others = [text for text in texts if not _TYPED.search(text) and not text.startswith(_HARNESS)]
    read_prompt([*seeds, *typed, *others], out, time)


def _read_result_block(block: Record, out: Builder, time: datetime | None) -> None:
    entries = [one for one in records(blocks_of(decode_json(block.get("content")))) if "success" in one]
    if not entries:
        _read_output(text_of(block.get("content")), block, out, time)
        return
    text = joined(joined([string(one, "error"), text_of(one.get("result"))]) for one in entries)
    failed = bool(block.get("is_error")) or any(one["success"] is False for one in entries)
    out.result(text, block.get("tool_use_id"), failed=failed)


def _read_output(text: str, block: Record, out: Builder, time: datetime | None) -> None:
    head = _RESULT_HEAD.match(text)
    name, text = (head[1], text[head.end() :]) if head else ("", text)
    if name not in _SPEECH:
        code, failed = _EXIT_CODE.match(text), bool(block.get("is_error")) or text.startswith(_FAILURES)
        out.result(
            text, block.get("tool_use_id"), name, failed=failed, exit_code=int(code[1]) if code else None
        )
    # In a file or a command's output, such tags are not the user's.
    if name in _SPEECH or (
        text.startswith("The user ") and name != "read_file" and "feedback:\n<feedback>" in text[:120]
    ):
        read_prompt([words.strip() for _, words in _TYPED.findall(text)[:1]], out, time)


def place(target: Any, seed: Wrapped) -> Any:
    return place_in_chat(target, seed, alternate=True, as_block=True)


TOOLS = name_tools(
    reads="read_file read_files",
    edits="editor write_to_file replace_in_file apply_diff insert_content apply_patch",
    runs="execute_command run_commands",
    plans="update_todo_list",
    looks="search_files search_codebase list_files list_code_definition_names web_fetch fetch_web_content",
)
FORMAT = Format("cline", detect, read, place, tools=TOOLS)
