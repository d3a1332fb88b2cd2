"""Plain reads of one agent: a search or a message by its name, and the episodes by period."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Literal

from handoff import calls
from handoff.citations import without_citations
from handoff.errors import InputError
from handoff.memory.db.schema import messages, nodes
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.stored import load_messages, load_nodes
from handoff.memory.recall.bank import Memory
from handoff.memory.recall.search.finding import search_agent
from handoff.memory.recall.search.nearest import QueryVector

PeriodKind = Literal["day", "week", "month"]
_PERIOD_NAMES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
_TOKENS_A_PASSAGE = 200
_WHOLE = 25_000  # Tokens. It clips no tool call of an ordinary size.


@dataclass(frozen=True)
class Period:
    """Its ``name`` is like 2026-03-09, 2026-W11 or 2026-03, or is "undated"."""

    name: str
    episodes: tuple[Memory, ...]


def recall_memories(scope: AgentScope, query: str, limit: int, vector: QueryVector | None) -> list[Memory]:
    if name := re.fullmatch(r"\[?m([0-9]{1,9})\]?", query.strip()):
        for one in load_messages(scope.transaction, scope.sees(messages), messages.c.number == int(name[1])):
            message, others = one.message, scope.label(one.participants)
            parts = [message.text, *(calls.render(call, _WHOLE, _WHOLE) for call in message.tool_calls)]
            speaker = f"{message.who} (with {others})" if others and others != one.person else message.who
            return [Memory("\n".join(parts).strip(), message.date, speaker, f"m{one.number}")]
    found = search_agent(scope, query, limit * _TOKENS_A_PASSAGE, vector)[:limit]
    return [Memory(one.text, one.date, one.label, f"m{one.message}") for one in found]


def list_periods(scope: AgentScope, by: PeriodKind) -> list[Period]:
    """Each episode lies within one local day, so this needs no model."""
    if by not in list(_PERIOD_NAMES):
        raise InputError(f"Episodes cannot be viewed by {by!r}. Choose day, week or month.")
    others = {circle.key: scope.label(circle.participants) for circle in scope.circles}
    grouped: dict[str, list[Memory]] = {}
    order = [nodes.c.at, nodes.c.circle, nodes.c.start]
    for node, circle, _ in load_nodes(scope.transaction, scope.sees(nodes), nodes.c.layer == 0, order=order):
        name = (
            date.fromisoformat(node.first_date).strftime(_PERIOD_NAMES[by]) if node.first_date else "undated"
        )
        if node.text:
            speaker = f"with {others[circle]}" if others[circle] else None
            memory = Memory(without_citations(node.text), node.dates or None, speaker, node.id)
            grouped.setdefault(name, []).append(memory)
    return [Period(name, tuple(grouped[name])) for name in sorted(grouped)]
