"""The one composer: from a document, a seed that keeps to its budget. It calls no model and does no I/O."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from handoff import lines, tokens, wrapper
from handoff.document import Document
from handoff.errors import BudgetError, InputError
from handoff.seed import render
from handoff.seed.draft import Draft
from handoff.seed.fill import fill
from handoff.seed.record import Record
from handoff.seed.request import SeedRequest
from handoff.settings import check_budget
from handoff.templates import Templates

_ROOMY = 600  # Under this budget, the opening is one sentence.
_ATTEMPTS = 6
_MOST_LINEAGES = 3  # Few enough that a long chain does not grow the wrapper.
_STATE = 6  # Characters.
_PINS = "\0pins\0"  # Stands in for the pins in the template, so that nothing there can trim or change them.


@dataclass(frozen=True)
class Seed:
    """Plain text for the next agent. ``str(seed)`` gives it."""

    text: str = field(repr=False)
    tokens: int
    omitted: Mapping[str, int]
    """What it leaves out, as counts of rules, blocks, ledger, episodes, messages and results."""
    _states: str = field(default="", repr=False, compare=False)

    @property
    def wrapped(self) -> wrapper.Wrapped:
        """The seed as injection needs it, to tell which seeds it replaces."""
        found = wrapper.unwrap(self.text)
        assert found is not None
        past = frozenset(self._states[at : at + _STATE] for at in range(0, len(self._states), _STATE))
        return replace(found, past_states=past)

    def __str__(self) -> str:
        return self.text


def default_key(document: Document) -> str:
    lineages = sorted(source.lineage for source in document.sources)
    return lineages[0] if len(lineages) == 1 else hashlib.sha256("".join(lineages).encode()).hexdigest()[:12]


def _over_budget(needed: int, budget: int) -> BudgetError:
    return BudgetError(
        f"The wrapper, pins and task take at least {needed:,} tokens, over the budget of {budget:,}. "
        "Raise the budget, or shorten the pins or the task."
    )


def check_request(budget: int, task: str | None, key: str | None, pins: Sequence[str]) -> None:
    """Refuse what no seed could satisfy. It needs no document, so it can run before an export does."""
    check_budget(budget)
    if task is not None and (not isinstance(task, str) or task.encode(errors="ignore").decode() != task):
        raise InputError("The task must be valid Unicode text.")
    if key is not None and not wrapper.KEY.fullmatch(key):
        raise InputError(f"{key!r} cannot be a seed's key. Use up to 80 letters, digits and _ . : / @ + -")
    needed = tokens.count(wrapper.wrap("\n".join(map(wrapper.pin_line, pins)), key or "key", task=task))
    if needed > budget:
        raise _over_budget(needed, budget)


def _join_sections(parts: Mapping[str, str], *names: str) -> str:
    return "\n\n".join(filter(None, (parts[name] for name in names)))


def _lay_out(draft: Draft, templates: Templates, request: SeedRequest, left_out: str, is_bare: bool) -> str:
    """A seed's body, with its pins byte for byte."""
    record, store, parts = draft.record, request.store, render.write_sections(draft)
    pins, about = record.document.pins, store.about if store else render.describe_sources(record)
    values: dict[str, object] = {
        "about": "" if is_bare else about,
        "roomy": request.budget >= _ROOMY and not is_bare and bool(record.messages),
        # Every layout shows the pins first, which is where the workspace belongs too.
        "pins": "\n".join(
            filter(None, ["" if is_bare else render.describe_workspace(record), _PINS * bool(pins)])
        ),
        "blocks": parts["blocks"],
        "rules": parts["rules"],
        "left_out": "" if is_bare else left_out,
    }
    if store:
        values["sections"] = _join_sections(
            parts, "banks", "brief", "story", "ledger", "results", "tail", "related"
        )
    else:
        values |= {name: parts[name] for name in ("system", "brief", "story", "ledger")}
        values["tail"] = _join_sections(parts, "results", "tail", "related")
    name = "resume" if store else "seed"
    body = templates.render(name, **values)
    if pins and body.count(_PINS) != 1:
        raise InputError(f"The template {name}.j2 must show {{{{ pins }}}} once: pins are never left out.")
    return body.replace(_PINS, "\n".join(map(wrapper.pin_line, pins)))


def _write_seed(draft: Draft, templates: Templates, request: SeedRequest, is_bare: bool = False) -> Seed:
    document, omitted = draft.record.document, render.count_omitted(draft, request.store)
    body = _lay_out(draft, templates, request, render.left_out_line(omitted, request.advice), is_bare)
    sources = document.sources
    lineage = [*(source.lineage for source in sources), *(name for one in sources for name in one.ancestors)]
    # A template may leave the brief out, and then there are no words to point to.
    has_briefs = all(text in body for text in draft.briefs.values())
    held = ((document.ledger[place].kind, word) for place, word in draft.in_briefs.items() if has_briefs)
    text = wrapper.wrap(
        body,
        request.key or (request.store.lineage if request.store else default_key(document)),
        (request.store.lineage,) if request.store else tuple(dict.fromkeys(lineage))[:_MOST_LINEAGES],
        request.task,
        state=()
        if request.key
        else tuple(one.states[-_STATE:] for one in sources[:_MOST_LINEAGES] if one.states),
        author=sources[0].name if len(sources) == 1 and sources[0].name != "agent" and not is_bare else "",
        held=lines.held_marks(held),
    )
    return Seed(text, tokens.count(text), omitted, "".join(source.states for source in sources))


def compose(record: Record, templates: Templates, request: SeedRequest) -> tuple[Seed, Draft]:
    """The seed, and the draft that says what went into it."""
    record, budget = record.for_seeds, request.budget
    check_request(budget, request.task, request.key, record.document.pins)

    def start(left: int) -> Draft:
        draft = Draft(record, budget, left, rules_left_out=list(record.document.rules))
        for pin in record.document.pins:
            draft.note_order(pin)
        return draft

    frame = _write_seed(start(0), templates, request)
    without_task = _write_seed(start(0), templates, replace(request, task=None)) if request.task else frame
    # The parts are priced one by one, which is close to the whole but not exact. So measure, and try again.
    left = budget - frame.tokens
    for attempt in range(_ATTEMPTS):
        if left <= 0:
            break
        fill(draft := start(left), request, without_task.tokens)
        if (seed := _write_seed(draft, templates, request)).tokens <= budget:
            return seed, draft
        left -= draft.left + seed.tokens - budget + 4**attempt
    draft = start(0)
    seed = frame if frame.tokens <= budget else _write_seed(draft, templates, request, is_bare=True)
    if seed.tokens > budget:
        raise _over_budget(seed.tokens, budget)
    return seed, draft
