"""A session's title, for where its coding agent gave it none."""

from contextlib import suppress

from handoff import formats
from handoff.decoding import well_formed
from handoff.errors import InputError
from handoff.formats.data import Record
from handoff.hosts.logs import text_at
from handoff.wrapper import printable

_TITLE_LENGTH = 80
_SEED_START = "<handoff "
# Nearly every log opens with some of these, and asking a reader about each would slow a listing down.
_PREAMBLES = ("<environment_context>", "<session_context>", "<local-command-", "# AGENTS.md", "Caveat: ")
_MAY_BE_WRAPPED = ("<", "#", "[")


def title_of_prompt(content: object, record: Record, format: str) -> str:
    """What the user typed in the message ``record``, if anything. ``content`` is its text or its blocks."""
    blocks = content if isinstance(content, list) else [content]
    for block in blocks:
        text = (block if isinstance(block, str) else text_at(block, "text")).lstrip()
        if text.startswith(_SEED_START):
            return "Continued from a seed"
        if text and not text.startswith(_PREAMBLES):
            return one_line(_read_request(record, format) if text.startswith(_MAY_BE_WRAPPED) else text)
    return ""


def _read_request(record: Record, format: str) -> str:
    """The format's reader tells the user's words and slash commands from what the host put around them."""
    with suppress(InputError):
        messages = formats.read([record], format=format).messages
        return " ".join(said.text for said in messages if said.role == "user" or said.speaker == "command")
    return ""


def one_line(title: str) -> str:
    line = well_formed(" ".join(printable(title[: 10 * _TITLE_LENGTH]).split()))
    return line if len(line) <= _TITLE_LENGTH else line[: _TITLE_LENGTH - 1] + "…"
