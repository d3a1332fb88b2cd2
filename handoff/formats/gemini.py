"""Gemini ``contents``: a list or a request body, in the API's or the Python SDK's spelling."""

from datetime import datetime
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import block_text, blocks_of, joined, prompt_text
from handoff.formats.data import Record, first, message_list, obj, records, role_of, string


def _find_contents(data: Any) -> list[Any]:
    return blocks_of(obj(data).get("contents")) or message_list(data) or []


def detect(data: Any) -> bool:
    return any("parts" in content and not content.get("content") for content in records(_find_contents(data)))


def read(data: Any, out: Builder) -> None:
    instruction = first(obj(data, "config") | obj(data), "systemInstruction", "system_instruction")
    out.say("system", prompt_text(obj(instruction).get("parts", instruction)))
    for content in out.records(_find_contents(data)):
        if "parts" in content:
            read_content(content, out)
        else:
            out.skip(role_of(content), content)


def read_content(content: Record, out: Builder, speaker: str = "", time: datetime | None = None) -> None:
    parts = [_drop_unset_fields(part) for part in blocks_of(content.get("parts"))]
    for response in records([first(part, "functionResponse", "function_response") for part in parts]):
        read_response(response, out)
    texts = [_part_text(part) for part in parts]
    if role_of(content) in ("model", "assistant"):
        out.say("assistant", joined(texts), speaker, time)
    else:
        out.say("system" if role_of(content) == "system" else "user", prompt_text(texts), time=time)
    for call in records([first(part, "functionCall", "function_call") for part in parts]):
        out.call(string(call, "name"), call.get("args"), call.get("id"))


def read_response(response: Record, out: Builder, failed: bool = False) -> None:
    output = response.get("response")
    failed = failed or bool(obj(output).get("error"))
    if len(obj(output)) == 1:
        output = first(obj(output), "output", "result", "return_value", "content", "error") or output
    out.result(output, response.get("id"), string(response, "name"), failed=failed)


def _drop_unset_fields(part: Any) -> Record:
    """The SDK lists every field of a part, and the one that is set says what the part is."""
    if isinstance(part, str):
        return {"text": part}
    return {key: value for key, value in obj(part).items() if value is not None and "ignature" not in key}


def _part_text(part: Record) -> str:
    if any(key.startswith("function") for key in part):
        return ""
    if code := obj(first(part, "executableCode", "executable_code")):
        return f"```\n{string(code, 'code')}\n```"
    if run := obj(first(part, "codeExecutionResult", "code_execution_result")):
        return f"[code output]\n{string(run, 'output')}"
    return block_text(part)


FORMAT = Format("gemini", detect, read, keys="contents role parts")
