"""How much the model reads and writes in one call."""

from dataclasses import dataclass

from handoff.errors import InputError

_MARGIN = 0.66  # Other tokenizers count up to 1.5 times as many tokens as ours.
_FRAMING = 40  # Role markers, and the note that a retry adds.
_LEAST_ROOM = 200


@dataclass(frozen=True)
class Sizes:
    """All in ``o200k_base`` tokens, but for ``notes_words`` and ``fan_in``."""

    room: int  # The most history text that a request for notes can hold...
    brief_room: int  # ...and one for a brief.
    episode: int
    pause_fill: float  # How full an episode must be for a pause to end it.
    notes_words: int  # The most that a prompt asks for.
    notes_cap: int  # Where the model is stopped.
    brief_cap: int
    whole_view: int  # Up to this size, a brief is written from the whole view...
    newest_view: int  # ...and past it, from this much of its end, after the notes on the rest.
    exchanges: int  # The most that it reads of earlier requests and replies, beside their notes.
    fan_in: int


def choose_sizes(window: int, small: bool, prompt_tokens: int, episode_tokens: int | None) -> Sizes:
    """A small model loses specifics in a long input, and its time grows faster than the input does."""
    if episode_tokens is not None and episode_tokens < 100:
        raise InputError(f"An episode size of {episode_tokens} tokens is too small. Use 100 or more.")
    notes_cap, brief_cap = (420, 520) if small else (min(window // 10, 2400), min(window // 4, 12_000))
    room, brief_room = (
        int((window - cap) * _MARGIN) - prompt_tokens - _FRAMING for cap in (notes_cap, brief_cap)
    )
    if brief_room < _LEAST_ROOM:
        raise InputError(
            f"The prompts take {prompt_tokens:,} tokens, which leaves no room in a window of {window:,}. "
            "Shorten the templates or the focus, or use a model with a larger window."
        )
    if small:
        room, brief_room = min(room, max(episode_tokens or 0, 2000)), min(brief_room, 2000)
    notes_words = 110 if small else notes_cap // 4
    return Sizes(
        room=room,
        brief_room=min(brief_room, 60_000),
        episode=min(episode_tokens or (1600 if small else 8000), room),
        pause_fill=0.2 if small else 0.8,
        notes_words=notes_words,
        notes_cap=notes_cap,
        brief_cap=brief_cap,
        whole_view=min(24_000, brief_room),
        newest_view=min(5000, brief_room // 3),
        exchanges=6000,
        fan_in=max(2, min(10, room // (notes_words * 2))),
    )
