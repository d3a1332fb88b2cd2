"""The ledger in a seed."""

from collections.abc import Callable, Iterable

from handoff import lines, tokens
from handoff.document import Entry
from handoff.search.words import terms
from handoff.seed.draft import Draft
from handoff.seed.rules import HEADING_TOKENS
from handoff.shell import is_looking

Numbered = list[tuple[int, Entry]]
_LABEL_TOKENS = 6


def _newest_first(draft: Draft, wanted: Callable[[Entry], bool]) -> Numbered:
    ledger = draft.index.document.ledger
    found = [
        (place, entry) for place, entry in enumerate(ledger) if place not in draft.ledger and wanted(entry)
    ]
    return found[::-1]


def _add_files(draft: Draft, entries: Numbered) -> None:
    """Each agent's list is priced whole, as its paths share their folder."""
    for agent in dict.fromkeys(entry.by for _, entry in entries):
        own = [(place, entry) for place, entry in entries if entry.by == agent][: max(draft.left, 0)]
        while own:
            text = "\n".join(lines.file_lines(own[0][1].kind, [entry.text for _, entry in own]))
            if draft.pay(text, 2 + _heading(draft, own[0][1])):
                draft.ledger.update(own)
                break
            own = own[: len(own) * 9 // 10]


def _heading(draft: Draft, entry: Entry) -> int:
    is_open = any(other.by == entry.by for other in draft.ledger.values())
    return 0 if is_open else HEADING_TOKENS + tokens.count(entry.by or "")


def _add_values(draft: Draft, entries: Numbered) -> None:
    label = _LABEL_TOKENS
    for place, entry in entries[: draft.budget]:
        if not draft.says(entry.text) and draft.pay(
            lines.value_item(entry), 1 + label + _heading(draft, entry)
        ):
            draft.ledger[place] = entry
            label = 0


def _add_events(draft: Draft, entries: Iterable[tuple[int, Entry]], length: int = 0) -> None:
    misses = 0
    for place, entry in entries:
        if draft.has_in_tail(entry):
            continue
        if entry.kind == "request":
            if draft.repeats(entry):
                continue
            text = tokens.shorten(draft.without_standing(entry.text), length)
            entry = entry.model_copy(
                update={"text": text, "note": tokens.shorten(entry.note, length * 2 // 3)}
            )
        is_new_date = all(
            other.date != entry.date for other in draft.ledger.values() if other.kind in lines.EVENTS
        )
        if draft.pay(lines.event_line(entry, with_date=is_new_date), 1 + _heading(draft, entry)):
            draft.ledger[place] = entry
        elif (misses := misses + 1) == 3:
            break


def add_essentials(draft: Draft) -> None:
    """What a successor cannot do without: changed files, the user's values, open items and failures."""
    _add_files(draft, _newest_first(draft, lambda entry: entry.kind == "changed"))
    with draft.at_most(draft.share(1 / 8)):
        _add_events(draft, _newest_first(draft, lambda e: e.kind == "todo" and e.status != "completed")[::-1])
    with draft.at_most(draft.share(1 / 10)):
        failures = _newest_first(draft, lambda entry: entry.status in ("failed", "no result"))
        # A search that finds nothing exits with an error too, but it is the least of them.
        _add_events(draft, sorted(failures, key=lambda item: is_looking(item[1].text)))


def add_given(draft: Draft) -> None:
    """Inherited values come first, then typed ones before those in a long paste."""

    def paste_size(item: tuple[int, Entry]) -> int:
        number = item[1].message
        message = None if number is None else draft.index.messages.get(number)
        return -1 if number is None else len(message.text) // 1000 if message else 0

    _add_values(draft, sorted(_newest_first(draft, lambda entry: entry.kind == "given"), key=paste_size))


def add_requests(draft: Draft, task: str | None) -> None:
    """The first request, which tends to hold the goal, and then the newest or the nearest to the task."""
    requests = _newest_first(draft, lambda entry: entry.kind == "request")
    # If no request is in the tail, the latest one was inherited, and stands in for it.
    is_inherited = bool(requests) and requests[0][1].message is None
    foremost = dict([*requests[:is_inherited], *requests[-1:]])
    _add_events(draft, foremost.items(), length=max(draft.budget // 28, 20))
    wanted = set(terms(task or ""))
    rest = sorted(
        requests[is_inherited:-1],
        key=lambda item: -len(wanted.intersection(terms(item[1].text))) if wanted else 0,
    )
    _add_events(draft, rest, length=max(draft.budget // 60, 20))


def add_actions(draft: Draft) -> None:
    """Calls that changed something, so that they are not made twice."""
    _add_events(draft, _newest_first(draft, lambda entry: entry.kind == "action"))


def add_details(draft: Draft) -> None:
    with draft.at_most(draft.left // 3):
        _add_values(draft, _newest_first(draft, lambda entry: entry.kind == "mentioned"))
    with draft.at_most(draft.left * 2 // 3):
        _add_events(
            draft, _newest_first(draft, lambda entry: entry.kind == "command" and not is_looking(entry.text))
        )
    changed = {entry.text for entry in draft.ledger.values() if entry.kind == "changed"}
    _add_files(draft, _newest_first(draft, lambda entry: entry.kind == "read" and entry.text not in changed))


def add_finished_todos(draft: Draft) -> None:
    _add_events(draft, _newest_first(draft, lambda entry: entry.kind == "todo"))


def drop_repeated_values(draft: Draft) -> None:
    """A value that the agent named needs no line of its own once another part has it."""
    for place, entry in list(draft.ledger.items()):
        if entry.kind == "mentioned" and draft.times_said(entry.text) > 1:
            del draft.ledger[place]
