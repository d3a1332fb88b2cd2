"""``handoff setup``."""

import json
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from handoff.cli.output import result, say
from handoff.errors import HandoffError, MissingExtraError
from handoff.files import write_atomically
from handoff.wrapper import printable

if TYPE_CHECKING:
    from handoff.hosts.settings_files import Commands, SettingsChange


def setup(
    tool: Annotated[str, Argument(metavar="TOOL", help="claude, codex, gemini or opencode.")],
    undo: Annotated[bool, Option("--undo", help="Take out what setup added.")] = False,
    model: Annotated[
        str | None, Option(help="The model for the hook's summaries, such as cli/claude.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the change, and write nothing.")] = False,
) -> None:
    """Add handoff's hooks and MCP server to a coding agent's settings."""
    from handoff.hosts.registry import find_host
    from handoff.hosts.settings_files import Commands

    host = find_host(tool)
    if model and not undo:
        _check_model(model)
    planned = host.plan_setup(Commands() if undo else _build_commands(model))
    changes = [change for change in planned if change.lines]
    for change in changes:
        result(printable("\n  ".join([str(change.path), *change.lines])))
        if not dry_run:
            _apply_change(change)
    if not changes:
        result(f"Nothing to change: {tool} is {'not' if undo else 'already'} set up.")
    if model and not undo and not any(model in change.text for change in planned):
        say(f"Warning: a `handoff hook` that you wrote is left as it is. Add --model {model} to it yourself.")
    if dry_run:
        say("Nothing was written.")
    elif not undo:
        result(f"Left to do: {host.left_to_do}")
        if model is None:
            say(f"The hook uses your default model. To use your {tool} login, add --model cli/{tool}.")


def _check_model(model: str) -> None:
    """The hook would pass over a wrong name in silence, and give only seeds without summaries."""
    from handoff.models.choose import choose_backend

    readiness = choose_backend(model, None, None).readiness()
    if not readiness.ready:
        say(f"Warning: {model} cannot summarize yet. {readiness.detail}")


def _build_commands(model: str | None) -> "Commands":
    """They name this Python, as a coding agent's PATH may lack handoff."""
    from handoff.hosts.settings_files import RUN_HANDOFF, Commands

    handoff = [sys.executable, *RUN_HANDOFF]
    hook = [*handoff, "hook", *(["--model", model] if model else [])]
    if find_spec("mcp") is None:
        say(f"Warning: no MCP server is added. {MissingExtraError('It', 'mcp')}")
        return Commands(hook)
    return Commands(hook, [*handoff, "mcp", "--sessions"])


def _apply_change(change: "SettingsChange") -> None:
    from handoff.hosts.settings_files import note_path

    note = note_path(change.path)
    try:
        if change.once_empty:
            note.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            note.parent.mkdir(exist_ok=True)
            write_atomically(note, json.dumps(change.once_empty))
        change.path.parent.mkdir(parents=True, exist_ok=True)
        if change.text:
            write_atomically(change.path, change.text)
        elif change.path.is_symlink():  # As into a repository of dotfiles, which should keep its file.
            write_atomically(change.path, "{}\n" if change.path.suffix == ".json" else "")
        else:
            change.path.unlink()
        if not change.once_empty:
            note.unlink(missing_ok=True)
    except OSError as error:
        raise HandoffError(f"Cannot change {change.path}: {error.strerror}. Check its folder.") from error
