"""What a format provides."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from handoff.formats.builder import Builder
from handoff.formats.tools import ToolKinds
from handoff.wrapper import Wrapped


@dataclass(frozen=True)
class Format:
    """One way to save a history. Its functions get parsed JSON, a list of JSONL records, or text."""

    name: str
    detect: Callable[[Any], bool]
    read: Callable[[Any, Builder], None]
    place: Callable[[Any, Wrapped], Any] | None = None
    """Gets a private copy of the target, and returns it with the seed in."""
    split: Callable[[Any], list[Any]] | None = None
    """For a format whose one value holds several conversations. A list of values needs none."""
    instead: str = "Print the seed with `handoff seed DOC` and send it as the agent's next message."
    """The advice for someone who tries to inject, when there is no ``place``."""
    keys: str = ""
    """Keys that such a file has, with spaces between. They name the nearest format of an unknown file."""
    tools: ToolKinds = field(default_factory=dict, compare=False)
    """What the agent's own tools do, from ``name_tools``."""
