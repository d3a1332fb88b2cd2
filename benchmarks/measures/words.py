"""How the measures split and compare text."""

import re
from collections.abc import Iterator, Sequence, Set

WINDOW = 60
ENOUGH = 0.75

_FUNCTION_WORDS = frozenset(
    """a about an and any are as at be been being but by did do does for from had has have he her him his
    how i in is it its kind my no not of on or our she so some that the their them these they this those
    to type very was we were what when where which who why with yes you your""".split()  # noqa: SIM905
)
_ENDINGS = ("ing", "ed", "es", "s", "e")
_SHORTEST_STEM = 3


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub("['’]s", "", text.lower()))


def _stem(word: str) -> str:
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST_STEM:
            return word.removesuffix(ending)
    return word


def stems(text: str) -> list[str | None]:
    """One item a word. A function word is None, so that it still takes up room in a window."""
    return [None if word in _FUNCTION_WORDS else _stem(word) for word in words(text)]


def content(text: str) -> set[str]:
    return {stem for stem in stems(text) if stem}


def windows(text: Sequence[str | None], openers: Set[str]) -> Iterator[set[str | None]]:
    """Each run of ``WINDOW`` words that starts with one of ``openers``. No other run holds more of them."""
    return (set(text[at : at + WINDOW]) for at, stem in enumerate(text) if stem in openers)


def spaced(text: str) -> str:
    """The words of ``text``, so that ``in`` ignores case, layout and punctuation."""
    return f" {' '.join(words(text))} "
