"""Reading candidates: how well each matches, and which of its passages to quote."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from handoff.memory.log import word_index
from handoff.messages import Message
from handoff.seed.index import Index, Unit
from handoff.text import terms

_K1, _B = 1.2, 0.3
_USUAL_CHARACTERS = 200
_TOOL_WEIGHT = 0.6
_ELSEWHERE = 0.5  # The worth of a term that is in the message, but not in its best passage.
_MOST_PASSAGES = 3


@dataclass(frozen=True)
class Excerpt:
    """The best of a message, all in one voice."""

    score: float
    terms: tuple[str, ...]  # Those of the query that it has.
    unit: Unit  # Its first, for the voice, the label and the date.
    text: str


class _OneMessage(Index):
    """Cuts a message into the same passages as a seed does."""

    def __init__(self, message: Message) -> None:
        self.messages = {0: word_index.searchable(message)}


def _gains(text: str, weights: Mapping[str, float]) -> dict[str, float]:
    """What each of the query's terms adds to the BM25 score of a passage."""
    lower = text.lower()
    if not any(term[:-1] in lower for term in weights):  # Far cheaper than stemming. "try" is in "tried".
        return {}
    counts = Counter(term for term in terms(text) if term in weights)
    damping = _K1 * (1 - _B + _B * len(text) / _USUAL_CHARACTERS)
    return {term: weights[term] * count * (_K1 + 1) / (count + damping) for term, count in counts.items()}


def excerpt(message: Message, weights: Mapping[str, float]) -> Excerpt | None:
    """The passages that match, or else the first. None for a message with nothing to quote."""
    index = _OneMessage(message)
    if not index.passages:
        return None
    units = [index.units[passage.start] for passage in index.passages]
    texts = [index.text(passage) for passage in index.passages]
    gains = []
    for unit, text in zip(units, texts, strict=True):
        # "user" and "assistant" are roles, which the index does not hold either.
        found = _gains(text if unit.label == message.role else f"{unit.label} {text}", weights)
        factor = _TOOL_WEIGHT if unit.voice == "tool" else 1
        gains.append({term: gain * factor for term, gain in found.items()})

    def news(at: int) -> float:
        return sum(gain for term, gain in gains[at].items() if term not in covered)

    covered: set[str] = set()
    best = max(range(len(gains)), key=news)
    chosen, score = [best], news(best)
    same_voice = [at for at, unit in enumerate(units) if unit.label == units[best].label]
    while len(chosen) < _MOST_PASSAGES:
        covered.update(gains[chosen[-1]])
        if not (added := news(further := max(same_voice, key=news))):
            break
        chosen.append(further)
        score += _ELSEWHERE * added
    if len(same_voice) == 2:  # So short that a cut would save little.
        chosen = same_voice
    parts = [texts[at] if at in chosen else "…" for at in same_voice if at in chosen or at - 1 in chosen]
    matched = tuple(sorted({term for at in chosen for term in gains[at]}))
    return Excerpt(score, matched, units[best], " ".join(parts if same_voice[0] in chosen else ["…", *parts]))
