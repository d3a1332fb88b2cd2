"""Admitting calls in order, within the limits on concurrency and cost."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager

from handoff.errors import CostLimitError, HandoffError


class Gate:
    """Built on thread locks, since asyncio's own are tied to one loop and a client is not."""

    def __init__(self, slots: int, max_cost: float | None) -> None:
        self._slots = slots
        self._max_cost = max_cost
        self._spent = 0.0
        self._reserved: list[float] = []  # One entry for each call in flight.
        self._waiting: deque[tuple[Future[None], float]] = deque()
        self._failure: HandoffError | None = None
        self._lock = threading.RLock()

    @asynccontextmanager
    async def admit(self, worst_cost: float) -> AsyncIterator[None]:
        ticket: Future[None] = Future()
        with self._lock:
            self._waiting.append((ticket, worst_cost))
            self._advance()
        try:
            await asyncio.wrap_future(ticket)
            yield
        finally:
            with self._lock:
                was_admitted = not ticket.cancel() and ticket.exception() is None
                if was_admitted:
                    self._reserved.remove(worst_cost)
                self._advance()

    def charge(self, cost: float) -> None:
        with self._lock:
            self._spent += cost

    def close(self, failure: HandoffError) -> None:
        """Turn away every call that has not started, with this error."""
        with self._lock:
            self._failure = self._failure or failure
            self._advance()

    def _advance(self) -> None:
        while self._waiting:
            ticket, worst_cost = self._waiting[0]
            affordable = self._affords(worst_cost)
            # A call in flight frees a slot, and usually costs less than was reserved for it.
            must_wait = len(self._reserved) >= self._slots or (self._reserved and not affordable)
            if must_wait and not self._failure and not ticket.cancelled():
                return
            self._waiting.popleft()
            if not ticket.set_running_or_notify_cancel():
                continue
            if self._failure or not affordable:
                ticket.set_exception(self._failure or self._over_limit(worst_cost))
            else:
                self._reserved.append(worst_cost)
                ticket.set_result(None)

    def _affords(self, cost: float) -> bool:
        return self._max_cost is None or self._spent + sum(self._reserved) + cost <= self._max_cost

    def _over_limit(self, cost: float) -> CostLimitError:
        return CostLimitError(
            f"Stopped after ${self._spent:.4f}: the next call could cost ${cost:.4f} and pass the limit "
            f"of ${self._max_cost:g}. Run again with a higher --max-cost to continue."
        )
