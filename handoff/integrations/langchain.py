"""A middleware that keeps a LangChain agent within a budget, and gives it a memory."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, Unpack

from handoff.api.compaction.keeper import ContextKeeper
from handoff.api.exporting import ExportOptions
from handoff.errors import MissingExtraError
from handoff.frameworks import lists
from handoff.loop import run_sync
from handoff.settings import DEFAULT_CONTEXT_BUDGET

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain_core.messages import RemoveMessage
    from langchain_core.tools import StructuredTool
    from langgraph.graph.message import REMOVE_ALL_MESSAGES
except ImportError as error:
    raise MissingExtraError("HandoffMiddleware", "langchain") from error

if TYPE_CHECKING:
    from handoff.api.agent import Agent

__all__ = ["HandoffMiddleware"]


class HandoffMiddleware(AgentMiddleware[Any, Any]):
    """Compacts the thread at ``budget`` tokens.

    With ``memory``, a thread starts from that stored agent's seed, every turn is stored, and the agent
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
        self._keeper = ContextKeeper(budget, memory, participants, options)
        self._prompt_tokens = 0
        self.tools = [
            StructuredTool.from_function(tool, parse_docstring=True) for tool in self._keeper.tools()
        ]

    async def abefore_model(self, state: AgentState[Any], runtime: Any) -> dict[str, Any] | None:
        messages = await self._keeper.prepare(state["messages"], self._prompt_tokens)
        if messages is state["messages"]:
            return None
        return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *messages]}

    def before_model(self, state: AgentState[Any], runtime: Any) -> dict[str, Any] | None:
        return run_sync(self.abefore_model(state, runtime))

    async def aafter_agent(self, state: AgentState[Any], runtime: Any) -> None:
        await self._keeper.record(state["messages"])

    def after_agent(self, state: AgentState[Any], runtime: Any) -> None:
        run_sync(self.aafter_agent(state, runtime))

    async def _within_budget(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        """Only a request shows the system prompt, so the first one, or a changed one, may still be over."""
        known = self._prompt_tokens
        self._prompt_tokens = lists.shape_of(request.system_message).tokens if request.system_message else 0
        if self._prompt_tokens <= known:
            return request
        return request.override(messages=await self._keeper.fit(request.messages, self._prompt_tokens))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(await self._within_budget(request))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(run_sync(self._within_budget(request)))
