"""Sentences and identifiers: the small amount of language that code understands."""

import re
from collections.abc import Iterator
from functools import lru_cache

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\u0e00-\u0e7f"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_SENTENCE_END = re.compile(r"[.!?]{1,3}[\"'”’)]?\s+(?=[^\sa-z])|[。！？]\s*")
_NOT_AN_END = re.compile(r"(?:\b(?:Mr|Mrs|Ms|Dr|St|vs|e\.g|i\.e|[A-Z])|^\W*\d{1,2})\.\s+$")
_TOKEN = re.compile(r"(?:[~.]{0,2}/|[.#$])?\w(?:[\w./:@#%+=?&~-]{0,300}\w)?", re.ASCII)
_NOT_A_PLAIN_WORD = re.compile(r"[\d_/@]|\.\w|[A-Za-z][A-Z]")
_FILE_NAME = re.compile(r"[\w-]{2}\.[a-z][a-z0-9]{0,7}(?::\d+)?$|^\.[a-z]{3}")
_MEASURE = re.compile(r"\$?\d[\d.:]*(?:st|nd|rd|th|[a-z]{1,3}|[AP]M|[KMGT]B?|D)?(?:-[A-Za-z-]+)?")
# A sentence that opens so leans on the one before.
LEANS = re.compile(r"(?:She|He|They|It|This|That|These|Her|His|Their|However|But|Instead|Then)\b")
_CODE_WORD = re.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z]{2}[A-Z][a-z]")

_BOLD = re.compile(r"(?<![A-Za-z0-9*/])\*\*(?=[^\s/*])([\w.-]{1,80}/|[^\n]{1,500}?(?<=[^\s/]))\*\*")


def without_bold(text: str) -> str:
    """Only Markdown's pairs go: build/**/*.tmp, 2**10 and **kwargs stay as they are."""
    return _BOLD.sub(r"\1", text) if "**" in text else text


def sentences(text: str) -> Iterator[str]:
    """The sentences of ``text``, each a piece of it. A line break always ends one."""
    for line in text.splitlines():
        start = 0
        for end in _SENTENCE_END.finditer(line):
            if not _NOT_AN_END.search(line[max(start, end.start() - 8) : end.end()]):
                yield line[start : end.end()].strip()
                start = end.end()
        if last := line[start:].strip():
            yield last


def normal(text: str) -> str:
    """Only the words of ``text``, each between spaces, so that ``in`` compares whole words."""
    return f" {' '.join(_WORD.findall(text.lower()))} "


@lru_cache(4096)
def is_opaque(token: str) -> bool:
    """Whether ``token`` is a value that nobody could guess, such as an order number or an address."""
    if "://" in token or re.search(r"\w@\w+.*\.", token):
        return True
    if token.isdigit():
        return len(token) >= 5
    if _MEASURE.fullmatch(token) or re.fullmatch(r"[\d:T-]{4,19}Z?", token):
        return bool(re.fullmatch(r"\d{3}(?:-\d{3,4}){1,3}|\d+(?:\.\d+){2,}|\d{4,}[a-f]+", token))
    if token.isalpha():
        return token.isupper() and 5 <= len(token) <= 8
    return bool(re.search(r"\d", token)) and (len(token) >= 4 or token.startswith("#"))


def is_code(token: str) -> bool:
    """Whether ``token`` is a path, a file name or a name from a program."""
    rooted = token.startswith(("/", "./", "../", "~/"))
    return bool(rooted or _FILE_NAME.search(token) or _CODE_WORD.search(token))


def identifiers(text: str) -> Iterator[re.Match[str]]:
    end = 0
    while hint := _NOT_A_PLAIN_WORD.search(text, end):  # Most words are plain, and are never looked at.
        start = max(text.rfind(" ", end, hint.start()) + 1, end)
        end = space if (space := text.find(" ", hint.end())) >= 0 else len(text)
        yield from (
            found for found in _TOKEN.finditer(text, start, end) if is_opaque(found[0]) or is_code(found[0])
        )


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
