"""The ledger in a seed: the exact things that the brief and the last messages lack."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from handoff import lines, tokens
from handoff.document import Entry
from handoff.search.words import terms
from handoff.seed.draft import Draft
from handoff.seed.policy import HEADING_TOKENS, LABEL_TOKENS, Shares
from handoff.shell import is_looking
from handoff.text import is_opaque

Placed = list[tuple[int, Entry]]

_MISSES, _ITEM_MISSES = 3, 10  # Entries that do not fit, before the rest are given up.
_MANY_ALIKE = 3
_LABEL_WORDS = 2
_LEAST_ITEM = 3  # Tokens.
_LEAST_REQUEST_TERMS = 3
_SHORT_REQUEST, _SHORT_OUTCOME = 60, 30  # Tokens.


def _lacking_entries(draft: Draft, is_wanted: Callable[[Entry], bool]) -> Placed:
    """The newest first."""
    entries = reversed(list(enumerate(draft.record.document.ledger)))
    return [
        (place, entry)
        for place, entry in entries
        if is_wanted(entry)
        and place not in draft.ledger
        and place not in draft.in_briefs
        and not draft.has_in_tail(entry)
    ]


def _inherited_first(entries: Placed) -> Placed:
    """If left out, an inherited entry is lost to the chain, while the agent's own can be searched for."""
    return sorted(entries, key=lambda item: item[1].message is not None)


def _heading_tokens(draft: Draft, entry: Entry) -> int:
    is_open = any(other.by == entry.by for other in draft.ledger.values())
    return 0 if is_open else HEADING_TOKENS + tokens.count(entry.by or "")


def _with_relative_paths(draft: Draft, entry: Entry) -> Entry:
    relative = draft.record.relative
    return entry.model_copy(update={"text": relative(entry.text), "note": relative(entry.note)})


def _add_items(draft: Draft, entries: Placed, write: Callable[[Entry], str]) -> None:
    """Entries that share one line."""
    misses = 0
    for place, entry in entries[: max(draft.left, 0)]:
        if draft.left < _LEAST_ITEM or misses == _ITEM_MISSES:
            break
        entry = _with_relative_paths(draft, entry)
        has_line = any((other.by, other.kind) == (entry.by, entry.kind) for other in draft.ledger.values())
        if draft.pay(write(entry), 1 if has_line else 2 * LABEL_TOKENS + _heading_tokens(draft, entry)):
            draft.ledger[place] = entry
        else:
            misses += 1


def _add_events(draft: Draft, entries: Iterable[tuple[int, Entry]]) -> None:
    misses = 0
    for place, entry in entries:
        entry = _with_relative_paths(draft, entry)
        is_new_date = all(
            other.date != entry.date for other in draft.ledger.values() if other.kind in lines.EVENTS
        )
        if draft.pay(lines.event_line(entry, with_date=is_new_date), _heading_tokens(draft, entry) + 1):
            draft.ledger[place] = entry
        elif (misses := misses + 1) == _MISSES:
            break


def find_in_briefs(draft: Draft) -> None:
    """Note each changed file and given value that its own agent's brief names."""
    document, draft.in_briefs = draft.record.document, {}
    words: dict[tuple[str | None, str], int] = {}
    before = 0
    for source in document.sources:
        own = lines.brief_words(draft.briefs.get(source.start, ""))
        agent = source.name if len(document.sources) > 1 else None
        words |= {(agent, word): at for at, word in enumerate(own, before)}
        before += len(own)
    for place, entry in enumerate(document.ledger if words else ()):
        key = (
            entry.by if entry.kind == "changed" or len(document.sources) > 1 else None,
            draft.record.relative(entry.text),
        )
        if (entry.kind == "changed" or (entry.kind == "given" and _is_an_id(entry.text))) and key in words:
            draft.in_briefs[place] = words[key]
    # A file that the user also named is carried as a file.
    files = {word for place, word in draft.in_briefs.items() if document.ledger[place].kind == "changed"}
    draft.in_briefs = {
        p: w for p, w in draft.in_briefs.items() if w not in files or document.ledger[p].kind == "changed"
    }


def add_changed_files(draft: Draft) -> None:
    _add_items(
        draft, _lacking_entries(draft, lambda entry: entry.kind == "changed"), lambda entry: entry.text
    )


def _is_an_id(value: str) -> bool:
    return is_opaque(value) or lines.is_rooted(value)


