"""The one retry layer. Only ``ModelUnavailableError`` is retried."""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from handoff.errors import ModelUnavailableError
from handoff.models.base import Reply
from handoff.models.failures import RateLimitedError, TimedOutError
from handoff.models.gate import Call, Gate

FIRST_WAIT = 0.7  # Seconds, doubled each time: a dead server is given up after about 12.
LONGEST_WAIT = 30.0
LONGEST_RETRY_AFTER = 120.0

_DEFAULT_ATTEMPTS = 5
_ATTEMPTS_WHEN_DOWN = 3  # Another agent has sat through the whole backoff already.
# A rate limit often counts by the minute, and each timeout has taken long already.
_ATTEMPTS: dict[type, int] = {RateLimitedError: 8, TimedOutError: 3}


async def with_retries(attempt: Callable[[], Awaitable[Reply]], gate: Gate, call: Call) -> Reply:
    """Run the attempts of a call that has entered the gate. Between them, its slot is free."""
    faults: Counter[int | None] = Counter()  # By allowance, so that 429s do not use up a 500's.
    began_down = gate.looks_down

    def gives_up(state: RetryCallState) -> bool:
        fault = _last_fault(state)
        allowed = _ATTEMPTS.get(type(fault))
        faults[allowed] += 1
        usual = _ATTEMPTS_WHEN_DOWN if began_down and gate.looks_down else _DEFAULT_ATTEMPTS
        return faults[allowed] >= (allowed or usual) or (fault.retry_after or 0) > LONGEST_RETRY_AFTER

    async def rest(seconds: float) -> None:
        gate.step_aside(call)
        await _sleep(seconds)
        await gate.enter(call)

    def may_clear(error: BaseException) -> bool:
        is_closed = gate.failure or call.caller.failure
        return isinstance(error, ModelUnavailableError) and not is_closed

    retrying = AsyncRetrying(
        retry=retry_if_exception(may_clear), wait=_choose_wait, stop=gives_up, sleep=rest, reraise=True
    )
    return await retrying(attempt)


async def _sleep(seconds: float) -> None:
    await asyncio.sleep(seconds)


def _last_fault(state: RetryCallState) -> ModelUnavailableError:
    fault = state.outcome.exception() if state.outcome else None
    assert isinstance(fault, ModelUnavailableError)
    return fault


def _choose_wait(state: RetryCallState) -> float:
    asked = _last_fault(state).retry_after
    backoff = min(FIRST_WAIT * 2.0 ** (state.attempt_number - 1), LONGEST_WAIT)
    # Jitter keeps concurrent calls from coming back together.
    return (backoff if asked is None else asked) * random.uniform(1.0, 1.2)
