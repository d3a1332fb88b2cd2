"""Finding again the values that were secrets elsewhere, in time linear in the text however many they are."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from handoff import tokens
from handoff.summary.redact.plain import Span

_SHORTEST = 6
_SAFE_INSIDE_A_WORD = 12
# Stock passwords that are also the names of things.
_STOCK = {"postgres", "postgresql", "mariadb", "mongodb", "rabbitmq", "grafana", "keycloak", "airflow"}


class KnownValues:
    def __init__(self, values: Iterable[str]) -> None:
        self._values = set(filter(_is_distinctive, values))
        self._lengths: dict[str, set[int]] = {}
        for value in self._values:
            self._lengths.setdefault(value[:_SHORTEST], set()).add(len(value))
        self._starts = re.compile(_any_of(sorted(self._lengths)))

    def __bool__(self) -> bool:
        return bool(self._values)

    def find(self, text: str) -> Iterator[Span]:
        position = 0
        while self._values and (found := self._starts.search(text, position)):
            start, position = found.start(), found.start() + 1
            for end in sorted((start + length for length in self._lengths[found[0]]), reverse=True):
                if end <= len(text) and text[start:end] in self._values and _stands_alone(text, start, end):
                    yield start, end
                    position = end
                    break


def _is_distinctive(value: str) -> bool:
    """Masking every "postgres" or "example", because one was a password, would ruin the history."""
    if len(value) < _SHORTEST or value.lower() in _STOCK:
        return False
    return not (value.isalpha() and tokens.is_one_token(value.lower()))


def _stands_alone(text: str, start: int, end: int) -> bool:
    neighbours = text[start - 1 : start] + text[end : end + 1]
    return end - start >= _SAFE_INSIDE_A_WORD or not re.search(r"[A-Za-z\d]", neighbours)


def _any_of(starts: list[str]) -> str:
    """A pattern for sorted strings of one length, as a tree: a flat list would be tried one by one."""
    branches = [
        re.escape(first) + _any_of([start[1:] for start in group])
        for first, group in groupby(filter(None, starts), key=lambda start: start[0])
    ]
    return f"(?:{'|'.join(branches)})" if len(branches) > 1 else "".join(branches)
