"""The messages of a document as sentences and passages, searchable by BM25."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from handoff import calls, lines, tokens
from handoff.document import Document, Entry, Node
from handoff.messages import INHERITED, Message
from handoff.search.words import search_terms, terms, vocabulary
from handoff.text import sentences

Voice = Literal["user", "assistant", "notice", "inherited", "tool", "code"]

_UNIT_CHARACTERS = 320
_PASSAGE_CHARACTERS = 420
_CHUNK = re.compile(rf"\S.{{0,{_UNIT_CHARACTERS}}}(?=\s|\Z)|\S{{1,{_UNIT_CHARACTERS}}}", re.DOTALL)
_INHERITED_LINE = re.compile(rf"(?:({lines.DATE}) )?(.+?): (.*)")
_NAME = re.compile(r"(?<=[a-z,] )\"?([A-Z]\w+)")
_K1, _B = 1.2, 0.5


class Unit(NamedTuple):
    """The least that a seed quotes: a sentence, or a short run of code or tool output."""

    message: int
    voice: Voice
    label: str
    date: str | None
    text: str


def _prose(text: str) -> Iterator[tuple[bool, str]]:
    """Each sentence or run of fenced code, and whether it is code."""
    for number, part in enumerate(text.split("```")):
        for piece in [part] if number % 2 else sentences(part):
            for chunk in _CHUNK.findall(piece):
                yield bool(number % 2), chunk


def _units(number: int, message: Message) -> Iterator[Unit]:
    if message.is_system_prompt:
        return
    if message.speaker == INHERITED:
        for line in filter(None, map(_INHERITED_LINE.fullmatch, message.text.split("\n"))):
            # A request stays in one piece with its outcome.
            pieces = [line[3]] if lines.ARROW in line[3] else [text for _, text in _prose(line[3])]
            yield from (Unit(number, "inherited", line[2], line[1], text) for text in pieces)
        return
    voice: Voice = "notice" if message.role == "system" else message.role
    label, date = f"notice ({message.who})" if voice == "notice" else message.who, message.date
    for is_code, text in _prose(message.text):
        yield Unit(number, "code" if is_code else voice, label, date, text)
    for call in message.tool_calls:
        name = f"{call.name[:80]} tool"
        for text in _CHUNK.findall(call.arguments_text):
            yield Unit(number, "tool", f"{name} input ({calls.status(call)})", date, text)
        for text in _CHUNK.findall(call.result or ""):
            yield Unit(number, "tool", f"{name} output ({calls.status(call)})", date, text)


@dataclass
class Index:
    """Built in parts as they are needed, once for all the seeds of a document."""

    document: Document
    promises: dict[int, float] = field(default_factory=dict)  # Filled by the first choice of excerpts.

    @cached_property
    def messages(self) -> dict[int, Message]:
        return self.document.known_messages()

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return {node.id: node for node in self.document.nodes}

    @cached_property
    def requests(self) -> dict[int | None, Entry]:
        return {entry.message: entry for entry in self.document.ledger if entry.kind == "request"}

    @cached_property
    def units(self) -> list[Unit]:
        return [unit for number, message in self.messages.items() for unit in _units(number, message)]

    @cached_property
    def spoken(self) -> dict[int, frozenset[str]]:
        """The terms of each unit that is prose."""
        units = enumerate(self.units)
        return {at: frozenset(terms(unit.text)) for at, unit in units if unit.voice not in ("tool", "code")}

    @cached_property
    def message_terms(self) -> dict[int, set[str]]:
        """The terms of what was said in each message, and by whom."""
        found = {number: set(terms(message.who)) for number, message in self.messages.items()}
        for at, unit_terms in self.spoken.items():
            found[self.units[at].message].update(unit_terms)
        return found

    @cached_property
    def rarity(self) -> dict[str, float]:
        """How much a term of the prose tells: most if it is rare here, rare in the language, and a name."""
        counts = Counter(term for found in self.spoken.values() for term in found)
        total = len(self.spoken) + 1
        prose = "\n".join(self.units[at].text for at in self.spoken)
        names = set(_NAME.findall(prose))
        priors: dict[str, float] = {}
        for word, term in vocabulary(prose):
            prior = tokens.unusualness(word.lower()) * (1.5 if word in names else 1)
            priors[term] = min(prior, priors.get(term, prior))
        return {
            term: priors.get(term, 1) * math.log(total / n) / math.log(total) for term, n in counts.items()
        }

    @cached_property
    def passages(self) -> list[range]:
        """Runs of units from one speaker: what a search finds."""
        passages, start, size = [], 0, 0
        for at, unit in enumerate(self.units):
            first = self.units[start]
            size += len(unit.text)
            if at > start and (
                size > _PASSAGE_CHARACTERS or (unit.message, unit.label) != (first.message, first.label)
            ):
                passages.append(range(start, at))
                start, size = at, len(unit.text)
        return [*passages, range(start, len(self.units))] if self.units else []

    @cached_property
    def _postings(self) -> tuple[dict[str, list[int]], list[int]]:
        postings, lengths = defaultdict(list), []
        for number, passage in enumerate(self.passages):
            found = terms(text := f"{self.units[passage.start].label} {self.text(passage)}")
            found += [] if text.isascii() else search_terms(text).difference(found)
            lengths.append(len(found))
            for term in found:
                postings[term].append(number)
        return postings, lengths

    def text(self, passage: range) -> str:
        return " ".join(self.units[at].text for at in passage)

    def search(self, query: str) -> dict[int, float]:
        """The score of each passage that shares a term with ``query``."""
        postings, lengths = self._postings
        average = sum(lengths) / max(len(lengths), 1)
        scores: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(terms(query)):
            counts = Counter(postings.get(term, ()))
            weight = math.log(1 + (len(lengths) - len(counts) + 0.5) / (len(counts) + 0.5))
            for number, count in counts.items():
                damping = _K1 * (1 - _B + _B * lengths[number] / average)
                scores[number] += weight * count * (_K1 + 1) / (count + damping)
        return dict(scores)
