"""Verbatim excerpts: those that the task needs, and those that tell what the summaries missed."""

import heapq
import re
from collections.abc import Iterable

from handoff import calls, lines, tokens
from handoff.seed.draft import Draft
from handoff.seed.index import Index, Unit
from handoff.text import identifiers, is_opaque

_SMALLEST = 12
_NARRATION = re.compile(
    r"(?:now,? |next,? |first,? )?(?:let me|let['’]s|i['’]ll|i will|i have a|i['’]m \w+ing)\b", re.IGNORECASE
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|we|our|me)\b", re.IGNORECASE)
_SECOND_PERSON = re.compile(r"\b(?:you|your)\b", re.IGNORECASE)
_LIST = re.compile(r"\w, \w+(?: \w+)?,? (?:and|or) \w")
_NAME_OR_NUMBER = re.compile(r"(?<=[a-z] )[A-Z][a-z]|\d|\"")


def _outcome(index: Index, unit: Unit) -> str:
    """An old request is never shown without what followed it, or it would read as still open."""
    request = index.requests.get(unit.message)
    return tokens.shorten(request.note, 16) if request and unit.voice in ("user", "code") else ""


def _add(draft: Draft, places: Iterable[int]) -> bool:
    """Add the units, all of one speaker's turn, that the seed does not hold yet."""
    units = draft.index.units
    new = [at for at in places if at not in draft.excerpts and not draft.says(units[at].text)]
    new = [at for at in new if draft.without_standing(units[at].text) == units[at].text]
    if not new:
        return True
    unit = units[new[0]]
    near = [units[at] for at in draft.excerpts]
    markup, outcome = 1, _outcome(draft.index, unit)
    if not any((other.message, other.label) == (unit.message, unit.label) for other in near):
        markup = tokens.count(f'- {unit.label}: "" {outcome}')
        markup += 7 if unit.date and all(other.date != unit.date for other in near) else 0
    if not draft.pay(" ".join(lines.field(units[at].text) for at in new), markup):
        return False
    draft.excerpts.update(dict.fromkeys(new, outcome))
    return True


def task_passages(index: Index, task: str) -> list[range]:
    """Passages by their match to the task. An answer often shares no word with it, but its question does."""
    matches = index.search(task)
    scores: dict[int, float] = {}
    for number, score in matches.items():
        passage = index.passages[number]
        score *= 0.6 if index.units[passage.start].voice == "tool" else 1
        onward = 0.7 if index.units[passage[-1]].text.endswith("?") else 0.4
        for near, weight in ((number - 1, 0.25), (number, 1), (number + 1, onward), (number + 2, 0.2)):
            if 0 <= near < len(index.passages):
                scores[near] = scores.get(near, 0) + score * weight
    best = heapq.nlargest(200, scores, key=lambda number: (scores[number], number))
    return [index.passages[number] for number in best if scores[number] >= scores[best[0]] / 5]


def add_for_task(draft: Draft, passages: Iterable[range]) -> None:
    misses = 0
    for passage in passages:
        if not _add(draft, passage) and (misses := misses + 1) == 3:
            break


def _promise(unit: Unit) -> float:
    """How likely a sentence is to state a fact, going by its form alone."""
    text = unit.text
    if unit.voice == "inherited":
        return 0.0 if unit.label.startswith("tool call") else 1.0
    if text.endswith(("?", ":")) or text.startswith(("#", "|", "[")) or len(text.encode()) < 20:
        return 0.0
    if unit.voice == "assistant" and _NARRATION.match(text):
        return 0.0
    promise = 0.5 if unit.voice == "notice" else 1.0
    if unit.voice == "user":
        # People are the source for their own affairs; what they say of the listener is mostly courtesy.
        promise *= 1.5 if _FIRST_PERSON.search(text) else 1
        promise *= 0.5 if _SECOND_PERSON.search(text) else 1
    elif not text.rstrip("\"')*`").endswith((".", "!", "。")):
        # An item of a list means little without the rest.
        promise *= 0.0 if text.startswith(("-", "*")) or text[0].isdigit() else 0.3
    if _NAME_OR_NUMBER.search(text):
        promise *= 1.3
    if _LIST.search(text):
        promise *= 1.4
    if any(is_opaque(found[0]) for found in identifiers(text)) or calls.error_lines(text, 1):
        promise *= 1.2
    return promise


def _freshness(index: Index, unit: Unit) -> float:
    """What an agent said of its work goes out of date as the work goes on. What people said does not."""
    if unit.voice != "assistant":
        return 1.0
    source = next(source for source in index.document.sources if unit.message < source.end)
    return 0.4 + 0.6 * (unit.message - source.start) / (source.end - source.start)


def add_missed(draft: Draft) -> None:
    """Greedily add the sentences that bring the most rare, not yet covered words for their length."""
    index = draft.index

    def worth(at: int) -> float:
        news = sum(index.rarity[term] for term in sorted(index.spoken[at] - draft.covered))
        return news * promises[at] / (len(index.units[at].text) / 4 + 8)

    promises = index.promises
    if not promises:
        promises.update(
            {at: _promise(index.units[at]) * _freshness(index, index.units[at]) for at in index.spoken}
        )
    queue = [(-worth(at), at) for at in index.spoken if promises[at]]
    heapq.heapify(queue)
    misses = 0
    while queue and draft.left >= _SMALLEST and misses < 20:
        _, at = heapq.heappop(queue)
        now = worth(at)  # Worth only falls, so a sentence that still leads is the best one.
        if queue and now < -queue[0][0]:
            heapq.heappush(queue, (-now, at))
        elif now > 0 and not _add(draft, [at]):
            misses += 1
