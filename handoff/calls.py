"""What a tool call did, whichever agent's tool it was, and how prompts and seeds show it."""

import re

from handoff import shell, tokens
from handoff.formats import arguments, registry
from handoff.formats.data import obj, string
from handoff.formats.tools import kind_of
from handoff.messages import Effect, ToolCall
from handoff.wrapper import inline, quote

_SHOWN_FILE = re.compile(r"(?:cat|nl -ba|sed -n \S+|Get-Content) ([\w~./\\:-]+\.\w+)(?: \| sed -n \S+)?$")
_APPROVED_PLAN = re.compile(r"^## Approved Plan.*:\n", re.MULTILINE)
_ERROR_LINE = re.compile(
    r"(?:Error|Exception)\b|\b(?:ERROR|FAIL(?:ED)?|FATAL|Traceback)\b|\b(?:error|fatal|panic)(?:\[\w+\])?:"
    r"|No such file|not found|[Pp]ermission denied"
)
_LABELS = {"ok": "ok", "failed": "failed", "no_result": "no result"}


def effect(call: ToolCall) -> Effect:
    """What the call does. One that no reader described goes by the known agents' names for their tools."""
    if call.effect:
        return call.effect
    kind = kind_of(call.name, call.arguments, registry.known_tools())
    return Effect(kind=kind, folder=arguments.folder_in(call.arguments) or None if kind == "runs" else None)


def status(call: ToolCall) -> str:
    return _LABELS[call.status]


def command(call: ToolCall) -> str | None:
    """The command line, if this is a shell call."""
    return arguments.command_in(call.arguments) if effect(call).kind == "runs" else None


def files_written(call: ToolCall) -> list[str]:
    """The files that the call changes if it succeeds."""
    does = effect(call)
    if does.kind == "edits":
        return arguments.patched_files(call.arguments) or arguments.paths_in(call.arguments)
    if not (line := command(call)):
        return []
    patched = arguments.patched_files(call.arguments) if "apply_patch" in call.arguments_text else []
    if patched and "apply_patch" in line:
        folder = shell.last_folder(line.partition("apply_patch")[0] + "apply_patch", does.folder)
        patched = [shell.in_folder(folder, path) for path in patched]
    return list(dict.fromkeys([*patched, *shell.files_written(line, does.folder)]))


def files_read(call: ToolCall) -> list[str]:
    does = effect(call)
    if does.kind == "reads":
        return arguments.paths_in(call.arguments)
    shown = _SHOWN_FILE.match(command(call) or "")
    return [shell.in_folder(does.folder, shown[1])] if shown else []


def approved_plan(call: ToolCall) -> str | None:
    """The text of a plan that the agent put to the user, and that the user approved."""
    if effect(call).kind != "plans" or call.status != "ok":
        return None
    # The result has the plan as approved, with any changes that the user made to it.
    _, *approved = _APPROVED_PLAN.split(call.result or "", maxsplit=1)
    return (approved[0] if approved else string(obj(call.arguments), "plan")).strip() or None


def todos(call: ToolCall) -> list[tuple[str, str]] | None:
    """The text and status of each item, if the call sets the agent's to-do list or gets a plan approved."""
    does = effect(call)
    if does.todos is not None:
        return list(does.todos)
    if does.kind != "plans" and not arguments.script_in(call.arguments):
        return None
    listed = arguments.todos_in(call.arguments)
    if not listed and (plan := approved_plan(call)):
        return arguments.steps_of(plan)
    return listed


def is_lookup(call: ToolCall) -> bool:
    """Whether the call only looks at things."""
    if line := command(call):
        return shell.is_looking(line) and not files_written(call)
    return effect(call).kind in ("reads", "looks")


def describe(call: ToolCall, limit: int) -> str:
    """The call on one line of about ``limit`` tokens."""
    if line := command(call):
        detail = line
    elif paths := files_written(call) or files_read(call):
        detail = ", ".join(paths)
    elif (items := todos(call)) is not None:
        detail = "; ".join(f"{text} ({state})" for text, state in items if state != "completed")
    elif isinstance(call.arguments, dict):
        flat = (ToolCall(name=key, arguments=value) for key, value in call.arguments.items())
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
