"""A session that keeps an Agents SDK agent within a budget, and gives it a memory."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack
from uuid import uuid4

from agents import FunctionTool, RunConfig, Session, SessionABC, SQLiteSession, function_tool
from agents.run import CallModelData, ModelInputData

from handoff import tokens
from handoff.api.compaction.keeper import ContextKeeper
from handoff.api.exporting import ExportOptions
from handoff.errors import HandoffWarning
from handoff.frameworks import lists
from handoff.frameworks.session_edits import read_all_items
from handoff.frameworks.sizes import FRAME_TOKENS
from handoff.integrations.openai_agents_filter import since_last_transfer
from handoff.settings import DEFAULT_CONTEXT_BUDGET

if TYPE_CHECKING:
    from handoff.api.agent import Agent

_UNFILTERED_SHARE = 0.75  # With no filter, the rest of the budget is left for the prompt and the run.


class StoreSession(SessionABC):
    """Shows a run at most ``budget`` tokens of its items. ``session`` holds them all, in memory by default.

    With ``memory``, it starts from that stored agent's seed and stores every turn. The SDK reads a session
    once a run and takes no tools from it, so also give the run ``run_config()`` and the agent ``tools()``.
    """

    def __init__(
        self,
        budget: int = DEFAULT_CONTEXT_BUDGET,
        *,
        memory: "Agent | None" = None,
        participants: Iterable[str] | None = None,
        session: Session | None = None,
        **options: Unpack[ExportOptions],
    ) -> None:
        self.underlying_session = session or SQLiteSession(uuid4().hex)
        self.session_id = self.underlying_session.session_id
        self._keeper = ContextKeeper(budget, memory, participants, options, f"session {self.session_id}")
        self._budget = budget
        self._prompt_tokens: int | None = None  # Known once the filter has run.
        self._view: list[Any] | None = None  # What a run is shown, with all that was added since.
        # A run gives the filter its whole input each turn, so what was made of its start is remembered.
        self._filtered: list[bytes] = []
        self._filtered_to: list[Any] = []

    def tools(self) -> list[FunctionTool]:
        """For the agent to search what was compacted away, and to edit its memory."""
        return [function_tool(tool) for tool in self._keeper.tools()]

    def run_config(self, **settings: Any) -> RunConfig:
        """A ``RunConfig`` that also holds the budget between the tool calls of one run."""
        return RunConfig(call_model_input_filter=self.filter_input, **settings)

    async def filter_input(self, data: CallModelData[Any]) -> ModelInputData:
        given, instructions = data.model_data.input, data.model_data.instructions
        self._prompt_tokens = tokens.count(instructions) + FRAME_TOKENS if instructions else 0
        kept = await self._keeper.prepare(self._as_filtered(given), self._prompt_tokens)
        self._filtered, self._filtered_to = [lists.shape_of(item).digest for item in given], kept
        return ModelInputData(list(kept), instructions)

    def _as_filtered(self, items: list[Any]) -> list[Any]:
        known = len(self._filtered)
        is_grown = [lists.shape_of(item).digest for item in items[:known]] == self._filtered
        return [*self._filtered_to, *items[known:]] if is_grown else items

    async def _current_view(self) -> list[Any]:
        if self._view is None:
            self._view = await read_all_items(self.underlying_session)
        return self._as_filtered(self._view)

    async def get_items(self, limit: int | None = None) -> list[Any]:
        """What a run is shown. With a ``limit``, the latest items as they were added."""
        if limit is not None:
            return await self.underlying_session.get_items(limit)
        unfiltered = int(self._budget * (1 - _UNFILTERED_SHARE))
        reserved = unfiltered if self._prompt_tokens is None else self._prompt_tokens
        view = since_last_transfer(await self._current_view())
        self._view = list(await self._keeper.prepare(view, reserved))
        self._filtered, self._filtered_to = [], []
        return list(self._view)

    async def add_items(self, items: list[Any]) -> None:
        await self.underlying_session.add_items(items)
        if self._view is not None:
            self._view += items
        view = await self._current_view()
        await self._keeper.record(view)
        if (handed_over := since_last_transfer(view)) is not view:
            self._view = view = handed_over
        is_working = bool(view) and lists.shape_of(view[-1]).side == "result"
        if self._prompt_tokens is None and is_working and self._is_over_budget(view):
            message = "This run has outgrown its budget. Give Runner.run run_config=session.run_config()."
            warnings.warn(message, HandoffWarning, stacklevel=2)

    def _is_over_budget(self, view: list[Any]) -> bool:
        return lists.size_of([lists.shape_of(item) for item in view]) > self._budget

    async def pop_item(self) -> Any:
        """The memory keeps what it has stored."""
        item = await self.underlying_session.pop_item()
        is_shown = self._view and lists.shape_of(self._view[-1]).digest == (
            item and lists.shape_of(item).digest
        )
        self._view = self._view[:-1] if self._view and is_shown else None
        return item

    async def clear_session(self) -> None:
        """The next run starts again from the memory, which keeps what it has stored."""
        await self.underlying_session.clear_session()
        self._view, self._filtered, self._filtered_to = None, [], []
