"""Telling sentences from a bounded sample of messages. They stand in where there is no summary yet."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from handoff import lines
from handoff.document import Entry
from handoff.memory.db.schema import messages
from handoff.memory.log.audience import Circle, View
from handoff.memory.log.stored import Stored, load_messages
from handoff.memory.recall.resume_draft import Page, Written, as_heard, index_of
from handoff.seed.excerpts import add_missed
from handoff.summary.ledger import requests_in
from handoff.text import normal

SAMPLE = 400
_RUN = 8  # Neighbours are read together, so that a request has its reply.
_LONGEST = 4000  # Characters of a message.


def sample(view: View, circle: Circle, places: range, size: int) -> list[list[Stored]]:
    """Runs of messages, about ``size`` in all, spread evenly over ``places``."""
    runs = max(size // _RUN, 2)
    if len(places) <= runs * _RUN:
        spans = [places]
    else:
        starts = (places.start + step * (len(places) - _RUN) // (runs - 1) for step in range(runs))
        spans = [range(start, start + _RUN) for start in starts]
    run_of = {place: number for number, span in enumerate(spans) for place in span}
    wanted = (messages.c.circle == circle.key, messages.c.place.in_(run_of))
    found = load_messages(view.transaction, *wanted, order=[messages.c.place])
    found.sort(key=lambda one: (run_of[one.place], one.conversation))
    whole = []
    for (number, _), group in groupby(found, key=lambda one: (run_of[one.place], one.conversation)):
        run = list(group)
        if spans[number].stop < circle.messages and any(one.message.role == "assistant" for one in run):
            while run[-1].message.role == "user":  # Its reply was not read.
                run.pop()
        whole.append(run)
    return whole


def highlights(view: View, page: Page, runs: Sequence[Sequence[Stored]], budget: int) -> Iterator[Written]:
    stored: list[Stored] = []
    requests: list[Entry] = []
    for run in runs:
        said = [one.message for one in run]
        outcomes = requests_in(said) if any(message.role == "assistant" for message in said) else ()
        outcome_of = {entry.message: entry for entry in outcomes}
        for at, one in enumerate(run):
            if one.number not in page.messages and one.number not in page.turns:
                if at in outcome_of:
                    requests.append(outcome_of[at].model_copy(update={"message": len(stored)}))
                stored.append(one)
    heard = [as_heard(view, one) for one in stored]
    prose = [one.model_copy(update={"text": one.text[:_LONGEST], "tool_calls": ()}) for one in heard]
    draft = page.draft(index_of(prose, requests), budget)
    add_missed(draft)
    units = draft.index.units
    chosen = {
        message: list(group)
        for message, group in groupby(sorted(draft.excerpts), lambda at: units[at].message)
    }
    replies = normal(
        " ".join(units[at].text for at in sorted(draft.excerpts) if units[at].voice == "assistant")
    )
    for message in dict.fromkeys(units[at].message for at in draft.excerpts):  # The most telling first.
        places, one = chosen[message], stored[message]
        unit, outcome = units[places[0]], draft.excerpts[places[0]]
        if outcome.startswith("reply: ") and normal(outcome.removeprefix("reply: ")) in replies:
            outcome = "answered below"
        quoted = " … ".join(lines.field(units[at].text) for at in places)
        text = f'{lines.field(unit.label)}: "{quoted}"' + (
            f"{lines.ARROW}{lines.field(outcome)}" if outcome else ""
        )
        yield Written(text, unit.date, order=(one.at, one.number))
