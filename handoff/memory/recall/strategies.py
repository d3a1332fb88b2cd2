"""Retrieval strategies: which banks answer, and each one's weight in the budget."""

from collections.abc import Collection, Mapping

from handoff.errors import InputError
from handoff.seed.policy import Emphasis

Strategy = str | Mapping[str, float]

BANKS = ("short_term", "whiteboard", "procedural", "recent", "search", "ledger", "episodic")
"""The first three are sections of their own. The rest are parts of the document that the composer fills."""

_HEAVIEST = 1_000_000
_SHIPPED: dict[str, dict[str, float]] = {
    "resume": {
        "short_term": 1,
        "whiteboard": 1,
        "procedural": 1,
        "recent": 3,
        "search": 2,
        "ledger": 2.5,
        "episodic": 4,
    },
    "planning": {
        "short_term": 1,
        "whiteboard": 3,
        "procedural": 1,
        "recent": 1,
        "search": 2,
        "ledger": 1,
        "episodic": 5,
    },
    "tool_use": {"short_term": 1, "procedural": 4, "recent": 3, "search": 2, "ledger": 2},
}


def weights(strategy: Strategy, own_banks: Collection[str]) -> dict[str, float]:
    """The banks that answer, in the order of asking. A user's own join the shipped strategies."""
    if isinstance(strategy, str) and strategy in _SHIPPED:
        strategy = dict.fromkeys(own_banks, 1.0) | _SHIPPED[strategy]
    if not isinstance(strategy, Mapping):
        raise InputError(
            f"There is no strategy {strategy!r}. Choose {', '.join(_SHIPPED)}, or give weights by bank."
        )
    known = [*own_banks, *BANKS]
    for name, weight in strategy.items():
        if name not in known:
            raise InputError(f"There is no bank {name!r}. Choose among {', '.join(known)}.")
        if not isinstance(weight, int | float) or not 0 <= weight <= _HEAVIEST:
            raise InputError(f"The weight of {name} is {weight!r}. Give a number from 0 to {_HEAVIEST:,}.")
    return {name: strategy[name] for name in known if strategy.get(name)}


def emphasis_of(weights: Mapping[str, float]) -> Emphasis:
    """How much more or less than usual each of the document's parts gets."""
    parts, usual = vars(Emphasis()), _SHIPPED["resume"]
    scale = sum(usual[name] for name in parts) / (sum(weights.get(name, 0) for name in parts) or 1)
    return Emphasis(**{name: weights.get(name, 0) / usual[name] * scale for name in parts})
