"""A seed from an agent's own memory: a bounded document for the one composer, with the banks beside it."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from handoff import tokens
from handoff.memory import blocks
from handoff.memory.log.audience import AgentScope
from handoff.memory.recall import strategies
from handoff.memory.recall.bank import Bank, Memory, Query
from handoff.memory.recall.banks.procedural import recall_skills
from handoff.memory.recall.banks.short_term import recall_current_work
from handoff.memory.recall.banks.whiteboard import recall_whiteboard
from handoff.memory.recall.excerpt import Excerpt, load_excerpt
from handoff.memory.recall.search.finding import search_agent
from handoff.memory.recall.search.nearest import embed_query
from handoff.models.embedder import Embedder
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


def _ask_banks(
    scope: AgentScope,
    query: Query,
    weights: Mapping[str, float],
    own: Mapping[str, Bank],
    drops: Sequence[str],
) -> Iterator[BankSection]:
    banks: dict[str, tuple[str, Callable[[Query], Iterable[Memory | str]]]] = {
        **{name: (bank.title, bank.recall) for name, bank in own.items()},
        "short_term": ("Doing now", partial(recall_current_work, scope)),
        "whiteboard": ("Whiteboard", partial(recall_whiteboard, scope)),
        "procedural": ("Skills", partial(recall_skills, scope)),
    }
    for name in (name for name in weights if name in banks):
        (title, recall), share = banks[name], weights[name] / sum(weights.values())
        if (budget := int(query.budget * share) - _HEADING_TOKENS) > 0:
            offered = islice(recall(replace(query, budget=budget)), budget // _TOKENS_A_LINE + 1)
            memories = (one if isinstance(one, Memory) else Memory(str(one)) for one in offered)
            lines = [one.line() for one in memories if one.text.strip() and not holds_any(one.line(), drops)]
            yield BankSection(title, lines, share)


def _renumber_passages(passages: Iterable[Passage], excerpt: Excerpt) -> Iterator[Passage]:
    """With the excerpt's numbers. A message outside it gets a negative one, which still prints as mN."""
    places = {number: place for place, number in excerpt.numbers.items()}
    for passage in passages:
        place = places.get(passage.message, passage.message - (1 << 40))
        excerpt.numbers[place] = passage.message
        if not holds_any(passage.text, excerpt.document.drops):
            yield passage._replace(message=place)


def _write_recall_hint(scope: AgentScope) -> str:
    """It names both the tool and the command, as the next agent may have either."""
    people = "".join(f" --for {shlex.quote(person)}" for person in scope.audience)
    command = f"handoff recall {shlex.quote(scope.transaction.stream.name)} WORDS{people}"
    return inline(f"A recall tool finds more, as does `{command}`.")


def resume(
    scope: AgentScope,
    request: SeedRequest,
    weights: Mapping[str, float],
    own_banks: Mapping[str, Bank],
    embedder: Embedder | None,
    templates: Templates,
) -> Seed:
    budget, task, stream = request.budget, request.task, scope.transaction.stream
    check_request(budget, task, request.key, ())
    excerpt = load_excerpt(scope, budget)
    said = [one.message for one in excerpt.latest if one.message.role != "system" and one.message.text]
    latest = "\n".join(tokens.ends(message.text, _QUERY_TOKENS) for message in said[-_QUERY_MESSAGES:])
    query = Query(stream.name, task or latest, scope.audience, budget)
    awaits_an_answer = bool(said) and said[-1].role == "user" and any(one.role == "assistant" for one in said)
    question = tokens.ends(said[-1].text, _QUERY_TOKENS) if awaits_an_answer else None

    found: list[Passage] | None = None
    if "search" in weights and (text := task or question):
        vector = embed_query(embedder, text)
        if vector or not excerpt.is_whole:  # Or else the composer searches the document itself.
            found = list(_renumber_passages(search_agent(scope, text, budget, vector), excerpt))
    visible, total_blocks = blocks.load_visible(scope, min(budget // _TOKENS_A_BLOCK + 1, _MOST_BLOCKS))
    total = sum(circle.messages for circle in scope.circles)
    whom = f", for {' and '.join(scope.audience[:8])}" if scope.audience else ""
    store = FromStore(
        lineage=stream.lineage(),
        about=inline(f"{stream.name}, {counted(total, 'message')}{whom}"),
        messages=total,
        blocks=total_blocks,
        sections=list(_ask_banks(scope, query, weights, own_banks, excerpt.document.drops)),
        emphasis=strategies.emphasis_of(weights),
        question=question,
        found=found,
    )
    record = Record(excerpt.document.model_copy(update={"blocks": tuple(visible)}), excerpt.numbers)
    return compose(record, templates, replace(request, advice=_write_recall_hint(scope), store=store))[0]
