"""What a run is asked to do. These are plain values, so that they can travel to a worker as JSON."""

from dataclasses import dataclass, field
from typing import Literal

from handoff.summary.options import WriterOptions

AgentFrom = Literal["file", "dir"]


class RunOptions(WriterOptions, total=False):
    """The writer's options, with the limits that hold across all agents."""

    rpm: int | None
    tpm: int | None


@dataclass(frozen=True)
class Plan:
    paths: tuple[str, ...] = ()
    agent_from: AgentFrom = "file"
    participants: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    format: str | None = None
    timezone: str | None = None
    out: str | None = None
    rebuild: bool = False
    budget: int | None = None
    options: RunOptions = field(default_factory=lambda: RunOptions())
