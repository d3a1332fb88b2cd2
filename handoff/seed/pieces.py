"""The sentences from which code tells a story, each with an estimate of how much it says."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from handoff import calls, lines, tokens
from handoff.document import Document, Entry, Node, Source
from handoff.messages import INHERITED, Message
from handoff.search.words import terms, vocabulary
from handoff.seed.statements import LONGEST_STATEMENT, MOST_CHARACTERS, lines_with_subjects, statements_in
from handoff.text import identifiers, is_opaque, normal

_MOST_MESSAGES = 3000
_BARE_ANSWER = 12  # Characters.
_POOL_BYTES = 400_000  # Of replies, and again of other messages. Time and memory grow with it.

# How likely a sentence is to state a fact, as a factor for each of its traits.
_NOTES, _INHERITED, _CLOSING_REPLY, _INTERMEDIATE_REPLY, _NOTICE, _EXTRACTS = 1.6, 1.5, 1.0, 0.6, 0.4, 0.3
_ABOUT_THEMSELVES, _ABOUT_THE_LISTENER, _FRAGMENT = 1.5, 0.5, 0.6
_NAMES, _LISTS, _EXACT, _REASONS = 1.3, 1.4, 1.2, 1.5
# Turns of a chat make little sense alone, so notes on them count for much more.
_NOTES_ON_TALK = 4.0
_OLDEST = 0.6  # What an agent said of its work goes out of date as the work goes on.
_A_NAME = 1.5

_NARRATION = re.compile(
    r"(?:now,? |next,? |first,? )?(?:let me|let['’]s|i['’]ll|i will|i have a|i['’]m \w+ing|if you want)\b",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|we|our|me)\b", re.IGNORECASE)
_SECOND_PERSON = re.compile(r"\b(?:you|your)\b", re.IGNORECASE)
_LIST = re.compile(r"\w, \w+(?: \w+)?,? (?:and|or) \w")
_NAME_OR_NUMBER = re.compile(r"(?<=[a-z] )[A-Z][a-z]|\d|\"")
_REASON = re.compile(
    r"\b(?:because|so that|instead|cause|reason|fail\w*|reject\w*|block\w*|still|remain\w*|not)\b|n['’]t\b",
    re.IGNORECASE,
)
_WHOLE_SENTENCE = re.compile(r"[^\W\da-z_][^{}=<>|]*[.!。]")
_NAME = re.compile(r"(?<=[a-z,] )\"?([A-Z]\w+)")
# The steps of a long path or address are rare words that tell nothing.
_FOLDERS = re.compile(r"(?<![\w/])(?:https?:/)?/(?:[\w.-]{1,80}/){2,20}")
_A_TOOLS_TEXT = re.compile(r"\btool (?:call|input|output)\b")
_INHERITED_LINE = re.compile(rf"(?:({lines.DATE}) )?(.+?): (.*)")


class Line(NamedTuple):
    """A line of the story. Lines sort into time order."""

    message: int
    place: int  # In the ledger, or in a notice.
    kind: Literal["request", "quotation", "notes"]
    label: str  # The speaker, or the node.
    date: str | None


class Piece(NamedTuple):
    """A sentence that could stand on a line."""

    line: Line
    text: str
    promise: float
    is_reply: bool = False
    subject: str = ""  # Whom a note is about.


@dataclass(frozen=True)
class Pool:
    pieces: Sequence[Piece]  # Those of one line are together, and in order.
    terms: Sequence[frozenset[str]]
    rarity: Mapping[str, float]


def _estimate_promise(text: str, is_from_user: bool) -> float:
    if text.endswith(("?", ":")) or text.startswith(("# ", "##", "[")) or len(text.encode()) < 20:
        return 0.0
    if not is_from_user and _NARRATION.match(text):
        return 0.0
    traits = {
        # People are the source for their own affairs; what they say of the listener is mostly courtesy.
        "themselves": (_ABOUT_THEMSELVES, is_from_user and _FIRST_PERSON.search(text)),
        "listener": (_ABOUT_THE_LISTENER, is_from_user and _SECOND_PERSON.search(text)),
        "fragment": (_FRAGMENT, not is_from_user and not text.rstrip("\"')*`").endswith((".", "!", "。"))),
        "reasons": (_REASONS, not is_from_user and _REASON.search(text)),
        "names": (_NAMES, _NAME_OR_NUMBER.search(text)),
        "lists": (_LISTS, _LIST.search(text)),
        "exact": (
            _EXACT,
            any(is_opaque(found[0]) for found in identifiers(text)) or calls.error_lines(text, 1),
        ),
    }
    return math.prod(factor for factor, has_it in traits.values() if has_it)


def _freshness_of(number: int, source: Source) -> float:
    return _OLDEST + (1 - _OLDEST) * max(number - source.start, 0) / (source.end - source.start)


def _with_its_question(entry: Entry, messages: Mapping[int, Message]) -> str:
    """A bare "yes" or "2" means nothing without the question that it answers."""
    before = None if entry.message is None else messages.get(entry.message - 1)
    if before is None or before.role != "assistant" or len(entry.text) > _BARE_ANSWER:
        return ""
    questions = [one for one in statements_in(before.text[-MOST_CHARACTERS:]) if one.endswith("?")]
    return f'{entry.text} (to "{questions[-1]}")' if questions else ""


def _statements_of_request(entry: Entry, messages: Mapping[int, Message], most_bytes: int) -> list[str]:
    """The ledger has only the ends of a long request, so its middle is taken from the message.

    Only whole sentences are: the rest of a long request is mostly a pasted log or code.
    """
    request = messages.get(-1 if entry.message is None else entry.message)
    start, cut, end = entry.text.partition("[…]")
    if request and cut and len(request.text.encode()) <= min(most_bytes, MOST_CHARACTERS):
        typed = (one for one in statements_in(request.text) if _WHOLE_SENTENCE.fullmatch(one))
        in_the_ends = normal(entry.text)
        if middle := [one for one in typed if normal(one) not in in_the_ends]:
            return [*statements_in(start + cut), *middle, *statements_in(cut + end)]
    return statements_in(entry.text) or [entry.text[:LONGEST_STATEMENT]]


def _request_pieces(
    place: int, entry: Entry, source: Source, most_bytes: int, messages: Mapping[int, Message]
) -> Iterator[Piece]:
    number = source.start - 1 if entry.message is None else entry.message
    line = Line(number, place, "request", "", entry.date)
    if entry.text.rstrip(".!").endswith("[as ordered above]") and len(entry.text) < 50:
        return
    answer = _with_its_question(entry, messages)
    for text in [answer] if answer else _statements_of_request(entry, messages, most_bytes):
        yield Piece(line, text, _estimate_promise(text, is_from_user=True))
    for text in statements_in(entry.note.encode()[:most_bytes].decode(errors="ignore")):
        yield Piece(
            line,
            text,
            _estimate_promise(text, is_from_user=False) * _CLOSING_REPLY * _freshness_of(number, source),
            True,
        )


def _message_pieces(number: int, message: Message, source: Source) -> Iterator[Piece]:
    if message.speaker == INHERITED:
        told = filter(None, map(_INHERITED_LINE.fullmatch, message.text.split("\n")))
        for place, found in enumerate(one for one in told if not _A_TOOLS_TEXT.search(one[2])):
            line = Line(number, place, "quotation", found[2], found[1])
            own_words = found[3].partition(lines.ARROW)[0]  # What follows is the reply, by someone else.
            said = (one for one in statements_in(own_words) if not one.startswith(("#", "[as ordered")))
            yield from (Piece(line, one, _INHERITED) for one in said)
        return
    weights = {
        "user": 1.0,
        "system": _NOTICE,
        "assistant": _INTERMEDIATE_REPLY * _freshness_of(number, source),
    }
    label = f"notice ({message.who})" if message.role == "system" else message.who
    line = Line(number, 0, "quotation", label, message.date)
    for text in statements_in(message.text):
        yield Piece(line, text, _estimate_promise(text, message.role == "user") * weights[message.role])


def _notes_pieces(node: Node, is_talk: bool) -> Iterator[Piece]:
    line = Line(node.end - 1, 1 << 30, "notes", node.id, node.dates or None)
    promise = _EXTRACTS if node.origin != "model" else _NOTES_ON_TALK if is_talk else _NOTES
    for subject, said in lines_with_subjects(node.text):
        if subject != "ORDER":
            yield from (Piece(line, text, promise, subject=subject) for text in said)


def own_requests(document: Document, source: Source) -> list[tuple[int, Entry]]:
    """A source's requests, by place in the ledger. Those that were inherited go with the first source."""
    return [
        (place, entry)
        for place, entry in enumerate(document.ledger)
        if entry.kind == "request"
        and (
            source is document.sources[0]
            if entry.message is None
            else source.start <= entry.message < source.end
        )
    ]


