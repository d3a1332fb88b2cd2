"""What the person typed, out of a coding agent's user message, which its harness writes in too."""

import re
from collections.abc import Iterable
from datetime import datetime

from handoff.formats.builder import Builder
from handoff.formats.content import SEED_START, joined, opens_with_seed, prompt_text, text_in_tag, without_tag

_LOCAL_COMMANDS = {
    *("add-dir", "agents", "clear", "compact", "config", "context", "cost", "doctor", "effort", "exit"),
    *("export", "help", "hooks", "ide", "login", "logout", "mcp", "memory", "model", "permissions"),
    *("plugin", "quit", "rename", "resume", "rewind", "status", "theme", "usage", "color", "fast", "copy"),
    *("output-style", "sandbox", "vim", "tag", "fork", "branch", "feedback", "bug", "remote-control"),
}
_ASIDES = (
    *("system-reminder", "system_reminder", "ide_opened_file", "ide_selection", "ide_diagnostics"),
    *("environment_details", "local-command-caveat", "local-command-stdout", "local-command-stderr"),
)
_COMMAND_TAGS = ("command-name", "command-message", "command-args", "command-contents")
# Launchers and hooks put these before or after the request. In the middle, the person is quoting one.
_INSTRUCTIONS = ("system_instruction", "system-instruction", "system_instructions", "hook_context")
_MOST_INSTRUCTIONS = 20
_NOISE = ("<local-command-", "Caveat: The messages below")
_NOTICES = {
    "[Request interrupted": "interruption",
    "<task-notification>": "subagent",
    "<teammate-message": "subagent",
    "<bash-notification>": "shell",
    "<user-prompt-submit-hook>": "hook",
    "Stop hook feedback:": "hook",
    "This session is being continued from a previous conversation": "compaction summary",
    "<state_snapshot>": "compaction summary",
}
_HOOK_SEED = re.compile(rf"\s*<system-reminder>\s*[\w:]{{1,40}} hook [\w ]{{1,30}}:\s*(?={SEED_START})")
_TASK_ENDED = re.compile(r"<(?:task|shell)-id>(\w+)<[\s\S]{0,2000}?exit code:? (\d{1,3})")


def read_prompt(
    texts: Iterable[str], out: Builder, time: datetime | None, speaker: str = "", by_harness: bool = False
) -> None:
    """Add a user message's text blocks: the person's words as their turn, and the rest as what it is."""
    words = []
    for text in texts:
        if hook := _HOOK_SEED.match(text):
            out.notice("hook", text[hook.end() :].rstrip().removesuffix("</system-reminder>").rstrip(), time)
        elif opens_with_seed(text):
            words.append(text)
        else:
            words.append(_typed_words(_without_instructions(text, out, time), out, time))
    if by_harness:
        out.say("system", prompt_text(words), time=time)
    else:
        out.say("user", prompt_text(words), speaker, time)


def is_notice(text: str) -> bool:
    return text.lstrip().startswith((*_NOTICES, *_NOISE, "<bash-std"))


def _without_instructions(text: str, out: Builder, time: datetime | None) -> str:
    for tag in _INSTRUCTIONS:
        opening, closing = f"<{tag}>", f"</{tag}>"
        for _ in range(_MOST_INSTRUCTIONS if closing in text else 0):
            bare = text.strip()
            if bare.startswith(opening) and closing in bare:
                block, _closed, text = bare.removeprefix(opening).partition(closing)
            elif bare.endswith(closing) and f"\n{opening}" in bare:
                text, _opened, block = bare.removesuffix(closing).rpartition(f"\n{opening}")
            else:
                break
            text, block = text.strip(), block.strip()
            if tag == "hook_context":  # Gemini CLI escapes what a hook returns.
                block = block.replace("&lt;", "<").replace("&gt;", ">")
            out.say("system", block, "hook" if opens_with_seed(block) else None, time)
    return text


def _typed_words(text: str, out: Builder, time: datetime | None) -> str:
    for tag in _ASIDES:
        text = without_tag(text, tag)
    bare = text.lstrip()
    if bare.startswith(("<command-name>", "<command-message>")):
        return _command_words(bare, out, time)
    if bare.startswith("<bash-input>"):
        out.notice("shell", f"$ {text_in_tag(bare, 'bash-input')}", time)
    elif bare.startswith(("<bash-stdout>", "<bash-stderr>")):
        output = joined([text_in_tag(bare, "bash-stdout"), text_in_tag(bare, "bash-stderr")])
        out.notice("shell", output and f"[output]\n{output}", time)
    elif speaker := next((name for start, name in _NOTICES.items() if bare.startswith(start)), None):
        out.notice(speaker, bare, time)
        if ended := _TASK_ENDED.search(bare[:4000]):
            out.end_command(ended[1], int(ended[2]))
    elif not bare.startswith(_NOISE):
        return text
    return ""


def _command_words(text: str, out: Builder, time: datetime | None) -> str:
    """A slash command's arguments are a request, unless the command only works the program."""
    name, given = text_in_tag(text, "command-name").lstrip("/"), text_in_tag(text, "command-args")
    for tag in _COMMAND_TAGS:
        text = without_tag(text, tag)
    if name in _LOCAL_COMMANDS:
        return text
    out.notice("command", f"/{name}" if name else "", time)
    return joined([given, text])