def _quoted_requests(draft: Draft) -> str:
    messages = draft.record.messages
    turns = (turn.text for number, turn in draft.tail.items() if messages[number].role == "user")
    told = (text for story in draft.story.values() for line, text in story.items() if line.kind == "request")
    return " ".join([*turns, *(text.partition(lines.ARROW)[0] for text in told)])


def _names(text: str, value: str) -> bool:
    """ORD-10012 does not name ORD-1001."""
    return value in text and bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", text))


def drop_what_is_quoted(draft: Draft) -> None:
    """The story and the recent turns are added after the ledger, and may hold a value or a call of it."""
    quoted = _quoted_requests(draft)
    for place, entry in list(draft.ledger.items()):
        if entry.kind == "given" and _names(quoted, entry.text):
            draft.left += tokens.count(lines.value_item(draft.ledger.pop(place)))
        elif entry.kind in ("command", "action") and draft.has_in_tail(entry):
            draft.left += tokens.count(lines.event_line(draft.ledger.pop(place), with_date=False))


def _label_value(lead_in: str) -> str:
    """A short label from the words before a value: "the support ticket is" gives "ticket"."""
    return " ".join(filter(terms, lead_in.split()[-_LABEL_WORDS:]))


def add_given_values(draft: Draft, ids_only: bool = False) -> None:
    """The user's values, except those that a quoted request or the changed files show."""
    record = draft.record
    quoted = _quoted_requests(draft)
    files = {record.relative(entry.text) for entry in record.document.ledger if entry.kind == "changed"}

    def is_wanted(entry: Entry) -> bool:
        is_new = not _names(quoted, entry.text) and record.relative(entry.text) not in files
        is_worth_it = _is_an_id(entry.text) or not (ids_only or draft.says(entry.text))
        return entry.kind == "given" and is_new and is_worth_it

    lacking = sorted(_lacking_entries(draft, is_wanted), key=lambda item: not _is_an_id(item[1].text))
    labelled = [(place, one.model_copy(update={"note": _label_value(one.note)})) for place, one in lacking]
    _add_items(draft, _inherited_first(labelled), lines.value_item)


def add_open_todos(draft: Draft, current_only: bool = False) -> None:
    """The to-do list comes before a plan, whose steps may be done without its saying so."""
    todos = _lacking_entries(draft, lambda entry: entry.kind == "todo" and entry.status != "completed")[::-1]
    outdated = {(entry.by, entry.message) for _, entry in todos if entry.note and current_only}
    current = [(place, entry) for place, entry in todos if (entry.by, entry.message) not in outdated]
    _add_events(draft, sorted(current, key=lambda item: item[1].status == "planned"))


def _events_fit(draft: Draft, entries: Placed) -> bool:
    written = (lines.event_line(entry, with_date=False) for _, entry in entries[: max(draft.left, 0)])
    return tokens.fits("\n".join(written), draft.left - HEADING_TOKENS - len(entries))


def add_actions(draft: Draft) -> None:
    """Calls that had an effect, so that none is made twice.

    While they outgrow the room, those to the busiest tool become one line. Failures keep their own.
    """
    single = _lacking_entries(
        draft, lambda entry: entry.kind == "action" and not entry.note.endswith(lines.WORKED_LATER)
    )
    alike: dict[tuple[str | None, str], Placed] = {}
    for place, entry in (item for item in single if not item[1].has_failed):
        alike.setdefault((entry.by, entry.tool), []).append((place, entry))
    folded: Placed = []
    for group in sorted(alike.values(), key=lambda group: -sum(entry.times for _, entry in group)):
        if len(group) > 1 and not _events_fit(draft, [*folded, *single]):
            (newest, entry), places = group[0], {place for place, _ in group}
            folded.append((newest, entry.model_copy(update={"times": sum(one.times for _, one in group)})))
            single = [item for item in single if item[0] not in places]
    single.sort(key=lambda item: not item[1].has_failed)
    _add_events(draft, [*folded, *single][: max(draft.left, 0)])


def _program_of(command: Entry) -> tuple[str, ...]:
    return tuple(command.text.split()[:2])