def _told_in_requests(messages: Mapping[int, Message], asked: Iterable[int | None]) -> set[int]:
    """The requests and their closing replies, which the ledger quotes."""
    told, asked, is_open, reply = set(), set(asked), False, -1
    for number, message in messages.items():
        if message.role == "user" and message.text.strip():
            is_open, reply = number in asked, -1
            told.update([number] * is_open)
        elif message.role == "assistant" and is_open:
            told.discard(reply)
            told.add(reply := number)
    return told


def _is_told_elsewhere(document: Document, source: Source, node: Node) -> bool:
    """In a merged document, shared ancestry is told by the ancestor, or else by its first heir."""
    if not node.inherits:
        return False
    first_heir = next(other for other in document.nodes if other.inherits == node.inherits)
    others = (other for other in document.sources if other is not source)
    return any(one.lineage == node.inherits[0] or one.start <= first_heir.start < one.end for one in others)


def _rarity_of_terms(texts: Sequence[str], found: Sequence[frozenset[str]]) -> dict[str, float]:
    """How much a term tells: most if it is rare here, rare in the language, and a name."""
    counts, total, prose = Counter(term for one in found for term in one), len(found) + 1, "\n".join(texts)
    names, priors = set(_NAME.findall(prose)), dict[str, float]()
    for word, term in vocabulary(prose):
        prior = tokens.unusualness(word.lower()) * (_A_NAME if word in names else 1)
        priors[term] = min(prior, priors.get(term, prior))
    return {term: priors.get(term, 1) * math.log(total / n) / math.log(total) for term, n in counts.items()}


