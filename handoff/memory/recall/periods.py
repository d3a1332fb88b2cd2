"""Episodes by day, week or month. Each lies within one local day, so this needs no model."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from handoff.citations import without_citations
from handoff.errors import InputError
from handoff.memory.db.schema import nodes
from handoff.memory.log.audience import View
from handoff.memory.log.stored import load_nodes
from handoff.memory.recall.bank import Memory

By = Literal["day", "week", "month"]
_NAMES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}


@dataclass(frozen=True)
class Period:
    """Its ``name`` is like 2026-03-09, 2026-W11 or 2026-03, or is "undated"."""

    name: str
    episodes: tuple[Memory, ...]


def periods(view: View, by: By) -> list[Period]:
    if by not in list(_NAMES):
        raise InputError(f"Episodes cannot be viewed by {by!r}. Choose day, week or month.")
    others = {circle.key: view.label(circle.participants) for circle in view.circles}
    grouped: dict[str, list[Memory]] = {}
    wanted = (view.sees(nodes), nodes.c.layer == 0)
    for one in load_nodes(view.transaction, *wanted, order=[nodes.c.at, nodes.c.circle, nodes.c.start]):
        node, speaker = one.node, f"with {others[one.circle]}" if others[one.circle] else None
        name = date.fromisoformat(node.first_date).strftime(_NAMES[by]) if node.first_date else "undated"
        if node.text:
            grouped.setdefault(name, []).append(
                Memory(without_citations(node.text), node.dates or None, speaker, node.id)
            )
    return [Period(name, tuple(grouped[name])) for name in sorted(grouped)]
