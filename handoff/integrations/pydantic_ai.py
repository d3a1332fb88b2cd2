"""A capability that keeps a pydantic-ai agent within a budget, and gives it a memory."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from handoff import tokens
from handoff.api.compaction.keeper import ContextKeeper
from handoff.api.exporting import ExportOptions
from handoff.errors import MissingExtraError
from handoff.frameworks.sizes import FRAME_TOKENS
from handoff.settings import DEFAULT_CONTEXT_BUDGET

try:
    from pydantic_ai import AgentRunResult, FunctionToolset, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import ModelMessage, ModelRequest
except ImportError as error:
    raise MissingExtraError("HandoffCapability", "pydantic-ai") from error

if TYPE_CHECKING:
    from handoff.api.agent import Agent

__all__ = ["HandoffCapability"]


class HandoffCapability(AbstractCapability[Any]):
    """Compacts a run's history at ``budget`` tokens.

    With ``memory``, a history starts from that stored agent's seed, every turn is stored, and the agent
    gets tools to search what was compacted away.
    """

    def __init__(
        self,
        budget: int = DEFAULT_CONTEXT_BUDGET,
        *,
        memory: "Agent | None" = None,
        participants: Iterable[str] | None = None,
        **options: Unpack[ExportOptions],
    ) -> None:
        super().__init__()
        self._keeper = ContextKeeper(budget, memory, participants, options)
        tools = self._keeper.tools()
        self._toolset = FunctionToolset[Any](tools) if tools else None

    @classmethod
    def get_serialization_name(cls) -> None:
        """A stored agent and a model cannot be written in an agent's spec."""

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return self._toolset

    async def process_history(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        request = messages[-1]
        instructions = getattr(request, "instructions", None)
        reserved = tokens.count(instructions) + FRAME_TOKENS if instructions else 0
        kept = await self._keeper.prepare(messages, reserved)
        if kept[-1] is not request and isinstance(request, ModelRequest):
            # The last message gives the run its instructions and its id, also when its parts were too large.
            kept[-1] = replace(request, parts=kept[-1].parts)
        return kept

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        await self._keeper.record(result.all_messages())
        return result
