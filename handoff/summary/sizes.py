"""How much the model reads and writes in one call."""

from dataclasses import dataclass

from handoff.errors import InputError

_MARGIN = 0.66  # Other tokenizers count up to 1.5 times as many tokens as ours.
_FRAMING = 40  # Role markers, and the note that a retry adds.
_LEAST_ROOM = 200


@dataclass(frozen=True)
class Sizes:
    """All in ``o200k_base`` tokens, but for ``words``, ``brief_words`` and ``fan_in``."""

    room: int  # The most history text that a request can hold.
    episode: int
    brief_input: int
    words: int  # The length that a prompt asks for...
    brief_words: int
    cap: int  # ...and the length at which the model is stopped.
    brief_cap: int
    fan_in: int


def choose_sizes(window: int, small: bool, prompt_tokens: int, episode_tokens: int | None) -> Sizes:
    """A small model loses specifics in a long input, and its time grows faster than the input does."""
    cap, brief_cap = (260, 360) if small else (min(window // 8, 1500), min(window // 5, 3000))
    room = int((window - brief_cap) * _MARGIN) - prompt_tokens - _FRAMING
    if room < _LEAST_ROOM:
        raise InputError(
            f"The prompts take {prompt_tokens:,} tokens, which leaves no room in a window of {window:,}. "
            "Shorten the templates or the focus, or use a model with a larger window."
        )
    if episode_tokens is not None and episode_tokens < 100:
        raise InputError(f"An episode size of {episode_tokens} tokens is too small. Use 100 or more.")
    words = 70 if small else min(cap // 4, 250)
    return Sizes(
        room=min(room, max(episode_tokens or 0, 2000)) if small else room,
        episode=min(episode_tokens or (1400 if small else 6000), room),
        brief_input=min(1400 if small else 12000, room),
        words=words,
        brief_words=90 if small else min(brief_cap // 4, 600),
        cap=cap,
        brief_cap=brief_cap,
        fan_in=6 if small else max(2, min(10, room // (words * 2))),
    )
