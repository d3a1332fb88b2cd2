"""Admitting calls in order, within the limits on concurrency and cost."""

import asyncio
import threading
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field

from handoff.errors import CostLimitError, HandoffError, ModelError
from handoff.models.spending import Spending

# So many shares failing in a row, with no reply between them, close the gate: before any reply, and after.
FAILED_SHARES, FAILED_SHARES_LATER = 5, 25
USELESS_SHARES = 20  # So many whose replies were all unusable close it, if none has had a usable one.
_FAULTS_TO_DOUBT = 3


@dataclass(eq=False)
class Caller:
    """A client or one of its shares, as the gate knows it."""

    is_share: bool = False
    started: bool = False
    failure: HandoffError | None = None
    fault: HandoffError | None = None  # Its last error that may be due to its own text.


@dataclass(eq=False)
class Call:
    caller: Caller = field(default_factory=Caller)
    worst_cost: float = 0.0
    ticket: Future[None] = field(default_factory=Future)


class Gate:
    """A call's worst cost is reserved until it ends, but it holds a slot only during an attempt.

    Built on thread locks, since asyncio's own are tied to one loop and a client is not.
    """

    def __init__(self, slots: int, max_cost: float | None = None) -> None:
        self.failure: HandoffError | None = None
        self.cost_limit: CostLimitError | None = None
        self.replies = 0
        self._slots = slots
        self._spending = Spending(max_cost)
        self._open: set[Call] = set()
        self._sending: set[Call] = set()  # The other open calls wait to retry.
        self._new: deque[Call] = deque()
        self._returning: deque[Call] = deque()
        self._faults = 0  # Failed attempts since the last reply.
        self._failed: dict[Caller, HandoffError] = {}  # Shares that failed since the last reply.
        self._useless: int | None = 0  # None once a share has had a usable reply.
        self._lock = threading.RLock()

    async def enter(self, call: Call) -> None:
        """Wait for a slot. However this ends, the call must ``leave``."""
        with self._lock:
            self.check(call)
            call.ticket = Future()
            (self._returning if call in self._open else self._new).append(call)
            self._advance()
        if call.ticket.done():  # The usual case, which need not cost a turn of the loop.
            return call.ticket.result()
        return await asyncio.wrap_future(call.ticket)

    def step_aside(self, call: Call) -> None:
        """Free the slot of a call that will try again."""
        with self._lock:
            self._faults += 1
            self._sending.discard(call)
            self._advance()

    def leave(self, call: Call) -> None:
        with self._lock:
            call.ticket.cancel()
            self._open.discard(call)
            self._sending.discard(call)
            self._advance()

    def check(self, call: Call) -> None:
        if failure := self.failure or call.caller.failure:
            raise failure.with_traceback(None)  # Each raise would add to it.

    def charge(self, cost: float) -> None:
        """Count a reply, which also shows that the model is up."""
        with self._lock:
            self._spending.spent += cost
            self.replies += 1
            self._faults = 0
            self._failed.clear()

    def blame(self, caller: Caller, failure: HandoffError) -> None:
        """Note a share's failure, which is its own unless others fail too."""
        with self._lock:
            self._failed[caller] = failure

    def judge_replies(self, complaint: HandoffError | None) -> None:
        """Note whether a share could use what it paid for."""
        with self._lock:
            self._useless = None if complaint is None or self._useless is None else self._useless + 1
            if self._useless == USELESS_SHARES:
                self.close(ModelError(f"Stopped after {USELESS_SHARES} agents. {complaint}"))

    @property
    def looks_down(self) -> bool:
        """Whether a share has failed, and so has every attempt since."""
        return bool(self._failed) and self._faults >= _FAULTS_TO_DOUBT

    def close(self, failure: HandoffError, only: Caller | None = None) -> None:
        """Turn away every attempt that has not started, or those of one caller, with this error."""
        with self._lock:
            if only:
                only.failure = only.failure or failure
            else:
                self.failure = self.failure or failure
            for queue in (self._returning, self._new):
                for call in [call for call in queue if only in (None, call.caller)]:
                    queue.remove(call)
                    if call.ticket.set_running_or_notify_cancel():
                        call.ticket.set_exception(self.failure or failure)

    def _advance(self) -> None:
        while self._returning and len(self._sending) < self._slots:
            self._admit(self._returning.popleft())
        most = FAILED_SHARES_LATER if self.replies else FAILED_SHARES
        if len(self._failed) >= most:
            # Failures often come faster than replies, so the calls under way get their chance first.
            if not self._open:
                last = list(self._failed.values())[-1]
                self.close(ModelError(f"Stopped after {most} agents in a row failed. {last}"))
            return
        while self._new:
            call = self._new[0]
            jumps_queue = self.cost_limit and call.caller.is_share and not call.caller.started
            affordable = self._spending.affords(call.worst_cost, (one.worst_cost for one in self._open))
            # An open call frees a slot, and usually costs less than was reserved for it.
            must_wait = self._is_full() or (self._open and not affordable)
            if must_wait and not jumps_queue and not call.ticket.cancelled():
                return
            self._new.popleft()
            if affordable and not jumps_queue:
                self._admit(call)
            elif call.ticket.set_running_or_notify_cancel():
                refusal = self._spending.refusal(call.worst_cost)
                self.cost_limit = self.cost_limit or refusal
                call.ticket.set_exception(CostLimitError(str(self.cost_limit)) if jumps_queue else refusal)

    def _admit(self, call: Call) -> None:
        if call.ticket.set_running_or_notify_cancel():
            call.caller.started = True
            self._open.add(call)
            self._sending.add(call)
            call.ticket.set_result(None)

    def _is_full(self) -> bool:
        # While the server may be dead, calls that wait to retry keep their places, or all would try it.
        in_doubt = not self.replies or self._faults >= _FAULTS_TO_DOUBT
        return len(self._open if in_doubt else self._sending) >= self._slots
