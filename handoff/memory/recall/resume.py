"""A seed from an agent's own memory: a bounded document for the one composer, with the banks beside it."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from handoff import tokens
from handoff.memory import blocks
from handoff.memory.log.audience import View
from handoff.memory.recall import strategies
from handoff.memory.recall.bank import Bank, Memory, Query
from handoff.memory.recall.banks.procedural import Procedural
from handoff.memory.recall.banks.search import Search
from handoff.memory.recall.banks.short_term import Doing
from handoff.memory.recall.banks.whiteboard import Board
from handoff.memory.recall.excerpt import Excerpt, load_excerpt
from handoff.search.passages import Passage
from handoff.seed.compose import Seed, check_request, compose
from handoff.seed.drops import holds_any
from handoff.seed.record import Record
from handoff.seed.request import BankSection, FromStore, SeedRequest
from handoff.templates import Templates
from handoff.text import counted
from handoff.wrapper import inline

_QUERY_MESSAGES, _QUERY_TOKENS = 3, 120
_TOKENS_A_BLOCK, _MOST_BLOCKS = 20, 10_000
_TOKENS_A_LINE, _HEADING_TOKENS = 4, 10


def _bank_sections(
    view: View, query: Query, weights: Mapping[str, float], own: Mapping[str, Bank], drops: Sequence[str]
) -> Iterator[BankSection]:
    banks = {**own, "short_term": Doing(view), "whiteboard": Board(view), "procedural": Procedural(view)}
    for name in (name for name in weights if name in banks):
        share = weights[name] / sum(weights.values())
        if (budget := int(query.budget * share) - _HEADING_TOKENS) > 0:
            offered = islice(banks[name].recall(replace(query, budget=budget)), budget // _TOKENS_A_LINE + 1)
            memories = (one if isinstance(one, Memory) else Memory(str(one)) for one in offered)
            lines = [one.line() for one in memories if one.text.strip() and not holds_any(one.line(), drops)]
            yield BankSection(banks[name].title, lines, share)


def _found_passages(search: Search, query: Query, excerpt: Excerpt) -> Iterator[Passage]:
    """With the document's numbers. One that it lacks gets a number below them all, and a label."""
    places = {number: place for place, number in excerpt.numbers.items()}
    for passage in search.passages(query):
        place = places.get(passage.message, passage.message - (1 << 40))
        excerpt.numbers[place] = passage.message
        if not holds_any(passage.text, excerpt.document.drops):
            yield passage._replace(message=place)


def _advice(view: View) -> str:
    people = "".join(f" --for {shlex.quote(person)}" for person in view.audience)
    return inline(f"`handoff recall {shlex.quote(view.transaction.stream.name)} WORDS{people}` finds more.")


def resume(
    view: View,
    request: SeedRequest,
    weights: Mapping[str, float],
    own_banks: Mapping[str, Bank],
    search_for: Callable[[str], Search],
    templates: Templates,
) -> Seed:
    budget, task, stream = request.budget, request.task, view.transaction.stream
    check_request(budget, task, request.key, ())
    excerpt = load_excerpt(view, budget)
    said = [one.message for one in excerpt.latest if one.message.role != "system" and one.message.text]
    latest = "\n".join(tokens.ends(message.text, _QUERY_TOKENS) for message in said[-_QUERY_MESSAGES:])
    query = Query(stream.name, task or latest, view.audience, budget)
    awaits_an_answer = bool(said) and said[-1].role == "user" and any(one.role == "assistant" for one in said)
    question = tokens.ends(said[-1].text, _QUERY_TOKENS) if awaits_an_answer else None

    found: list[Passage] | None = None
    if "search" in weights and (text := task or question):
        search = search_for(text)
        if search.probe or not excerpt.is_whole:  # Or else the composer searches the document itself.
            found = list(_found_passages(search, replace(query, text=text), excerpt))
    visible, total_blocks = blocks.load_visible(view, min(budget // _TOKENS_A_BLOCK + 1, _MOST_BLOCKS))
    total = sum(circle.messages for circle in view.circles)
    about = [stream.name, counted(total, "message")] + [f"for {' and '.join(view.audience[:8])}"] * bool(
        view.audience
    )
    store = FromStore(
        lineage=stream.lineage(),
        about=inline(", ".join(about)),
        messages=total,
        blocks=total_blocks,
        sections=list(_bank_sections(view, query, weights, own_banks, excerpt.document.drops)),
        emphasis=strategies.emphasis_of(weights),
        question=question,
        found=found,
    )
    record = Record(excerpt.document.model_copy(update={"blocks": tuple(visible)}), excerpt.numbers)
    return compose(record, templates, replace(request, advice=_advice(view), store=store))[0]
