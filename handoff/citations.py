"""The marks by which a note names its messages: [m12], [m12-m14] or [m12, m20]."""

import re
from collections.abc import Container, Iterator

CITATION = re.compile(r"[ \t]?[\[(]m\d{1,9}(?:(?:[-–,;]| and| to) ?m?\d{1,9}){0,30}[\])]")
_NUMBER = re.compile(r"\d+")


def without_citations(text: str) -> str:
    return CITATION.sub("", text)


def shift_citations(text: str, by: int) -> str:
    """For notes whose messages are numbered anew."""
    return CITATION.sub(lambda mark: _NUMBER.sub(lambda found: str(int(found[0]) + by), mark[0]), text)


def keep_true_citations(text: str, numbers: Container[int]) -> str:
    """A citation of a message that the model was not shown leads nowhere, so it goes."""
    return CITATION.sub(
        lambda mark: mark[0] if all(int(one) in numbers for one in _NUMBER.findall(mark[0])) else "", text
    )


def split_at_citations(text: str) -> Iterator[tuple[str, int | None]]:
    """All of ``text`` in pieces. A piece that names a message comes with its number."""
    end = 0
    for mark in CITATION.finditer(text):
        for name in re.finditer(r"m?(\d+)", mark[0]):
            yield text[end : mark.start() + name.start()], None
            yield name[0], int(name[1])
            end = mark.start() + name.end()
    yield text[end:], None
