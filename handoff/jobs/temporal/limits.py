"""Holding one run's rpm, tpm and cost across machines, with two rows of the store that they share."""

import asyncio
import uuid
from contextlib import suppress

from handoff.errors import CostLimitError
from handoff.jobs.temporal.records import RunRecords
from handoff.models.backend import most_prompt_tokens
from handoff.models.base import Prompt, Reply
from handoff.models.client import Client
from handoff.models.gate import Call
from handoff.models.spending import Spending

_MINUTE = 61.0  # And a second for requests that reach the server late.
_LOOK_AGAIN = 0.2
# Money held for longer may be a dead worker's. It stays counted, since that call may have been billed.
_LONGEST_CALL = 60.0


class PausedError(Exception):
    """No more calls are to start here."""


class WorkerShare(Client):
    """One agent's share of a worker's client, within its ``slots`` and the limits of the whole run."""

    def __init__(self, client: Client, records: RunRecords, slots: int, pause: asyncio.Event) -> None:
        vars(self).update(vars(client.share()))
        self.refusals: list[CostLimitError] = []  # A list, so that shares of this share add to it.
        self._records, self._pause = records, pause
        self._slots = asyncio.Semaphore(slots)
        self._settled = 0.0

    async def _send(self, messages: Prompt, limit: int) -> Reply:
        async with self._slots:
            await self._wait(0)
            if self.max_cost is None:
                return await super()._send(messages, limit)
            hold, worst = uuid.uuid4().hex, self.cost(most_prompt_tokens(messages), limit) or 0.0
            while not await asyncio.to_thread(self._reserve, hold, worst, self.max_cost):
                await self._wait(_LOOK_AGAIN)
            try:
                return await super()._send(messages, limit)
            finally:
                spent = self.spent or 0.0
                new, self._settled = spent - self._settled, spent
                await asyncio.to_thread(self._settle, hold, new)

    async def _attempt(self, call: Call, messages: Prompt, most_read: int, limit: int) -> Reply:
        parts = (1 / self.rpm if self.rpm else 0, (most_read + limit) / self.tpm if self.tpm else 0)
        gap = _MINUTE * min(max(parts), 1)
        await self._wait(await asyncio.to_thread(self._take_a_turn, gap) if gap else 0)
        return await super()._attempt(call, messages, most_read, limit)

    async def _wait(self, seconds: float) -> None:
        if seconds > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._pause.wait(), seconds)
        if self._pause.is_set():
            raise PausedError

    def _take_a_turn(self, gap: float) -> float:
        """Seconds until this attempt may go. The next one, on any machine, goes ``gap`` later."""
        with self._records.editing("pace") as (pace, now):
            turn: float = max(now, pace.get("next", now))
            pace["next"] = turn + gap
        return turn - now

    def _reserve(self, hold: str, worst: float, most: float) -> bool:
        """True if it is reserved, and False to try again once other calls have been paid for."""
        with self._records.editing("money") as (money, now):
            spending, held = Spending(most, money.get("spent", 0.0)), money.setdefault("held", {})
            if spending.affords(worst, (cost for cost, _ in held.values())):
                held[hold] = (worst, now)
                return True
            if any(cost and since >= now - _LONGEST_CALL for cost, since in held.values()):
                return False
        self.refusals.append(spending.refusal(worst))
        raise self.refusals[-1]

    def _settle(self, hold: str, cost: float) -> None:
        with self._records.editing("money") as (money, _):
            money["spent"] = money.get("spent", 0.0) + cost
            money.get("held", {}).pop(hold, None)
