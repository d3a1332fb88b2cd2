"""Retrieval strategies: which banks answer, and each one's weight in the budget."""

from collections.abc import Collection, Mapping

from handoff.errors import InputError
from handoff.seed.policy import Emphasis

Strategy = str | Mapping[str, float]

_SHIPPED = ("resume", "planning", "tool_use")
BANKS = {
    "short_term": (1, 1, 1),
    "whiteboard": (1, 3, 0),
    "procedural": (1, 1, 4),
    "recent": (3, 1, 3),
    "search": (2, 2, 2),
    "ledger": (2.5, 1, 2),
    "episodic": (4, 5, 0),
}
"""Each bank's weight in the shipped strategies.

The first three are sections of their own. The rest are parts of the document that the composer fills.
"""
_HEAVIEST = 1_000_000


def resolve_weights(strategy: Strategy, own_banks: Collection[str]) -> dict[str, float]:
    """The banks that answer, in the order of asking. A user's own join the shipped strategies."""
    if isinstance(strategy, str) and strategy in _SHIPPED:
        column = _SHIPPED.index(strategy)
        strategy = dict.fromkeys(own_banks, 1.0) | {name: row[column] for name, row in BANKS.items()}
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
    usual = {name: BANKS[name][0] for name in vars(Emphasis())}
    scale = sum(usual.values()) / (sum(weights.get(name, 0) for name in usual) or 1)
    return Emphasis(**{name: weights.get(name, 0) / usual[name] * scale for name in usual})
