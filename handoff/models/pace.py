"""Spacing attempts in time: within ``rpm`` and ``tpm``, and more slowly after a server's 429s.

The clock is the running loop's, so a loop with simulated time runs hours of this at once.
"""

import asyncio
import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from handoff.models.gate import Call, Gate
from handoff.models.retries import LONGEST_RETRY_AFTER

_WINDOW = 61.0  # A minute, and a second for requests that reach the server late.
_CATCH_UP = 0.03  # Timers fire late. This many seconds may be made up.
_STAGGER = 0.8  # Under 1, so that it never holds back a full set of calls.
_LOOK_AGAIN = 1.0  # Tokens may come back, or the client may close, during a long wait.

# So many 429s among so many neighbouring attempts are a limit. Fewer may be chance.
_CROWDS = ((5, 12), (15, 100))
_SLOW_DOWN = 0.8
_SLOWEST = 1.0  # Attempts a second. Under this, Retry-After sets the pace.
_SPEED_UP = 0.03  # Added for each reply, so the rate grows by 3% a second.
_FORGET_AFTER = 180.0
_TIME_BETWEEN_LONE_PAUSES = 20  # Times their length, so that they take under 5% of a run.


@dataclass(eq=False)
class Attempt:
    number: int
    time: float
    tokens: int
    refused: bool = False


class Pacer:
    def __init__(self, rpm: int | None, tpm: int | None, stagger: int | None = None) -> None:
        """``stagger`` is a number of concurrent calls to keep out of step with each other."""
        self._stagger = stagger
        self._quickest = math.inf  # Seconds that the quickest reply took.
        self._rpm = rpm or math.inf
        self._tpm = tpm or math.inf
        self._recent: deque[Attempt] = deque()  # Those within the window.
        self._recent_tokens = 0
        self._sent = 0
        self._next_request = self._next_tokens = self._paused_until = -math.inf
        self._refused: deque[int] = deque(maxlen=100)
        self._rate = math.inf  # Attempts a second that the server seems to take.
        self._slowed_at = self._next_lone_pause = -math.inf
        self._line = Gate(1)  # First come, first served: small requests cannot starve a large one.
        self._lock = threading.Lock()

    async def turn(self, tokens: int, check: Callable[[], None]) -> Attempt:
        """Wait until an attempt of this size may go. ``check`` raises to end the wait."""
        place = Call()
        try:
            await self._line.enter(place)
            while True:
                check()
                with self._lock:
                    now = _loop_time()
                    if (wait := self._earliest(now, tokens) - now) <= 0:
                        return self._take(now, tokens)
                await asyncio.sleep(min(wait, _LOOK_AGAIN))
        finally:
            self._line.leave(place)

    def answered(self, attempt: Attempt, tokens: int) -> None:
        """Replace the estimate of an attempt's size, and speed up again."""
        with self._lock:
            self._quickest = min(self._quickest, _loop_time() - attempt.time)
            if self._recent and attempt.number >= self._recent[0].number:
                self._recent_tokens += tokens - attempt.tokens
                self._next_tokens += self._time_for(tokens) - self._time_for(attempt.tokens)
                attempt.tokens = tokens
            self._rate = (
                math.inf if _loop_time() - self._slowed_at > _FORGET_AFTER else self._rate + _SPEED_UP
            )

    def refused(self, attempt: Attempt, retry_after: float | None) -> None:
        """Take in a 429."""
        # After a longer Retry-After the call fails, and it is no use to keep others waiting.
        pause = retry_after if retry_after and retry_after <= LONGEST_RETRY_AFTER else 0.0
        with self._lock:
            now = _loop_time()
            attempt.refused = True
            self._refused.append(attempt.number)
            crowded = any(
                sum(0 <= attempt.number - other < among for other in self._refused) >= many
                for many, among in _CROWDS
            )
            if crowded or now >= self._next_lone_pause:
                self._paused_until = max(self._paused_until, now + pause)
                self._next_lone_pause = now + pause * _TIME_BETWEEN_LONE_PAUSES
            if crowded and attempt.time > self._slowed_at:  # Earlier attempts went at the old rate.
                self._rate = max(_SLOW_DOWN * min(self._rate, self._accepted_rate(now + pause)), _SLOWEST)
                self._slowed_at = now

    def _accepted_rate(self, until: float) -> float:
        accepted = [attempt for attempt in self._recent if not attempt.refused]
        return len(accepted) / max(until - accepted[0].time, 1.0) if accepted else 0.0

    def _earliest(self, now: float, tokens: int) -> float:
        while self._recent and self._recent[0].time + _WINDOW <= now:
            self._recent_tokens -= self._recent.popleft().tokens
        earliest = max(self._next_request, self._next_tokens, self._paused_until)
        # A request larger than tpm goes once the window is empty.
        if self._recent and (len(self._recent) >= self._rpm or self._recent_tokens + tokens > self._tpm):
            return max(earliest, self._recent[0].time + _WINDOW)
        return earliest

    def _take(self, now: float, tokens: int) -> Attempt:
        gap = max(_WINDOW / self._rpm, 1 / self._rate)
        if self._stagger and self._quickest < math.inf:
            # Calls that start together end together, and each then waits for the others' CPU time.
            gap = max(gap, _STAGGER * self._quickest / self._stagger)
        self._next_request = max(self._next_request, now - _CATCH_UP) + gap
        self._next_tokens = max(self._next_tokens, now - _CATCH_UP) + self._time_for(tokens)
        self._sent += 1
        self._recent.append(Attempt(self._sent, now, tokens))
        self._recent_tokens += tokens
        return self._recent[-1]

    def _time_for(self, tokens: int) -> float:
        return _WINDOW * min(tokens / self._tpm, 1.0)


def _loop_time() -> float:
    return asyncio.get_running_loop().time()
