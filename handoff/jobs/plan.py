"""What a run is asked to do. These are plain values, so that they can travel to a worker as JSON."""

from dataclasses import dataclass
from typing import Any, Literal

from handoff.memory.consolidate import model_choice
from handoff.memory.log.stream import Access
from handoff.summary.options import WriterOptions

AgentFrom = Literal["file", "dir"]


@dataclass(frozen=True)
class Plan:
    paths: tuple[str, ...] = ()
    agent_from: AgentFrom = "file"
    format: str | None = None
    timezone: str | None = None
    out: str | None = None
    rebuild: bool = False
    focus: str | None = None
    templates: str | None = None
    episode_tokens: int | None = None
    participants: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    budget: int | None = None

    @property
    def writing(self) -> WriterOptions:
        return WriterOptions(focus=self.focus, episode_tokens=self.episode_tokens)


@dataclass(frozen=True)
class Calls:
    """The model, and the limits that hold across all agents."""

    model: Any = None  # A name, or on one machine a Model.
    api_base: str | None = None
    context_window: int | None = None
    concurrency: int | None = None
    max_cost: float | None = None
    rpm: int | None = None
    tpm: int | None = None

    def choose(self, access: Access) -> model_choice.Choice:
        return model_choice.choose(access, **vars(self))
