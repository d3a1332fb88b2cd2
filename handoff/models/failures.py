"""Reading a provider's failure as one of handoff's errors.

Providers disagree on status codes, and litellm wraps some in others, so the text counts too.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime

from handoff.errors import ContextOverflowError, ModelError, ModelUnavailableError, RequestRejectedError


class RateLimitedError(ModelUnavailableError):
    """The provider asked us to slow down."""


class TimedOutError(ModelUnavailableError):
    """The provider did not answer in time."""


class UnreachableError(ModelUnavailableError):
    """No connection was made, so the request itself is not at fault."""


class UnexplainedError(ModelError):
    """A call failed in a way that says nothing about other calls."""


class DoubtfulError(ModelError):
    """It looks like a bad key, model or account, but a firewall or a quoted request can look the same."""


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"context.?(length|window|size|limit)",
    r"(request|payload|entity).too.large",
    r"(prompt|input) is too (long|large)",
    r"input token count.*exceeds",
    r"maximum (model|prompt|input) length",
    r"reduce (the length|your prompt)",
)
_BAD_KEY = _any_of(
    r"api.?key.{0,12}(not valid|invalid|expired|must be set)", r"missing.{0,20}(key|credentials)"
)
_NO_CREDIT = _any_of("insufficient.quota", "credit balance is too low", "billing.(hard.limit|not.active)")
_NO_MODEL = _any_of(
    "provider not provided", "invalid model", "unknown model", r"model\b.{0,80}(not.found|does not exist)"
)
_FILTERED = _any_of(r"content.?(filter|policy|management)", "usage polic", "moderation")
_NO_CONNECTION = {"ConnectError", "ConnectTimeout", "ClientConnectorError", "ConnectionRefusedError"}
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')  # Gemini's place for Retry-After.
_KEY_SHAPED = re.compile(r"(?<=key=)[^\s&'\"]+|(?<=Bearer )\S+|(?<=://)[^\s/]+(?=@)|\b(?:sk-|AIza)[\w*-]{8,}")
_WRAPPING = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception|Timeout)\b[\s:-]*|litellm\.Timeout: )+")
_MESSAGE = re.compile(r'"(?:message|error)":\s*"((?:[^"\\]|\\.)+)"')


def describe(error: BaseException | str, key: str | None = None) -> str:
    """One short line from an error, without keys: providers echo them."""
    text = str(error)
    known = [value for name, value in os.environ.items() if name.endswith(("_KEY", "_TOKEN", "_SECRET"))]
    for secret in (key or "", *known):
        if len(secret) >= 8:
            text = text.replace(secret, "[key]")
    text = _KEY_SHAPED.sub("[key]", text).split("Traceback (most recent")[0]
    text = inner[1] if (inner := _MESSAGE.search(text)) else _WRAPPING.sub("", text)
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return line[:240].rstrip(". ") or "no reason given"


def classify(error: Exception, model: str, key: str | None, key_variable: str) -> ModelError:
    status = getattr(error, "status_code", None)
    text, said = str(error), describe(error, key)
    kinds = {kind.__name__ for kind in type(error).__mro__}
    fatal = DoubtfulError if status in (400, 403, 422) else ModelError

    if status == 402 or _NO_CREDIT.search(text):
        return fatal(f"The account for {model} has no credit ({said}). Top it up, or change --model.")
    if status == 413 or "ContextWindowExceededError" in kinds or _OVERFLOW.search(text):
        return ContextOverflowError(
            f"The request was too large for {model} ({said}). Lower --context-window."
        )
    if "ContentPolicyViolationError" in kinds or (status in (400, 403) and _FILTERED.search(text)):
        return RequestRejectedError(f"The content filter of {model} refused a request ({said}).")
    if status in (401, 403) or _BAD_KEY.search(text):
        return fatal(f"Access to {model} was refused ({said}). Set {key_variable} to a valid key.")
    if status == 429:
        wait = _retry_after(error)
        cure = f"Try again in {wait:.0f} s" if wait else "Try again later"
        return RateLimitedError(f"{model} is rate limited ({said}). {cure}, or lower --concurrency.", wait)
    if status == 404 or _NO_MODEL.search(text):
        return fatal(
            f"The model {model} was not found ({said}). Check --model (provider/name) and --api-base."
        )
    if status == 408 or isinstance(error, TimeoutError):
        return TimedOutError(
            f"{model} did not answer in time. Check the server, or raise HANDOFF_REQUEST_TIMEOUT."
        )
    if status in (400, 422):
        return RequestRejectedError(f"{model} refused a request ({said}).")
    if isinstance(status, int) and (status >= 500 or status == 409):
        cure = "Check that the server is up and --api-base is right, then try again."
        causes = {kind.__name__ for cause in _chain(error) for kind in type(cause).__mro__}
        unavailable = UnreachableError if causes & _NO_CONNECTION else ModelUnavailableError
        return unavailable(f"{model} is not available ({said}). {cure}", _retry_after(error))
    return UnexplainedError(f"The call to {model} failed ({said}). Check --model and --api-base.")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error:
            yield error
            error = error.__cause__ or error.__context__


def _headers(outermost: BaseException) -> Iterator[tuple[str, str]]:
    """litellm keeps a response's headers in a different place for each provider."""
    for error in _chain(outermost):
        response = getattr(error, "response", None)
        yield from (getattr(error, "litellm_response_headers", None) or {}).items()
        yield from (getattr(response, "headers", None) or {}).items()


def _retry_after(error: Exception) -> float | None:
    for name, value in _headers(error):
        if name.lower() == "retry-after":
            with suppress(ValueError):
                return max(0.0, float(value))
            with suppress(ValueError):
                return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    delay = _RETRY_DELAY.search(str(error))
    return float(delay[1]) if delay else None
