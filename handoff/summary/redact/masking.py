"""Finding the secrets in several texts, and then masking each wherever it occurs in any of them."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from handoff import settings
from handoff.errors import InputError
from handoff.summary.redact.assignments import find_assigned
from handoff.summary.redact.known import KnownValues
from handoff.summary.redact.labels import is_secret_value
from handoff.summary.redact.nearby import find_nearby
from handoff.summary.redact.numbers import find_personal_numbers
from handoff.summary.redact.plain import PlainText, Span
from handoff.summary.redact.records import find_in_records
from handoff.summary.redact.shapes import find_shaped
from handoff.summary.redact.values import MASK

_FINDERS = (find_shaped, find_assigned, find_in_records, find_nearby, find_personal_numbers)


class Masker:
    """``study`` every text first, then ``mask`` each. A ``label`` is the name that a whole text goes by."""

    def __init__(self) -> None:
        self.secrets: set[str] = set()
        self._spans: dict[tuple[str, str], list[Span]] = {}
        self._own_patterns = [_compile(line) for line in _read_lines("redact_patterns")]
        self._allowed = {value.strip() for line in _read_lines("redact_allow") for value in line.split(",")}

    def study(self, text: str, label: str = "") -> str:
        """Note the secrets in ``text``, which is returned as it is."""
        if text and (text, label) not in self._spans:
            plain = PlainText(text)
            spans = [span for span in self._find(plain, label) if not self._is_allowed(plain.text, span)]
            self._spans[text, label] = spans = list(_merge(spans))
            self.secrets.update(plain.text[start:end] for start, end in spans)
        return text

    def mask(self, text: str, label: str = "") -> str:
        spans = self._spans.get((text, label), [])
        if not (spans or self._known):
            return text
        plain = PlainText(text)
        pieces, position = [], 0
        for start, end in map(plain.locate, _merge([*spans, *self._known.find(plain.text)])):
            pieces += [text[position:start], MASK]
            position = end
        return "".join([*pieces, text[position:]])

    @cached_property
    def _known(self) -> KnownValues:
        # A cookie header holds several values, any of which may turn up alone.
        parts = (part for secret in self.secrets for part in re.findall(r"=([^\s;=]{12,})(?:; |$)", secret))
        return KnownValues([*self.secrets, *parts])

    def _find(self, plain: PlainText, label: str) -> Iterator[Span]:
        value = plain.text.strip()
        if label and "\n" not in value and is_secret_value(label, value):
            start = plain.text.index(value)
            yield start, start + len(value)
        for finder in _FINDERS:
            yield from finder(plain)
        for pattern in self._own_patterns:
            spans = (found.span(found.lastindex or 0) for found in pattern.finditer(plain.text))
            yield from ((start, end) for start, end in spans if start < end)

    def _is_allowed(self, text: str, span: Span) -> bool:
        start, end = span
        with_last_digits = (text[start : end + 4], text[start : end + 5]) if text[start].isdigit() else ()
        return text[start:end] == MASK or not self._allowed.isdisjoint([text[start:end], *with_last_digits])


def _merge(spans: Iterable[Span]) -> Iterator[Span]:
    """The spans in order, with those that overlap joined."""
    current = None
    for start, end in sorted(spans):
        if current and start < current[1]:
            current = (current[0], max(current[1], end))
            continue
        if current:
            yield current
        current = (start, end)
    if current:
        yield current


def _read_lines(name: str) -> list[str]:
    return [line.strip() for line in (settings.setting(name) or "").splitlines() if line.strip()]


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise InputError(
            f"HANDOFF_REDACT_PATTERNS holds a bad regular expression ({error}). Give one on each line."
        ) from error
