"""What stands in for a summary when the model gives none."""

from handoff import tokens
from handoff.text import sentences

_LINE_TOKENS = 40


def extracts(source: str, limit: int) -> str:
    """The opening words of lines spread evenly over a transcript or a list of summaries."""
    lines = [line for line in source.split("\n") if line[:1] not in ("", " ", "|", "[")]
    lines = lines or list(sentences(source))
    wanted = max(limit // _LINE_TOKENS, 2)
    if len(lines) > wanted:
        lines = [lines[step * (len(lines) - 1) // (wanted - 1)] for step in range(wanted)]
    return "\n".join(tokens.shorten(line, _LINE_TOKENS) for line in lines)