def add_failures(draft: Draft, current_only: bool = False) -> None:
    """The latest failed command, then the inherited ones. None that worked later, or only looked.

    One that never got its result counts only if its agent has not worked on a request since. With
    ``current_only`` that goes for all of them: a full brief says which older ones still matter, and why.
    """
    asked: dict[str | None, int] = {}
    last_worked_on: dict[str | None, int] = {}  # By agent. A "thanks" leaves a failure current.
    for entry in (one for one in draft.record.document.ledger if one.message is not None):
        if entry.kind == "request":
            asked[entry.by] = entry.message or 0
        elif entry.kind in ("changed", "command", "action"):
            last_worked_on[entry.by] = asked.get(entry.by, 0)

    def is_live(entry: Entry) -> bool:
        is_old = entry.message is not None and entry.message < last_worked_on.get(entry.by, 0)
        is_past = is_old and (current_only or entry.status == "no result")
        return not (is_past or is_looking(entry.text) or entry.note.endswith(lines.WORKED_LATER))

    live = _lacking_entries(
        draft, lambda entry: entry.kind == "command" and entry.has_failed and is_live(entry)
    )
    tries = Counter(_program_of(entry) for entry in draft.ledger.values() if entry.has_failed)
    distinct = []
    for place, entry in live:  # Many failures of one command would crowd out the others.
        tries[_program_of(entry)] += 1
        distinct += [(place, entry)] * (tries[_program_of(entry)] < _MANY_ALIKE or entry.message is None)
    _add_events(draft, [*distinct[:1], *_inherited_first(distinct[1:])])


def add_commands(draft: Draft) -> None:
    """Those that worked and did more than look."""
    done = _lacking_entries(
        draft, lambda entry: (entry.kind, entry.status) == ("command", "ok") and not is_looking(entry.text)
    )
    _add_events(draft, _inherited_first(done))


def add_last_request(draft: Draft) -> None:
    """The latest request that is more than a "yes" or a "thanks", unless the last messages hold it.

    If the agent was asked nothing since its seed, that is the last request in the seed.
    """
    requests = [item for item in enumerate(draft.record.document.ledger) if item[1].kind == "request"]
    real = (item for item in reversed(requests) if len(terms(item[1].text)) >= _LEAST_REQUEST_TERMS)
    is_inherited = all(entry.message is None for _, entry in requests)
    for place, entry in requests[-1:] if is_inherited else islice(real, 1):
        texts = {
            "text": tokens.ends(entry.text, _SHORT_REQUEST),
            "note": tokens.shorten(entry.note, _SHORT_OUTCOME),
        }
        if not draft.holds(place, entry) and entry.message not in draft.tail:
            _add_events(draft, [(place, entry.model_copy(update=texts))])


def lengthen_last_request(draft: Draft) -> None:
    """With no full brief, nothing else in a seed tells the middle of a long request."""
    for place, entry in draft.ledger.items():
        request = draft.record.messages.get(-1 if entry.message is None else entry.message)
        if entry.kind == "request" and request and "[…]" in entry.text:
            had = tokens.count(entry.text)
            text = tokens.ends(draft.without_orders(request.text), had + max(draft.left - HEADING_TOKENS, 0))
            if request.who == "user" and draft.pay(lines.field(text), -had):
                draft.ledger[place] = entry.model_copy(update={"text": text})


def _add_within_shares(draft: Draft, emphasis: float, *parts: tuple[Callable[[Draft], None], float]) -> None:
    for add, share in parts:
        with draft.at_most(draft.share(share * emphasis)):
            add(draft)


def add_what_is_always_kept(draft: Draft, shares: Shares, emphasis: float) -> None:
    """Files, to-dos, ids and actions, before the passages for a task can take their room."""
    _add_within_shares(
        draft,
        emphasis,
        (add_changed_files, shares.changed_files),
        (partial(add_open_todos, current_only=True), shares.open_todos),
        (partial(add_given_values, ids_only=True), shares.given_values),
        (add_actions, 0 if any(one.kind == "action" for one in draft.ledger.values()) else shares.failures),
    )


def add_essentials(draft: Draft, shares: Shares, emphasis: float) -> None:
    """What a successor cannot do without, each within its share."""
    _add_within_shares(
        draft,
        emphasis,
        (add_changed_files, shares.changed_files),
        (partial(add_open_todos, current_only=shares.trusts_the_brief), shares.open_todos),
        (add_last_request, shares.last_request),
        (add_actions, shares.actions),
        (partial(add_given_values, ids_only=shares.trusts_the_brief), shares.given_values),
        (partial(add_failures, current_only=shares.trusts_the_brief), shares.failures),
        (add_commands, shares.commands),
    )
