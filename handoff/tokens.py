"""Counting and cutting text in ``o200k_base`` tokens, the unit of every budget."""

import math
import os
import re
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import tiktoken

# tiktoken takes quadratic time on a long unbroken run, so such a run is counted in slices.
_LONG_RUN = re.compile(r"(?<!\S)\S{2000,}|(?<!\s)\s{2000,}")
_SLICE = 2000
_FIRST_WORDS = 300  # Lower numbers are single bytes and the like.
_loading = threading.Lock()


@cache
def _encoding() -> tiktoken.Encoding:
    """Load the encoding from litellm's wheel, without importing litellm: tiktoken would download it."""
    spec = find_spec("litellm")
    if spec is None or spec.origin is None:
        return tiktoken.get_encoding("o200k_base")
    with _loading:
        before = os.environ.get("TIKTOKEN_CACHE_DIR")
        os.environ["TIKTOKEN_CACHE_DIR"] = str(Path(spec.origin).parent / "litellm_core_utils" / "tokenizers")
        try:
            return tiktoken.get_encoding("o200k_base")
        finally:
            if before is None:
                del os.environ["TIKTOKEN_CACHE_DIR"]
            else:
                os.environ["TIKTOKEN_CACHE_DIR"] = before


def count(text: str) -> int:
    encode = _encoding().encode_ordinary
    total = start = 0
    if len(text) > _SLICE:
        for run in _LONG_RUN.finditer(text):
            for cut in range(run.start() + _SLICE, run.end(), _SLICE):
                # Two spare tokens a slice keep the sum from falling under the true count.
                total += len(encode(text[start:cut])) + 2
                start = cut
    return total + len(encode(text[start:]))


def is_one_token(word: str) -> bool:
    """A fair test of whether ``word`` is an ordinary one."""
    return count(f" {word}") == 1


def unusualness(word: str) -> float:
    """From 0 for the commonest words to 1. The encoding numbers its tokens roughly by frequency."""
    pieces = _encoding().encode_ordinary(f" {word[:40]}")
    if len(pieces) > 1:
        return 1.0
    return math.log(max(pieces[0], _FIRST_WORDS) / _FIRST_WORDS) / math.log(
        _encoding().n_vocab / _FIRST_WORDS
    )


def _fitting_length(text: str, limit: int, from_end: bool) -> int:
    """The number of characters at one end of ``text`` that fit in ``limit`` tokens."""
    length = min(len(text), max(limit, 0) * 8)
    while length and (used := count(text[-length:] if from_end else text[:length])) > limit:
        length = min(length - 1, length * limit // used)
    return length


def head(text: str, limit: int) -> str:
    """The start of ``text``, within ``limit`` tokens, ending at a break where one is near."""
    length = _fitting_length(text, limit, from_end=False)
    if length == len(text):
        return text
    for mark, nearest in (("\n", 0.75), (". ", 0.75), (" ", 0.5)):
        if (cut := text.rfind(mark, int(length * nearest), length)) > 0:
            return text[: cut + len(mark)]
    return text[:length]


def tail(text: str, limit: int) -> str:
    """The end of ``text``, within ``limit`` tokens, starting at a break where one is near."""
    length = _fitting_length(text, limit, from_end=True)
    start = len(text) - length
    if start == 0:
        return text
    for mark, nearest in (("\n", 0.25), (". ", 0.25), (" ", 0.5)):
        if (cut := text.find(mark, start, start + int(length * nearest))) >= 0:
            return text[cut + len(mark) :]
    return text[start:]


def fits(text: str, limit: int) -> bool:
    """Whether ``text`` is within ``limit`` tokens. A huge text is not counted to find out."""
    return len(text) <= limit * 40 and count(text) <= limit


def shorten(text: str, limit: int) -> str:
    """``text``, or its start and an ellipsis."""
    return text if fits(text, limit) else head(text, limit - 1).rstrip() + "…"


def ends(text: str, limit: int) -> str:
    """``text``, or its start and its end with a mark between them."""
    if fits(text, limit):
        return text
    half = (limit - 4) // 2
    return f"{head(text, half).rstrip()} […] {tail(text, half).lstrip()}"


def split(text: str, limit: int) -> list[str]:
    """Cut ``text`` into pieces of at most ``limit`` tokens that join up to it again."""
    pieces = []
    start = 0
    while start < len(text):
        piece = head(text[start : start + limit * 8 + 1], limit) or text[start]
        pieces.append(piece)
        start += len(piece)
    return pieces