def make_pool(pieces: Sequence[Piece]) -> Pool:
    found = [frozenset(terms(_FOLDERS.sub("", piece.text))) for piece in pieces]
    return Pool(pieces, found, _rarity_of_terms([piece.text for piece in pieces], found))


def gather_pool(document: Document, known: Mapping[int, Message], source: Source) -> Pool:
    """From the requests with their closing replies, the other messages, and the finest notes at hand."""
    requests = own_requests(document, source)
    nodes = [node for node in document.nodes if source.start <= node.start < source.end and not node.children]
    elsewhere = {
        n for node in nodes if _is_told_elsewhere(document, source, node) for n in range(node.start, node.end)
    }
    messages = {
        n: one for n, one in known.items() if source.start <= n < source.end and not one.is_system_prompt
    }
    skipped = elsewhere | _told_in_requests(messages, (entry.message for _, entry in requests))
    numbers = [
        n for n, one in messages.items() if one.text and n not in skipped and one.speaker != "observation"
    ]
    size = sum(len(messages[number].text[:MOST_CHARACTERS].encode()) for number in numbers)
    step, each = (
        max(len(numbers) // _MOST_MESSAGES, size // _POOL_BYTES) + 1,
        _POOL_BYTES // max(len(requests), 1),
    )
    pieces = [
        piece for place, entry in requests for piece in _request_pieces(place, entry, source, each, messages)
    ]
    for at, number in enumerate(numbers):
        if at % step == 0 or messages[number].speaker == INHERITED:
            pieces += _message_pieces(number, messages[number], source)
    for node in nodes[-_MOST_MESSAGES:]:
        # Where the messages are at hand, they do better than extracts of them.
        if node.start not in elsewhere and (node.origin == "model" or node.end - 1 not in known):
            pieces += _notes_pieces(node, is_talk=not requests)
    return make_pool(pieces)
