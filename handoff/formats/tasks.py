"""A person's task, out of the template that a benchmark harness wraps it in."""

from datetime import datetime

from handoff.formats.builder import Builder
from handoff.formats.content import joined

# The marks are these harnesses' own. What is before an opening or after a closing is not the person's.
_OPENINGS = ("\nTask Description:\n", "--------------------- NEW TASK DESCRIPTION ---------------------\n")
_CLOSINGS = (
    "\nCurrent terminal state:\n",
    "\n--------------------- END OF NEW TASK DESCRIPTION",
    "\nINSTRUCTIONS:\nNow, you're going to solve",
    "\nYou can execute bash commands and edit files to implement",
    "\nCan you help me implement the necessary changes to the repository",
    "\n<instructions>\n# Task Instructions",
)


def read_task(text: str, out: Builder, time: datetime | None = None) -> None:
    """Add the task as the user's turn, and the template as a system prompt, whose orders are no rules."""
    start = next((text.index(mark) + len(mark) for mark in _OPENINGS if mark in text), 0)
    end = min((found for mark in _CLOSINGS if (found := text.find(mark, start)) >= 0), default=len(text))
    out.say("system", joined([text[:start], text[end:]]), time=time)
    out.say("user", text[start:end].strip() if start or end < len(text) else text, time=time)
