"""Cutting a history into episodes. No cut looks past the message that it comes before."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from handoff import tokens
from handoff.messages import INHERITED, Message
from handoff.summary.view import join_turns, render_turn
from handoff.summary.writer import Writer

_PAUSE_SECONDS = 3600
_REQUEST_FILL = 0.85  # How full an episode must be for a new request to end it.
_NUMBER_TOKENS = 5


@dataclass(frozen=True)
class Episode:
    """A run of messages, with each one's turn in the view."""

    messages: Sequence[Message]
    turns: Sequence[str]

    def view(self, start: int, numbered: bool) -> str:
        """``start`` is the number of its first message."""
        return join_turns(dict(enumerate(self.messages, start)), self.turns, numbered)


def _has_pause_between(before: Message, after: Message) -> bool:
    if before.time is None or after.time is None:
        return False
    if (before.time.tzinfo is None) != (after.time.tzinfo is None):
        return before.date != after.date
    return (after.time - before.time).total_seconds() >= _PAUSE_SECONDS


def _is_natural_break(before: Message, message: Message, fill: float, pause_fill: float) -> bool:
    if (before.speaker == INHERITED) != (message.speaker == INHERITED):
        return True
    if _has_pause_between(before, message):
        return fill >= pause_fill
    return message.role == "user" and before.role != "user" and fill >= _REQUEST_FILL


def find_cuts(
    messages: Sequence[Message], sizes: Sequence[int], limit: int, pause_fill: float
) -> list[range]:
    """Ranges that partition ``messages``. Only a single message can make one pass ``limit`` tokens."""
    starts, filled = [0], 0
    for number, (message, size) in enumerate(zip(messages, sizes, strict=True)):
        is_full = filled + size > limit
        if (
            size
            and filled
            and (is_full or _is_natural_break(messages[number - 1], message, filled / limit, pause_fill))
        ):
            starts.append(number)
            filled = 0
        filled += size
    return [range(start, end) for start, end in pairwise([*starts, len(messages)])]


def cut_episodes(messages: Sequence[Message], writer: Writer) -> list[Episode]:
    turns = [render_turn(message, prose_only=writer.client.small) for message in messages]
    sizes = [tokens.count(turn) + _NUMBER_TOKENS if turn else 0 for turn in turns]
    spans = find_cuts(messages, sizes, writer.sizes.episode, writer.sizes.pause_fill)
    return [Episode(messages[span.start : span.stop], turns[span.start : span.stop]) for span in spans]
