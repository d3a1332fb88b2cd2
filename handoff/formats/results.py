"""What a tool's output says once the harness's framing is off, and whether it reports a failure."""

import re
from dataclasses import dataclass
from typing import Any

from handoff.formats.content import text_between, without_tag
from handoff.formats.data import as_text, decode_json, first, obj, string

_STILL_RUNNING = -1  # What OpenHands reports as the exit code of a command that has not ended.
_CODE = r"(-?\d{1,10})"
_CODEX_FIELD = r"(?:Chunk ID|Wall time|Process \w+ with|Exit code|Original token count|Total output lines)"
_CODEX_HEADER = re.compile(rf"^((?:{_CODEX_FIELD}\b.{{0,80}}\n){{1,6}})Output:\n?", re.MULTILINE)
_CODEX_EXIT = re.compile(rf"(?:exited with code|Exit code:) {_CODE}")
_CODEX_SESSION = re.compile(r"running with session ID (\w+)")
_RETURN_CODE = re.compile(rf"\s*<returncode>{_CODE}</returncode>\s*")
_OPENING_CODE = re.compile(
    rf"\s*(?:Error: )?(?:exit ?code|(?:command|process) \w+ with (?:exit )?code):? {_CODE}", re.I
)
_CLOSING_CODE = re.compile(rf"^\[(?:The command completed|Command finished) with exit code {_CODE}", re.M)
_GEMINI_CODE = re.compile(rf"^Exit Code: {_CODE}$", re.MULTILINE)
_GEMINI_FILLER = re.compile(
    r"^(?:\w[\w ]{0,20}: \(none\)|Signal: 0|Exit Code: 0|Process Group PGID: \d+)$\n?", re.M
)
_ERROR = re.compile(
    r"\s*(?:(?i:(?:tool |an? )?(?:error|fatal|exception|failed|failure)(?:\s?[:!\[(]|\.?\Z| -"
    r"| (?:to|while|when|executing|calling|running|invoking|occurred|code|\d)))"
    r"|[\w.]{1,80}(?:Error|Exception)(?:[:(]|\Z)|Traceback \(most recent call last\)"
    r"|[\w ]{1,40} failed(?::| to )|Ran into \[Errno|Your proposed edit has introduced new syntax error"
    r"|Your edit was not applied|No replacement was performed)"
)


# Each harness's words for a call that was stopped before it ended.
_CUT_OFF = re.compile(
    r"(?:Exit code \d{1,3}\n|Wall time: .{1,30}\n|Error: )?"
    r"(?:\[Request interrupted by user|aborted(?: by user|\Z)"
    r"|Interrupted by user\Z|(?:Tool execution|Operation|Command) (?:was )?(?:aborted|interrupted)"
    r"|\[?Tool execution was interrupted|Command was cancelled by user|User cancelled tool execution)"
)
_STATED_CODE = re.compile(
    rf"^(?:\[?(?:Command|Process) exited with|<[\w: ]{{1,40}} with exit) code {_CODE}[\]>]?\s*\Z", re.M
)
_SCRIPT_HEADER = re.compile(r"Script (completed|failed|terminated|running with .*)\nWall time.*\nOutput:\n*")
_BACKGROUND = re.compile(r"Command (?:running in|was manually) background\w* (?:by user )?with ID: (\w+)")
_STILL_GOING = re.compile(r"<command (?:started in .{0,20})?with shellId: (\w+)(?:>| is still running)")
_BACKGROUND_END = re.compile(rf"<exit_code>{_CODE}</exit_code>")
_POLLED = re.compile(r"""write_stdin\(\{[^{}]{0,200}?["']?session_id["']?:\s*(\d+)""")
_UNTRUSTED = ("<untrusted_context>", "</untrusted_context>")


@dataclass(frozen=True)
class ToolOutput:
    text: str
    failed: bool
    running: str | None = None  # The handle by which a command that goes on will be polled.
    exit_code: int | None = None
    cut_off: bool = False


def polled_command(arguments: Any) -> str:
    """The handle of the running command that a call asks about, or nothing."""
    if isinstance(arguments, str):
        return found[1] if (found := _POLLED.search(arguments)) else ""
    if "cell_id" in obj(arguments):
        return f"cell {arguments['cell_id']}"
    return as_text(first(obj(arguments), "session_id", "bash_id", "task_id", "shellId"))


