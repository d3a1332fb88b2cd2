"""A stored agent as the memory of a running one: the seeds that it gives, and the turns that it takes in."""

import asyncio
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any
from uuid import uuid4

from handoff import tokens, wrapper
from handoff.api.agent import Agent
from handoff.api.compaction.labels import StoreNumbers
from handoff.api.compaction.recording import SpokenMessages, StoredConversation, load_numbers, read_spoken
from handoff.decoding import well_formed
from handoff.errors import BudgetError, InputError
from handoff.frameworks import lists
from handoff.frameworks.base import parse_seed
from handoff.frameworks.seed_keys import MEMORY_KEY
from handoff.memory import names
from handoff.messages import Message
from handoff.settings import DEFAULT_BUDGET
from handoff.wrapper import Wrapped

STANDING_BANKS = {"short_term": 1.0, "whiteboard": 1.0}
"""After a compaction the history is in the other seed, so the memory adds only what holds now."""

_QUERY_TOKENS = 120
_opening = threading.Lock()  # Two runs that begin with the same words must not take the same id.


def resume_toward(agent: Agent, budget: int, request: str, pins: Sequence[str], **options: Any) -> Wrapped:
    """A seed that leans toward ``request``. The request follows it, so it is not given as a task too.

    ``pins`` are the program's own. They are shown with the stored ones, and are not stored.
    """
    budget = max(budget - sum(tokens.count(wrapper.pin_line(pin)) + 1 for pin in pins), budget // 2)
    words = tokens.ends(wrapper.inline(well_formed(request)), min(_QUERY_TOKENS, budget // 8)).strip()
    seed = parse_seed(wrapper.without_task(agent.resume(budget, words or None, **options).text))
    added = [wrapper.pin_line(pin) for pin in dict.fromkeys(pins) if pin not in seed.pins]
    return parse_seed(seed.text.removesuffix(wrapper.END) + "\n".join([*added, wrapper.END]))


def _id_for(name: str) -> str:
    return names.digest(name)[:16]


class RunMemory:
    """Records message lists in a stored agent. Each list's seed says which conversation it belongs to."""

    def __init__(
        self, agent: Agent, participants: Iterable[str] | None, conversation: str | None, pins: Sequence[str]
    ) -> None:
        if not isinstance(agent, Agent):
            raise InputError(f'memory takes a stored agent, as in Store().agent("name"), not {agent!r}.')
        self._agent, self._participants = agent, names.audience(participants)
        self._audience = self._participants or None
        self._given_id = conversation and _id_for(conversation)
        self._pins = pins

    def tools(self) -> list[Any]:
        return self._agent.tools(audience=self._audience)

    def owns(self, seed: Wrapped) -> bool:
        return bool(MEMORY_KEY.fullmatch(seed.key))

    async def record(self, messages: Sequence[Any], opening_budget: int | None) -> "RecordedList":
        """Store what is new. With ``opening_budget``, a list that has no memory seed gets one."""
        # A cancelled run must not take the write with it.
        return await asyncio.shield(asyncio.to_thread(self._record, list(messages), opening_budget))

    def _record(self, messages: list[Any], opening_budget: int | None) -> "RecordedList":
        shapes = [lists.shape_of(message) for message in messages]
        spoken = read_spoken(messages, shapes, self._participants)
        keys = (MEMORY_KEY.fullmatch(seed.key) for one in shapes for seed in one.seeds)
        if (key := next(filter(None, keys), None)) is None:
            with _opening:
                return self._open(spoken, opening_budget)
        conversation = self._load(self._given_id or key["id"])
        stored = conversation.count_known(spoken.messages, int(key["offset"] or 0))
        conversation.append(spoken.messages[stored:], spoken.seeds)
        return RecordedList(self, conversation, None)

    def _open(self, spoken: SpokenMessages, budget: int | None) -> "RecordedList":
        """Record a list with no memory seed: a new one, or one that is found again by its first words."""
        said = spoken.messages
        # An agent's greeting is the same in every conversation, so the opening runs to the first request.
        asked = next((at for at, message in enumerate(said) if message.role == "user"), 0)
        opening = "\n".join(message.text for message in said[: asked + 1]) if said else uuid4().hex
        conversation = self._load(self._given_id or _id_for(opening))
        is_new = all(message.role != "assistant" for message in said[asked + 1 :])
        if is_new and conversation.length and not self._given_id:
            conversation = self._load(_id_for(uuid4().hex))
        stored = conversation.count_known(said, 0 if self._given_id else None)
        seed = None
        if budget is not None:  # Made first, so that it does not repeat the request.
            key = f"memory/{conversation.id}"
            offset = conversation.length - stored
            seed = self._opening_seed(budget, said, stored, f"{key}/{offset}" if said or offset else key)
        conversation.append(said[stored:], spoken.seeds)
        return RecordedList(self, conversation, seed)

    def _opening_seed(self, budget: int, said: Sequence[Message], stored: int, key: str) -> Wrapped:
        request = next((message.text for message in reversed(said) if message.role == "user"), "")
        # Where the list still holds the stored turns, the latest messages would be there twice.
        strategy: str | Mapping[str, float] = STANDING_BANKS | {"episodic": 2} if stored else "resume"
        options = {"audience": self._audience, "strategy": strategy, "key": key}
        with suppress(BudgetError):  # Pins are never cut, so they may take more.
            return resume_toward(
                self._agent, min(budget // 3, DEFAULT_BUDGET), request, self._pins, **options
            )
        return resume_toward(self._agent, budget * 2 // 3, request, self._pins, **options)

    def _load(self, id: str) -> StoredConversation:
        return StoredConversation(self._agent, self._participants, id)

    def store_numbers(self, conversation: StoredConversation, turns: int) -> StoreNumbers:
        return load_numbers(self._agent, self._participants, conversation.name, turns)

    def standing_seed(self, budget: int, key: str) -> Wrapped:
        return resume_standing(self._agent, budget, audience=self._audience, key=key)


def resume_standing(agent: Agent, budget: int, **options: Any) -> Wrapped:
    with suppress(BudgetError):  # Pins are never cut, so they may take more.
        return parse_seed(agent.resume(max(budget, 1), strategy=STANDING_BANKS, **options))
    return parse_seed(agent.resume(max(budget * 2, 1), strategy=STANDING_BANKS, **options))


class RecordedList:
    """A list that is wholly in the store. It gives the compactor that conversation's seeds."""

    def __init__(self, memory: RunMemory, conversation: StoredConversation, opening: Wrapped | None) -> None:
        self._memory, self._conversation = memory, conversation
        self.opening_seed = opening

    def owns(self, seed: Wrapped) -> bool:
        return self._memory.owns(seed)

    async def standing_seed(self, budget: int) -> Wrapped:
        return await asyncio.to_thread(self._memory.standing_seed, budget, f"memory/{self._conversation.id}")

    async def store_numbers(self, turns: int) -> StoreNumbers:
        return await asyncio.to_thread(self._memory.store_numbers, self._conversation, turns)

    async def final_text(self, standing: Wrapped, kept: list[Any]) -> str:
        shapes = [lists.shape_of(message) for message in kept]
        spoken = await asyncio.to_thread(read_spoken, kept, shapes, self._conversation.participants)
        offset = self._conversation.length - len(spoken.messages)
        return standing.text.replace(standing.key, f"{standing.key}/{offset}", 1)
