"""What handoff needs from a model."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

Prompt = list[dict[str, str]]
"""Chat messages, each with a ``role`` and a ``content``."""

ModelArgument: TypeAlias = Any
"""What ``model=`` takes: a name, a ``Model``, ``(client, name)``, a framework's model, a function or None."""


@dataclass(frozen=True)
class Reply:
    """A model's answer. Token counts that are not given are estimated."""

    text: str | None
    cut_off: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None


class Model(Protocol):
    """Any object of this shape can write the summaries."""

    @property
    def name(self) -> str:
        """Part of the cache key: change it when the replies would change."""

    @property
    def context_window(self) -> int:
        """Tokens of prompt and reply together."""

    def complete(self, messages: Prompt, max_tokens: int) -> Awaitable[Reply | str] | Reply | str:
        """Answer one prompt. It may be async; a plain method runs in a thread."""
