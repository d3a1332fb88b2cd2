"""What a tool call did, whichever agent's tool it was."""

import re
from typing import Any

from handoff import shell, tokens
from handoff.messages import Message, ToolCall
from handoff.wrapper import inline, quote

_SHELL_TOOLS = re.compile(
    r"bash|sh|shell|terminal|powershell|run|cmdrun|(?:local|runterminal|runshell|run|exec|execute|executeshell)"
    r"(?:shell|bash|cmd|command)|(?:shell|bash)command|containerexec"
)
_EDIT_TOOLS = re.compile(
    r"(?:multi|notebook|file)?edit|write|create|replace|insert|strreplace|searchreplace"
    r"|(?:write|writeto|edit|create|delete|appendto|replacein|save|update)file"
)
_READ_TOOLS = re.compile(r"read|open|view|cat|(?:read|open|view)file|fileread|readfromfile|notebookread")
_EDITOR_TOOLS = re.compile(r"strreplace(?:editor|basededittool)|fileeditor|texteditor")
_LOOKUPS = re.compile(
    r"(?:web|file|code)?(?:get|list|search|find|read|fetch|view|open|lookup|retrieve|query|glob|grep|think|wait)"
    r"|(?:ls|calculate|bashoutput|killshell|writestdin|closeagent|scroll\w*|goto)$"
)
_PATH_KEYS = ("file_path", "path", "filename", "file", "absolute_path", "notebook_path", "target_file")
_COMMAND_KEYS = ("command", "cmd", "command_line", "keystrokes", "commands")
_SCRIPT_COMMAND = re.compile(
    r"""tools\.exec_command\(\{\s*"?cmd"?:\s*("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`)"""
)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_KEYSTROKES = re.compile(
    r'"keystrokes":\s*"((?:\\.|[^"\\])*)"|<keystrokes\b[^<>]*>([\s\S]*?)(?:</keystrokes>|\Z)'
)
_FUNCTION = re.compile(r"<function=(\w+)>([\s\S]*?)(?:</function>|\Z)")
_PARAMETER = re.compile(r"<parameter=(\w+)>([\s\S]*?)(?:</parameter>|\Z)")
_ERROR_LINE = re.compile(
    r"(?:Error|Exception)\b|\b(?:ERROR|FAIL(?:ED)?|FATAL|Traceback)\b|\b(?:error|fatal|panic)(?:\[\w+\])?:"
    r"|No such file|not found|[Pp]ermission denied"
)
_LABELS = {"ok": "ok", "failed": "failed", "no_result": "no result"}


def _name(call: ToolCall) -> str:
    return re.sub(r"[^a-z]", "", call.name.rpartition("__")[2].lower())


def _arguments(call: ToolCall) -> dict[str, Any]:
    return call.arguments if isinstance(call.arguments, dict) else {}


def _path(call: ToolCall) -> list[str]:
    values = (_arguments(call).get(key) for key in _PATH_KEYS)
    return [value for value in values if isinstance(value, str) and value.strip()][:1]


def _script(call: ToolCall) -> str:
    """The JavaScript through which newer Codex models call their tools."""
    return call.arguments if call.name == "exec" and isinstance(call.arguments, str) else ""


def _unescaped(source: str) -> str:
    return re.sub(r"""\\([n\\"'`])""", lambda found: "\n" if found[1] == "n" else found[1], source)


def _patched(patch: str) -> list[str]:
    return [path.strip() for path in _PATCHED_FILE.findall(patch)]


def status(call: ToolCall) -> str:
    return _LABELS[call.status]


def command(call: ToolCall) -> str | None:
    """The command line, if this is a shell call."""
    if script := _script(call):
        return "\n".join(_unescaped(literal[1:-1]) for literal in _SCRIPT_COMMAND.findall(script)) or None
    if not _SHELL_TOOLS.fullmatch(_name(call)):
        return None
    value = next(filter(None, map(_arguments(call).get, _COMMAND_KEYS)), call.arguments)
    if isinstance(value, list):
        through_shell = len(value) == 3 and value[1] in ("-c", "-lc")
        separator = "\n" if "commands" in _arguments(call) else " "
        return separator.join(map(str, value[2:] if through_shell else value))
    return value.strip() if isinstance(value, str) else None