def read_output(output: str, exit_code: int | None = None) -> ToolOutput:
    text = without_tag(output, "system-reminder")
    if text.startswith(_UNTRUSTED[0]):
        text = text.removeprefix(_UNTRUSTED[0]).rstrip().removesuffix(_UNTRUSTED[1]).strip()
    if exit_code == _STILL_RUNNING:
        return ToolOutput(text, False, running="shell")
    if exit_code is not None:
        return _with_exit_code(text, exit_code)
    if _CUT_OFF.match(text):
        return ToolOutput(text, False, cut_off=True)
    if text.startswith("<tool_use_error>"):
        return ToolOutput(text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>"), True)
    if text.startswith(("Command: ", "Chunk ID: ", "Wall time: ", "Exit code: ")) and (
        found := _read_codex_output(text)
    ):
        return found
    if header := _SCRIPT_HEADER.match(text):
        return _read_script_output(header[1], text[header.end() :])
    if code := _RETURN_CODE.match(text):
        rest = text[code.end() :]
        inside = text_between(rest + "\0", "<output>", "</output>\0") if rest.startswith("<output>") else None
        return _with_exit_code(rest if inside is None else inside.strip("\n"), int(code[1]))
    if text.lstrip().startswith("{"):
        return _read_json_output(text)
    if text.startswith(("Command: ", "Output: ")) and (codes := _GEMINI_CODE.findall(text[-400:])):
        shown = "".join(text.partition("\nOutput: ")[1:]) if text.startswith("Command: ") else text
        shown = _GEMINI_FILLER.sub("", shown or text).strip().removeprefix("Output: ")
        return ToolOutput(shown, codes[-1] != "0", exit_code=int(codes[-1]))
    if started := _BACKGROUND.match(text) or _STILL_GOING.search(text[-400:]):
        return ToolOutput(text, False, running=started[1])
    if code := _stated_code(text):
        return ToolOutput(text, int(code[1]) != 0, exit_code=int(code[1]))
    return ToolOutput(text, bool(_ERROR.match(text)))


def _stated_code(text: str) -> re.Match[str] | None:
    if text.startswith(("<status>", "<retrieval_status>")):
        return _BACKGROUND_END.search(text[:400])
    return _OPENING_CODE.match(text) or _CLOSING_CODE.search(text[-1000:]) or _STATED_CODE.search(text[-100:])


def _with_exit_code(text: str, code: int) -> ToolOutput:
    return ToolOutput(f"Exit code {code}\n{text}".rstrip() if code else text, code != 0, exit_code=code)


def _read_codex_output(text: str) -> ToolOutput | None:
    header = _CODEX_HEADER.search(text)
    if header is None:
        return None
    body = text[header.end() :]
    if code := _CODEX_EXIT.search(header[1]):
        return _with_exit_code(body, int(code[1]))
    session = _CODEX_SESSION.search(header[1])
    if session or header[1].count("\n") > 1:
        return ToolOutput(body, False, session[1] if session else None)
    return (
        _read_json_output(body)
        if body.lstrip().startswith("{")
        else ToolOutput(body, bool(_ERROR.match(body)))
    )


def _read_script_output(state: str, body: str) -> ToolOutput:
    """The output of a Codex script, which may have printed its commands' results as JSON."""
    if state.startswith("running"):
        return ToolOutput(body, False, running=f"cell {state.split()[-1]}")
    if state != "completed":
        return ToolOutput(body, state == "failed", cut_off=state == "terminated")
    texts, codes, running = [], [], None
    for line in body.split("\n"):
        printed = obj(decode_json(line)) if line.startswith("{") else {}
        is_result = "output" in printed and bool(printed.keys() & {"exit_code", "session_id"})
        texts.append(as_text(printed["output"]) if is_result else line)
        if is_result and type(printed.get("exit_code")) is int:
            codes.append(printed["exit_code"])
        elif is_result:
            running = as_text(printed.get("session_id"))
    if any(codes) or (codes and not running):
        return _with_exit_code("\n".join(texts), next(filter(None, codes), 0))
    return ToolOutput("\n".join(texts), False, running)


def _read_json_output(text: str) -> ToolOutput:
    data = obj(decode_json(text))
    code = first(obj(data, "metadata") | data, "exit_code", "returncode", "exitCode")
    if type(code) is int:
        if "output" in data and set(data) <= {"output", "metadata", "exit_code", "returncode"}:
            return _with_exit_code(as_text(data["output"]), code)
        return ToolOutput(text, code != 0, exit_code=code)
    # A "status" may describe what was looked up, such as a failed payment, so only "error" counts.
    flagged = first(data, "error", "is_error", "isError") or string(data, "status").lower() == "error"
    return ToolOutput(text, bool(flagged) or data.get("success") is False)
