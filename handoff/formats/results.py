"""What a tool's output says once the harness's framing is off, and whether it reports a failure."""

import re
from dataclasses import dataclass

from handoff.formats.content import between, without_tag
from handoff.formats.data import as_text, decoded, first, obj, string

_STILL_RUNNING = -1  # What OpenHands reports as the exit code of a command that has not ended.
_CODE = r"(-?\d{1,10})"
_CODEX_FIELD = r"(?:Chunk ID|Wall time|Process \w+ with|Exit code|Original token count|Total output lines)"
_CODEX_HEADER = re.compile(rf"^((?:{_CODEX_FIELD}\b.{{0,80}}\n){{2,6}})Output:\n?", re.MULTILINE)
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


@dataclass(frozen=True)
class Outcome:
    text: str
    failed: bool
    running_session: str | None = None
    exit_code: int | None = None


def outcome(output: str, exit_code: int | None = None) -> Outcome:
    text = without_tag(output, "system-reminder")
    if exit_code == _STILL_RUNNING:
        return Outcome(text, False, running_session="shell")
    if exit_code is not None:
        return _exited(text, exit_code)
    if text.startswith("<tool_use_error>"):
        return Outcome(text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>"), True)
    if text.startswith(("Command: ", "Chunk ID: ", "Wall time: ", "Exit code: ")) and (found := _codex(text)):
        return found
    if code := _RETURN_CODE.match(text):
        rest = text[code.end() :]
        inside = between(rest + "\0", "<output>", "</output>\0") if rest.startswith("<output>") else None
        return _exited(rest if inside is None else inside.strip("\n"), int(code[1]))
    if text.lstrip().startswith("{"):
        return _structured(text)
    if text.startswith(("Command: ", "Output: ")) and (codes := _GEMINI_CODE.findall(text[-400:])):
        shown = "".join(text.partition("\nOutput: ")[1:]) if text.startswith("Command: ") else text
        return Outcome(
            _GEMINI_FILLER.sub("", shown or text).strip().removeprefix("Output: "), codes[-1] != "0"
        )
    if code := _OPENING_CODE.match(text) or _CLOSING_CODE.search(text[-1000:]):
        return Outcome(text, int(code[1]) != 0)
    return Outcome(text, bool(_ERROR.match(text)))


def _exited(text: str, code: int) -> Outcome:
    return Outcome(f"Exit code {code}\n{text}".rstrip() if code else text, code != 0, exit_code=code)


def _codex(text: str) -> Outcome | None:
    header = _CODEX_HEADER.search(text)
    if header is None:
        return None
    body = text[header.end() :]
    if code := _CODEX_EXIT.search(header[1]):
        return _exited(body, int(code[1]))
    session = _CODEX_SESSION.search(header[1])
    return Outcome(body, False, session[1] if session else None)


def _structured(text: str) -> Outcome:
    data = obj(decoded(text))
    code = first(obj(data, "metadata") | data, "exit_code", "returncode", "exitCode")
    if type(code) is int:
        if "output" in data and set(data) <= {"output", "metadata", "exit_code", "returncode"}:
            return _exited(as_text(data["output"]), code)
        return Outcome(text, code != 0)
    # A "status" may describe what was looked up, such as a failed payment, so only "error" counts.
    flagged = first(data, "error", "is_error", "isError") or string(data, "status").lower() == "error"
    return Outcome(text, bool(flagged) or data.get("success") is False)
