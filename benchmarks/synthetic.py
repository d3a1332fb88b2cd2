"""Histories of any length, for load: real turns in a seeded order, with no two messages alike."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

from benchmarks.data import Case
from handoff import tokens


def write_history(path: Path, lines: Sequence[str], size: int) -> Case:
    """A chat of about ``size`` tokens. A longer one starts with every shorter one.

    It has no tool output, so handoff cannot save time by clipping any.
    """
    chance = random.Random(0)
    messages: list[dict[str, str]] = []
    while size > 0:
        number = len(messages)
        text = " ".join(chance.choices(lines, k=3))
        if number % 20 == 0:
            text += f" This is about ticket TK-{10_000 + number}."
        messages.append({"role": "assistant" if number % 2 else "user", "content": text})
        size -= tokens.count(text)
    path.write_text(json.dumps(messages), encoding="utf-8")
    return Case(path.stem, path)
