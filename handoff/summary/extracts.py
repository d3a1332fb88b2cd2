"""What stands in for a summary when no model gives one."""

import re

from handoff import tokens
from handoff.text import sentences

_LINE_TOKENS = 40
_NUMBER = re.compile(r"^\[m\d+\] ", re.MULTILINE)


def extracts(source: str, limit: int) -> str:
    """The opening words of lines spread evenly over a view or a list of summaries, prose before calls."""
    lines = [line for line in _NUMBER.sub("", source).split("\n") if line[:1] not in ("", " ", "|", "[")]
    lines = [line for line in lines if not line.startswith("Tool call")] or lines or list(sentences(source))
    wanted = max(limit // _LINE_TOKENS, 2)
    if len(lines) > wanted:
        lines = [lines[step * (len(lines) - 1) // (wanted - 1)] for step in range(wanted)]
    return "\n".join(tokens.shorten(line, _LINE_TOKENS) for line in lines)
