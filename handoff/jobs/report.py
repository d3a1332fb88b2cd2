"""What a run did. These values turn into JSON with ``dataclasses.asdict``, and hold no message text."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from handoff.errors import HandoffError
from handoff.wrapper import printable

log = logging.getLogger("handoff.nightly")
log.addHandler(logging.NullHandler())

Status = Literal["unchanged", "updated", "skipped", "waiting", "failed"]
_RANK: tuple[Status, ...] = ("unchanged", "updated", "skipped", "waiting", "failed")
_COUNTS = ("added", "summarized", "calls", "input_tokens", "output_tokens")


@dataclass(frozen=True, slots=True)
class Outcome:
    """One agent's night. It is ``skipped`` if another run has it, and ``waiting`` if this one stopped."""

    name: str
    status: Status = "unchanged"
    added: int = 0
    summarized: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0  # US dollars, or None where the price is unknown.
    warnings: tuple[str, ...] = ()
    error: str | None = None
    error_type: str | None = None

    def then(self, later: "Outcome") -> "Outcome":
        """Two steps for one agent, such as reading its file and summarizing it. The worse status counts."""
        return replace(
            self,
            status=max(self.status, later.status, key=_RANK.index),
            cost=_add_costs(self.cost, later.cost),
            warnings=tuple(dict.fromkeys((*self.warnings, *later.warnings))),
            error="\n".join(filter(None, (self.error, later.error))) or None,
            error_type=self.error_type or later.error_type,
            **{name: getattr(self, name) + getattr(later, name) for name in _COUNTS},
        )


@dataclass(frozen=True, slots=True)
class Totals:
    """How many agents ended with each status, and their sums."""

    updated: int = 0
    skipped: int = 0
    waiting: int = 0
    failed: int = 0
    added: int = 0
    summarized: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0

    def plus(self, outcomes: Iterable[Outcome]) -> "Totals":
        counts, cost = {name: getattr(self, name) for name in (*_RANK[1:], *_COUNTS)}, self.cost
        for outcome in outcomes:
            if outcome.status != "unchanged":
                counts[outcome.status] += 1
            for name in _COUNTS:
                counts[name] += getattr(outcome, name)
            cost = _add_costs(cost, outcome.cost)
        return Totals(**counts, cost=cost)


@dataclass(frozen=True, slots=True)
class Report:
    """A whole run. ``agents`` leaves out those with nothing to tell. ``stopped`` says why it ended early."""

    model: str
    totals: Totals = Totals()
    agents: tuple[Outcome, ...] = ()
    stopped: str | None = None
    dry_run: bool = False

    @property
    def ok(self) -> bool:
        return not (self.stopped or self.totals.failed or self.totals.waiting)


class Tally:
    """Gathers the steps of each agent into one outcome."""

    def __init__(self) -> None:
        self.outcomes: dict[str, Outcome] = {}

    def add(self, step: Outcome) -> None:
        if step.status == "failed":  # Not its text: a provider's error may quote the request.
            log.warning("%r failed with %s", step.name, step.error_type)
        if known := self.outcomes.get(step.name):
            self.outcomes[step.name] = known.then(step)
        elif step.status != "unchanged" or step.warnings:
            self.outcomes[step.name] = step

    def report(self, model: str, stopped: str | None = None, dry_run: bool = False) -> Report:
        agents = tuple(self.outcomes[name] for name in sorted(self.outcomes))
        return Report(model, Totals().plus(agents), agents, stopped, dry_run)


def failed_outcome(name: str, error: Exception) -> Outcome:
    """Only our own errors are quoted: another library's may repeat the message that it choked on."""
    kind = type(error).__name__
    said = str(error) if isinstance(error, HandoffError) else f"An unexpected {kind} was raised."
    return Outcome(_as_printable(name), "failed", error=_as_printable(said), error_type=kind)


def _as_printable(text: str) -> str:
    """A file's name can hold any bytes."""
    return printable(text.encode(errors="backslashreplace").decode())


def _add_costs(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first + second
