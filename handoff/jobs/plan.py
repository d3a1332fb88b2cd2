"""What a run is asked to do, apart from its store and its model."""

from dataclasses import dataclass
from typing import Literal

AgentFrom = Literal["file", "dir"]


@dataclass(frozen=True)
class Plan:
    """Plain values only, so that it can travel to a worker as JSON."""

    paths: tuple[str, ...] = ()
    agent_from: AgentFrom = "file"
    format: str | None = None
    timezone: str | None = None
    out: str | None = None
    rebuild: bool = False
    focus: str | None = None
    templates: str | None = None
    episode_tokens: int | None = None
