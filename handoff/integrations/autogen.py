"""AutoGen memories: ``HandoffMemory`` gives an agent one document's seed, and ``StoreMemory`` lasts."""

import os
from typing import Any, Self

from pydantic import BaseModel

from handoff.api import Handoff, load
from handoff.errors import InputError, MissingExtraError
from handoff.frameworks.autogen import shows_seed
from handoff.frameworks.base import parse_seed
from handoff.seed.compose import Seed
from handoff.settings import DEFAULT_BUDGET
from handoff.tokens import count

try:
    from autogen_core import CancellationToken, Component
    from autogen_core.memory import Memory, MemoryContent, MemoryQueryResult, UpdateContextResult
    from autogen_core.model_context import ChatCompletionContext
except ImportError as error:
    raise MissingExtraError("An AutoGen memory", "autogen") from error

from handoff.integrations.autogen_context import as_query_result, bring_forward
from handoff.integrations.autogen_store import StoreMemory

__all__ = ["HandoffMemory", "StoreMemory"]


class HandoffMemoryConfig(BaseModel):
    """Either the path of a saved document, with how to cut it, or the text of a seed."""

    path: str | None = None
    budget: int = DEFAULT_BUDGET
    task: str | None = None
    seed: str | None = None


class HandoffMemory(Memory, Component[HandoffMemoryConfig]):
    """Gives the agent a record of another agent's work, once, as a user message."""

    component_type = "memory"
    component_config_schema = HandoffMemoryConfig

    def __init__(
        self,
        doc: Handoff | Seed | str | os.PathLike[str],
        budget: int = DEFAULT_BUDGET,
        task: str | None = None,
    ) -> None:
        path = None if isinstance(doc, Handoff | Seed) else os.fspath(doc)
        source = doc if isinstance(doc, Handoff | Seed) else load(doc)
        self._doc = source if isinstance(source, Handoff) else None
        self._seed = parse_seed(source.seed(budget, task) if isinstance(source, Handoff) else source)
        self._is_cleared = False
        self._config = (
            HandoffMemoryConfig(path=path, budget=budget, task=task)
            if path
            else HandoffMemoryConfig(seed=self._seed.text)
        )

    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        """This runs before every turn, and what it adds stays, so it looks before it adds."""
        if self._is_cleared or await shows_seed(model_context, self._seed):
            return UpdateContextResult(memories=as_query_result([]))
        await bring_forward(model_context, self._seed)
        return UpdateContextResult(memories=as_query_result([self._seed.text]))

    async def query(
        self, query: str | MemoryContent, cancellation_token: CancellationToken | None = None, **kwargs: Any
    ) -> MemoryQueryResult:
        """The passages that match, or the seed where there is no document to search."""
        if self._is_cleared:
            return as_query_result([])
        words = query if isinstance(query, str) else str(query.content)
        return as_query_result(self._doc.search(words) if self._doc else [self._seed.text])

    async def add(self, content: MemoryContent, cancellation_token: CancellationToken | None = None) -> None:
        raise InputError("A HandoffMemory is read-only. Put a StoreMemory beside it for new entries.")

    async def clear(self) -> None:
        self._is_cleared = True

    async def close(self) -> None:
        """There is nothing to release."""

    def _to_config(self) -> HandoffMemoryConfig:
        return self._config

    @classmethod
    def _from_config(cls, config: HandoffMemoryConfig) -> Self:
        if config.path and not config.seed:
            return cls(config.path, config.budget, config.task)
        if config.seed and not config.path:
            return cls(Seed(config.seed, count(config.seed), {}))
        raise InputError('A HandoffMemory needs either "path" or "seed" in its config. Give one of them.')
