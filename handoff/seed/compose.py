"""Cutting a seed to its budget."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from handoff import tokens, wrapper
from handoff.document import Document
from handoff.errors import BudgetError, InputError
from handoff.seed import render
from handoff.seed.budget import fill
from handoff.seed.draft import Draft
from handoff.seed.excerpts import add_missed
from handoff.seed.index import Index
from handoff.templates import Templates

ROOMY = 600  # Under this budget, the opening is one sentence.
_ATTEMPTS = 6
_PINS = "\0pins\0"  # Stands in for the pins in the template, so that nothing there can trim or change them.


@dataclass(frozen=True)
class Seed:
    """Plain text for the next agent. ``str(seed)`` gives it."""

    text: str = field(repr=False)
    tokens: int
    omitted: Mapping[str, int]
    """How many ``rules``, ``blocks``, ``ledger`` entries, ``episodes`` and ``messages`` it leaves out."""

    def __str__(self) -> str:
        return self.text


def default_key(document: Document) -> str:
    lineages = sorted(source.lineage for source in document.sources)
    return lineages[0] if len(lineages) == 1 else hashlib.sha256("".join(lineages).encode()).hexdigest()[:12]


def _lineage(document: Document) -> tuple[str, ...]:
    """The sources, then their nearest ancestors: few enough that a long chain does not grow the wrapper."""
    names = [source.lineage for source in document.sources]
    names += [name for source in document.sources for name in source.ancestors]
    return tuple(dict.fromkeys(names))[:3]


def over_budget(needed: int, budget: int) -> BudgetError:
    return BudgetError(
        f"The wrapper, pins and task take at least {needed:,} tokens, over the budget of {budget:,}. "
        "Raise the budget, or shorten the pins or the task."
    )


def check_request(budget: int, task: str | None, key: str | None, pins: Sequence[str]) -> None:
    """Refuse what no seed could satisfy. It needs no document, so it can run before an export does."""
    if isinstance(budget, bool) or not isinstance(budget, int) or budget <= 0:
        raise BudgetError(f"The budget must be a positive number of tokens, not {budget!r}.")
    if task is not None and (not isinstance(task, str) or task.encode(errors="ignore").decode() != task):
        raise InputError("The task must be valid Unicode text.")
    if key is not None and not wrapper.KEY.fullmatch(key):
        raise InputError(f"{key!r} cannot be a seed's key. Use up to 80 letters, digits and _ . : / @ + -")
    needed = tokens.count(wrapper.wrap("\n".join(map(wrapper.pin_line, pins)), key or "key", task=task))
    if needed > budget:
        raise over_budget(needed, budget)


def lay_out(templates: Templates, name: str, pins: Sequence[str], **values: object) -> str:
    """A seed's body, with its pins byte for byte."""
    body = templates.render(name, pins=_PINS if pins else "", **values)
    if pins and body.count(_PINS) != 1:
        raise InputError(f"The template {name}.j2 must show {{{{ pins }}}} once: pins are never left out.")
    return body.replace(_PINS, "\n".join(map(wrapper.pin_line, pins)))


def compose(
    index: Index,
    templates: Templates,
    budget: int,
    task: str | None = None,
    key: str | None = None,
    include_system: bool = False,
) -> tuple[Seed, Draft]:
    """The seed, and the draft that says what went into it."""
    document = index.document
    check_request(budget, task, key, document.pins)

    def start(left: int) -> Draft:
        draft = Draft(index, budget, left, rules_left_out=list(document.rules))
        for pin in document.pins:
            draft.stands_above(pin)
        return draft

    def write(draft: Draft, bare: bool = False) -> Seed:
        omitted = render.omitted(draft)
        body = lay_out(
            templates,
            "seed",
            document.pins,
            about="" if bare else render.about(document),
            roomy=budget >= ROOMY and not bare,
            left_out="" if bare else render.left_out(omitted, render.how_to_dig(document)),
            **render.sections(draft),
        )
        text = wrapper.wrap(body, key or default_key(document), _lineage(document), task)
        return Seed(text, tokens.count(text), omitted)

    def topped_up(seed: Seed, draft: Draft) -> tuple[Seed, Draft]:
        fuller = draft.copy(left=budget - seed.tokens)
        add_missed(fuller)
        return (longer, fuller) if (longer := write(fuller)).tokens <= budget else (seed, draft)

    frame = write(start(0))
    # The parts are priced one by one, which is close to the whole but not exact. So measure, and try again.
    left = budget - frame.tokens
    for attempt in range(_ATTEMPTS):
        if left <= 0:
            break
        fill(draft := start(left), task, include_system)
        if (seed := write(draft)).tokens <= budget:
            return topped_up(seed, draft)
        left -= seed.tokens - budget + 4**attempt
    draft = start(0)
    seed = frame if frame.tokens <= budget else write(draft, bare=True)
    if seed.tokens > budget:
        raise over_budget(seed.tokens, budget)
    return seed, draft
