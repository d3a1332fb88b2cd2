"""``cli/TOOL``: an installed coding agent as the summarizer, on the user's own login."""

import shutil

from handoff.errors import InputError
from handoff.models.commands.claude import ClaudeCommand
from handoff.models.commands.codex import CodexCommand
from handoff.models.commands.gemini import GeminiCommand
from handoff.models.commands.model import PREFIX, CommandModel
from handoff.models.commands.opencode import OpencodeCommand

__all__ = ["PREFIX", "choose_command", "list_installed"]

_COMMANDS: dict[str, type[CommandModel]] = {
    kind.tool: kind for kind in (ClaudeCommand, CodexCommand, GeminiCommand, OpencodeCommand)
}


def choose_command(
    name: str, api_base: str | None, window: int | None, timeout: float | None
) -> CommandModel:
    """The model that ``cli/TOOL`` or ``cli/TOOL:MODEL`` names."""
    tool, _, model = name.removeprefix(PREFIX).partition(":")
    if tool not in _COMMANDS:
        known = ", ".join(PREFIX + tool for tool in _COMMANDS)
        raise InputError(f"{name} names no coding agent that handoff knows. Choose from {known}.")
    if api_base:
        raise InputError(f"{name} calls its own server, so it cannot use --api-base. Leave one out.")
    return _COMMANDS[tool](model, window, timeout)


def list_installed() -> list[str]:
    """The name of each such model whose program is on PATH."""
    return [PREFIX + tool for tool in _COMMANDS if shutil.which(tool)]
