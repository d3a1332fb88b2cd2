"""Where a seed goes in a history. This works on abstract turns, so every target shares one rule."""

from collections.abc import Sequence
from typing import Literal

from handoff.formats.content import joined
from handoff.wrapper import Wrapped, replaces, unwrap_all

Turn = Literal["system", "seed", "user", "assistant", "tool"]
"""``seed`` holds nothing but seeds, ``assistant`` is a finished reply, ``tool`` is a call or a result."""


def choose_position(turns: Sequence[Turn]) -> int:
    """The index for a new seed: the end, or before the user turn that opened an unfinished exchange."""
    spoken = [index for index, turn in enumerate(turns) if turn not in ("system", "seed")]
    if not spoken or turns[spoken[-1]] == "assistant":
        return len(turns)
    opener = next((index for index in reversed(spoken) if turns[index] == "user"), spoken[0])
    while opener and turns[opener - 1] == "user":
        opener -= 1
    return opener


def user_turn(text: str) -> Turn:
    """The kind of a user message that holds ``text``."""
    seeds, rest = unwrap_all(text)
    return "seed" if seeds and not rest else "user"


def replace_seed(text: str, seed: Wrapped) -> str | None:
    """``text`` with ``seed`` in place of the one that it supersedes, or None if it opens with none."""
    seeds, rest = unwrap_all(text)
    if not any(replaces(seed, old) for old in seeds):
        return None
    if any(old.text == seed.text for old in seeds):
        return text
    return joined([*(seed.text if replaces(seed, old) else old.text for old in seeds), rest])


def prefix_with_seed(text: str, seed: Wrapped) -> str:
    """``text`` with ``seed`` at its start, after any seeds that are there."""
    seeds, rest = unwrap_all(text)
    return joined([*(old.text for old in seeds), seed.text, rest])
