"""Windows and prices, from the table in litellm's wheel. Importing litellm would take seconds."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from handoff.models.backend import Price


@dataclass(frozen=True)
class Listing:
    """What is known of a model. Each part may be unknown."""

    provider: str | None = None
    context_window: int | None = None
    output_limit: int | None = None
    price: Price | None = None
    reasons: bool = False


@cache
def look_up(name: str) -> Listing:
    table = _read_table()
    prefix, _, bare = name.partition("/")
    entry = _find_entry(table, name)
    if not entry and _find_entry(table, bare).get("litellm_provider", "").startswith(prefix):
        entry = _find_entry(table, bare)
    costs = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
    return Listing(
        provider=entry.get("litellm_provider"),
        context_window=int(entry.get("max_input_tokens") or 0) or None,
        output_limit=int(entry.get("max_output_tokens") or 0) or None,
        price=None if costs[0] is None or costs[1] is None else Price(costs[0], costs[1]),
        reasons=bool(entry.get("supports_reasoning")),
    )


def _find_entry(table: dict[str, dict[str, Any]], name: str) -> dict[str, Any]:
    entry = table.get(name, {})
    return table.get(entry.get("alias_of", ""), {}) | entry


def _read_table() -> dict[str, dict[str, Any]]:
    spec = find_spec("litellm")
    if spec is None or spec.origin is None:
        return {}
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return {}