def files_written(call: ToolCall) -> list[str]:
    """The files that the call changes if it succeeds."""
    name, line = _name(call), command(call)
    if "tools.apply_patch(" in (script := _script(call)):
        return _patched(_unescaped(script))
    if name == "applypatch" or (line and "apply_patch" in line):
        texts = [line] if line else list(_arguments(call).values()) or [call.arguments]
        return [path for text in texts for path in _patched(str(text))] or _path(call)
    if line:
        return shell.files_written(line)
    if _EDIT_TOOLS.fullmatch(name) or (_EDITOR_TOOLS.fullmatch(name) and not files_read(call)):
        return _path(call)
    return []


def files_read(call: ToolCall) -> list[str]:
    name = _name(call)
    if _EDITOR_TOOLS.fullmatch(name):
        return _path(call) if _arguments(call).get("command") == "view" else []
    if _READ_TOOLS.fullmatch(name):
        return _path(call)
    shown = re.match(r"(?:cat|nl -ba|sed -n \S+) ([\w~./-]+\.\w+)(?: \| sed -n \S+)?$", command(call) or "")
    return [shown[1]] if shown else []


def todos(call: ToolCall) -> list[tuple[str, str]] | None:
    """The text and status of each item, if the call sets the agent's to-do list."""
    if _name(call) not in ("todowrite", "writetodos", "updateplan", "tasktracker"):
        return None
    items = next((value for value in _arguments(call).values() if isinstance(value, list)), None)
    if items is None:
        return None
    found = []
    for item in (item for item in items if isinstance(item, dict)):
        text = item.get("content") or item.get("step") or item.get("description") or item.get("title")
        state = re.sub(r"[^a-z]+", " ", str(item.get("status")).lower()).strip()
        if text:
            found.append((str(text), state if item.get("status") and state else "pending"))
    return found


def made_in(message: Message, following: Message | None) -> list[ToolCall]:
    """A message's calls, with those that a harness took from its text and answered in an observation."""
    if message.role != "assistant" or following is None or following.speaker != "observation":
        return list(message.tool_calls)
    typed = [_unescaped(quoted) or tagged for quoted, tagged in _KEYSTROKES.findall(message.text)]
    found = [("bash", {"command": keys}) for keys in typed if keys.strip()]
    found += [(name, dict(_PARAMETER.findall(body))) for name, body in _FUNCTION.findall(message.text)]
    # A screen of output gives no exit code, so these count as having worked.
    return [*message.tool_calls, *(ToolCall(name=name, arguments=args, status="ok") for name, args in found)]


def is_lookup(call: ToolCall) -> bool:
    """Whether the call only looks at things, going by its name."""
    if line := command(call):
        return shell.is_looking(line)
    return bool(_LOOKUPS.match(_name(call)) or files_read(call))


def describe(call: ToolCall, limit: int) -> str:
    """The call on one line of about ``limit`` tokens."""
    if line := command(call):
        detail = line
    elif paths := files_written(call) or files_read(call):
        detail = ", ".join(paths)
    elif (items := todos(call)) is not None:
        detail = "; ".join(f"{text} ({state})" for text, state in items if state != "completed")
    elif isinstance(arguments := call.arguments, dict):
        flat = (ToolCall(name=key, arguments=value) for key, value in arguments.items())
        # Short values first: ids survive the cut, and long bodies take what is left.
        detail = ", ".join(sorted((f"{one.name}={one.arguments_text}" for one in flat), key=len))
    else:
        detail = call.arguments_text
    return inline(f"{call.name[:80]} {tokens.shorten(detail, limit)}")


def error_lines(output: str, most: int) -> list[str]:
    found: dict[str, None] = {}
    for line in output.splitlines():
        if _ERROR_LINE.search(line):
            found[line.strip()[:200]] = None
            if len(found) == most:
                break
    return list(found)


def clip(output: str, limit: int, keep_errors: bool = True) -> str:
    """Long tool output as its head, its error lines and its tail."""
    output = output.strip()
    if tokens.fits(output, limit):
        return output
    start, end = tokens.head(output, limit * 2 // 3), tokens.tail(output, limit // 3)
    middle = output[len(start) : len(output) - len(end)]
    errors = error_lines(middle, max(limit // 40, 1)) if keep_errors else []
    return "\n".join([start.rstrip(), "[…]", *errors, *(["[…]"] if errors else []), end])


def render(call: ToolCall, call_limit: int, output_limit: int) -> str:
    """The call and its clipped result, as prompts and seeds show them."""
    line = f"Tool call ({status(call)}): {describe(call, call_limit)}"
    if not call.result or not output_limit or not call.result.strip():
        return line
    is_listing = call.status == "ok" and bool(files_read(call))  # An "Error" in source code is not one.
    return f"{line}\n{quote(clip(call.result, output_limit, keep_errors=not is_listing))}"
