"""All that passes through Temporal, and so all that its history holds: ids and counts."""

from dataclasses import dataclass, field
from typing import Literal

from handoff.jobs import due
from handoff.jobs.report import Totals

Verdict = Literal["done", "paused", "stop"]
"""An agent has its outcome; or is to go on elsewhere; or has found that the whole run must stop."""


@dataclass(frozen=True)
class DueAgent:
    id: int  # Its stream's. A name may tell whose the agent is, and `forget` cannot reach Temporal.
    size: int  # Messages to summarize.


@dataclass(frozen=True)
class ListPlace:
    """In the list of due agents, which is read a second time for those that failed before."""

    cursor: due.Cursor
    is_second_pass: bool = False


@dataclass(frozen=True)
class Fleet:
    slots: int  # Model calls at once, on all workers together.
    size: int
    next: ListPlace


@dataclass(frozen=True)
class AgentPage:
    agents: list[DueAgent]
    next: ListPlace | None


@dataclass(frozen=True)
class RunState:
    """The workflow's argument, and what one history passes on to the next."""

    order: str  # The name under which the store has its options.
    name: str = ""  # Of this run's records. Empty for a schedule, whose workflow picks one.
    page_size: int = due.PAGE
    heartbeat_seconds: float = 20
    fleet: Fleet | None = None
    unfinished: list[DueAgent] = field(default_factory=list)


@dataclass(frozen=True)
class AgentTask:
    order: str
    name: str
    agent_id: int
    slots: int


@dataclass(frozen=True)
class RunResult:
    totals: Totals
    is_ok: bool
