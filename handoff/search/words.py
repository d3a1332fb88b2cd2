"""From text to terms: the forms in which a search compares words.

A store's index holds these terms, so a change here needs a migration that makes the index again.
"""

import heapq
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from Stemmer import Stemmer

from handoff import tokens

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can
    could d did didn do does doesn doing don each for from had has have having he her here hers him his how
    i if in into is isn it its just ll m me more most my no nor not now of off on once only or other our
    out over own re s same she should so some such t than that the their them then there these they this
    those through to too up us ve very was we were what when where which while who whom why will with would
    you your""".split()  # noqa: SIM905
)

_SYLLABLES = "\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"  # In these, one character can be a word.
_UNSPACED = f"{_SYLLABLES}\u3040-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Python takes their vowel signs for no part of a word.
_SPACED_WORD = re.compile(rf"[{_INDIC}]+|[^\W_{_UNSPACED}{_INDIC}]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(f"{_UNSPACED_RUN.pattern}|{_SPACED_WORD.pattern}")
_SYLLABLE = re.compile(f"[{_SYLLABLES}]")
# Accents, the vowel points of Hebrew and Arabic, and the invisible characters that can stand in a word.
_IGNORED = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0655\u0640\u00ad\u200c\u200d]")
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
_QUERY_CHARACTERS = 8_000


def fold(text: str) -> str:
    """``text`` without the differences of case, accents, width and Unicode form."""
    if text.isascii():
        return text.lower()
    text = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    return unicodedata.normalize("NFC", text)


def is_unspaced(term: str) -> bool:
    """Whether it is in a script that does not mark where a word or its stem ends."""
    return bool(_UNSPACED_RUN.match(term))


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    return str(Stemmer("english", 0).stemWord(word))  # Threads cannot share a stemmer.


def stems(folded: str) -> list[str]:
    """The terms of folded text, less those in unspaced scripts."""
    words = (_ASCII_WORD if folded.isascii() else _SPACED_WORD).findall(folded)
    return [_stem(word) if word.isalpha() else word for word in words if word not in STOP_WORDS]


def terms(text: str) -> list[str]:
    """The stems of the content words in ``text``. In unspaced scripts, pairs of characters stand in."""
    folded = fold(text)
    if folded.isascii() or not _UNSPACED_RUN.search(folded):
        return stems(folded)
    found: list[str] = []
    for word in _WORD.findall(folded):
        found += _pairs(word) if is_unspaced(word) else stems(word)
    return found


def _pairs(run: str) -> Iterator[str]:
    return (run[at : at + 2] for at in range(max(len(run) - 1, 1)))


def search_terms(text: str) -> set[str]:
    """All that ``text`` can be found by: its terms, and each character that may be a word by itself."""
    folded = fold(text)
    found = set(stems(folded))
    if not folded.isascii():
        for run in _UNSPACED_RUN.findall(folded):
            found.update(_pairs(run), _SYLLABLE.findall(run))
    return found


def spelled_start(stem: str) -> str:
    """The letters that every word with this stem starts with: "tr" for "try" and "tried"."""
    if not (stem.isascii() and stem.isalpha()):
        return stem
    return stem[: -2 if stem.endswith("ie") else -1] or stem  # "Dying" has the stem "die".


def vocabulary(text: str) -> Iterator[tuple[str, str]]:
    """Each distinct word as it is written, with each of its terms."""
    for word in dict.fromkeys(_WORD.findall(unicodedata.normalize("NFC", text))):
        yield from ((word, term) for term in terms(word))


def query_terms(query: str, limit: int) -> list[str]:
    """The terms of a query that are least usual in the language. Among equals, later ones come first."""
    unusual: dict[str, float] = {}
    for word in dict.fromkeys(_WORD.findall(fold(clip(query, _QUERY_CHARACTERS)))):
        for term in sorted(search_terms(word)):
            is_one_character = len(term) == 1 and is_unspaced(term)  # It tells less than the pairs around it.
            unusual.setdefault(term, 0.5 if is_one_character else tokens.unusualness(word))
    return heapq.nlargest(limit, reversed(unusual), key=unusual.__getitem__)


def clip(text: str, limit: int) -> str:
    """``text``, or its start and its end."""
    return text if len(text) <= limit else f"{text[: limit // 2]}\n…\n{text[-(limit // 2) :]}"
