"""How summaries are written. Export, consolidation and the nightly run all take these keywords."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from handoff.models.base import ModelArgument

Progress = Callable[[int, int], None]
"""Called with how much is finished, and how much there is in all."""


class WriterOptions(TypedDict, total=False):
    """docs/library.md says what each does."""

    model: ModelArgument
    api_base: str | None
    context_window: int | None
    concurrency: int | None
    max_cost: float | None
    focus: str | None
    templates: str | Path | None
    episode_tokens: int | None
    progress: Progress | None


@dataclass(frozen=True)
class ExportMode:
    """What an export may do differently from a store's consolidation."""

    is_report: bool = False  # Only what followed the agent's seed is exported.
    retry_degraded: bool = False
    writes_smaller_briefs: bool = True  # Briefs for the budget's halves too.
    deadline: float | None = None  # On the event loop's clock.


def refuse_unknown_keywords(function: str, given: Mapping[str, object], known: type) -> None:
    if unknown := sorted(given.keys() - known.__annotations__.keys()):
        raise TypeError(f"{function}() got an unexpected keyword argument {unknown[0]!r}")
