"""The one retry layer. Only ``ModelUnavailableError`` is retried."""

import random
from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from handoff.errors import ModelUnavailableError
from handoff.models.base import Reply
from handoff.models.failures import RateLimitedError, TimedOutError

FIRST_WAIT = 0.7  # Seconds, doubled each time: a dead server is given up after about 12.
LONGEST_WAIT = 30.0
LONGEST_RETRY_AFTER = 120.0

_DEFAULT_ATTEMPTS = 5
# A rate limit often counts by the minute, and each timeout has taken long already.
_ATTEMPTS: dict[type, int] = {RateLimitedError: 8, TimedOutError: 3}


async def with_retries(attempt: Callable[[], Awaitable[Reply]]) -> Reply:
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(ModelUnavailableError), wait=_wait, stop=_gives_up, reraise=True
    )
    return await retrying(attempt)


def _fault(state: RetryCallState) -> ModelUnavailableError:
    fault = state.outcome.exception() if state.outcome else None
    assert isinstance(fault, ModelUnavailableError)
    return fault


def _wait(state: RetryCallState) -> float:
    asked = _fault(state).retry_after
    backoff = min(FIRST_WAIT * 2.0 ** (state.attempt_number - 1), LONGEST_WAIT)
    # Jitter keeps concurrent calls from coming back together.
    return (backoff if asked is None else asked) * random.uniform(1.0, 1.2)


def _gives_up(state: RetryCallState) -> bool:
    fault = _fault(state)
    attempts = _ATTEMPTS.get(type(fault), _DEFAULT_ATTEMPTS)
    return state.attempt_number >= attempts or (fault.retry_after or 0) > LONGEST_RETRY_AFTER
