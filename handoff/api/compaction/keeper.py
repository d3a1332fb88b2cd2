"""What every integration does before a request: record the turns, start from memory, stay in budget."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from handoff.api.compaction.compactor import Compactor, split_off_system
from handoff.api.exporting import ExportOptions
from handoff.errors import InputError
from handoff.frameworks import lists
from handoff.frameworks.seed_messages import prepend_seeds
from handoff.frameworks.window import place_after_compaction

if TYPE_CHECKING:
    from handoff.api.agent import Agent


class ContextKeeper:
    """Keeps message lists within a budget and a memory: any number of them, or the one ``conversation``."""

    def __init__(
        self,
        budget: int,
        memory: "Agent | None",
        participants: Iterable[str] | None,
        options: ExportOptions,
        conversation: str | None = None,
    ) -> None:
        self._compactor = Compactor(budget, options, has_participants=bool(participants))
        self._memory = None
        if memory is not None:
            from handoff.api.compaction.memory import RunMemory  # SQLAlchemy is slow to import.

            self._memory = RunMemory(memory, participants, conversation, self._compactor.pins)
        elif participants:
            raise InputError("participants says whom the stored turns are with. Give memory= too.")

    def tools(self) -> list[Any]:
        """Functions with which the agent searches and edits its memory, as far as its audience allows."""
        return self._memory.tools() if self._memory else []

    async def prepare(self, messages: list[Any], reserved: int = 0) -> list[Any]:
        """The list to send and to keep: ``messages`` itself while nothing need change."""
        if self._memory is None:
            return await self.fit(messages, reserved)
        recorded = await self._memory.record(messages, self._compactor.budget - reserved)
        if recorded.opening_seed:
            messages = _opened_with(recorded.opening_seed.text, messages)
        return await self._compactor.compact(messages, reserved, recorded)

    async def fit(self, messages: list[Any], reserved: int) -> list[Any]:
        """Only the budget is held: nothing is recorded."""
        return await self._compactor.compact(messages, reserved, None)

    async def record(self, messages: Sequence[Any]) -> None:
        """Store the turns that came after the last request, such as the final reply."""
        if self._memory:
            await self._memory.record(messages, None)


def _opened_with(seed: str, messages: list[Any]) -> list[Any]:
    system, turns, shapes = split_off_system(messages, [lists.shape_of(message) for message in messages])
    start = place_after_compaction(shapes) or 0
    # Only one turn joins the seed, so that the list still has the messages that were stored from it.
    opening = prepend_seeds(seed, turns[start : start + 1], like=messages)
    return [*system, *turns[:start], *opening, *turns[start + 1 :]]
