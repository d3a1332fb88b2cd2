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


class UnclearRefusalError(RequestRejectedError):
    """A refusal in unknown words, which may be of this text or of anything that this account sends."""


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"context.?(length|window|size|limit)",
    r"context (the )?overflows",
    r"(request|payload|entity).too.large",
    r"(prompt|input) is too (long|large)",
    r"input token count.*exceeds",
    r"maximum (model|prompt|input) length",
    r"reduce (the length|your prompt)",
)
_BAD_KEY = _any_of(
    r"api.?key.{0,12}(not valid|invalid|expired|must be set)",
    r"(incorrect|invalid) api.?key",
    r"(missing|locate).{0,20}(key|credentials)",
    "credentials were not found",
)
_NO_CREDIT = _any_of(
    r"insufficient.(quota|balance|credits?|funds)",
    "credit balance is too low",
    "billing.(hard.limit|not.active)",
    r"(reached|exceeded) your.{0,40}(usage|spend(ing)?) (limit|cap)",
    r"spend(ing)?.(limit|cap)",
    r"budget.(has been )?exceeded",
)
_BARRED = _any_of(
    r"(organi[sz]ation|account|project|workspace)\b.{0,40}(disabled|deactivated|suspended|not active)",
    r"(location|country|region|territory)\b.{0,20}not supported",
    "unsupported.countr",
    "access.terminated",
)
_NO_MODEL = _any_of(
    "provider not provided",
    "invalid model",
    "unknown model",
    "not a valid model",
    "model identifier is invalid",
    r"model\b.{0,80}(not.found|does not exist|decommissioned)",
)
_FILTERED = _any_of(r"content.?(filter|policy|management)", "usage polic", "moderation")
_NO_CONNECTION = {"ConnectError", "ConnectTimeout", "ClientConnectorError", "ConnectionRefusedError"}
_CONNECTION_FAULTS = {*_NO_CONNECTION, "APIConnectionError", "TransportError", "ConnectionError"}
_TIMED_OUT = {"APITimeoutError", "ReadTimeout"}
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')  # Gemini's place for Retry-After.
_KEY_SHAPED = re.compile(r"(?<=key=)[^\s&'\"]+|(?<=Bearer )\S+|(?<=://)[^\s/]+(?=@)|\b(?:sk-|AIza)[\w*-]{8,}")
_WRAPPING = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception|Timeout)\b[\s:-]*|litellm\.Timeout: )+")
_MESSAGE = re.compile(r"""["'](?:message|error)["']:\s*(["'])((?:(?!\1)[^\\]|\\.)+)\1""")


def describe(error: BaseException | str, key: str | None = None) -> str:
    """One short line from an error, without keys: providers echo them."""
    text = str(error)
    known = [value for name, value in os.environ.items() if name.endswith(("_KEY", "_TOKEN", "_SECRET"))]
    for secret in (key or "", *known):
        if len(secret) >= 8:
            text = text.replace(secret, "[key]")
    text = _KEY_SHAPED.sub("[key]", text).split("Traceback (most recent")[0]
    text = inner[2] if (inner := _MESSAGE.search(text)) else _WRAPPING.sub("", text)
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return line[:240].rstrip(". ") or "no reason given"


def full_text(error: BaseException) -> str:
    """All that an error and its causes say. litellm's message leaves out a body's code, or the whole body."""
    return "\n".join(f"{cause} {getattr(cause, 'body', None) or ''}" for cause in _walk_causes(error))


def classify_error(
    error: Exception, model: str, key: str | None = None, key_variable: str = "the provider's key"
) -> ModelError:
    # The innermost status is the server's own. litellm calls whatever it fails to read a 500.
    answers = [cause for cause in _walk_causes(error) if isinstance(getattr(cause, "status_code", None), int)]
    refusals = [cause for cause in answers if 400 <= vars(cause).get("status_code", 0) < 500]
    answer = refusals[0] if refusals else answers[0] if answers else error
    status = getattr(answer, "status_code", None)
    bodies = (body for cause in _walk_causes(error) if isinstance(body := getattr(cause, "body", None), str))
    text, said = full_text(error), describe(next(bodies, "") or answer, key)
    kinds = {kind.__name__ for cause in _walk_causes(error) for kind in type(cause).__mro__}
    fatal = DoubtfulError if status in (400, 403, 422) else ModelError

    if "ImportError" in kinds and not refusals:
        return ModelError(f"{model} needs a package that is not installed ({said}). Install it.")
    if status == 402 or _NO_CREDIT.search(text) or (status == 429 and _is_quota_spent(error, text)):
        return fatal(
            f"The account for {model} has no credit or quota left ({said}). "
            "Top it up or raise its limit, or change --model."
        )
    if _BARRED.search(text):
        return fatal(f"This account cannot use {model} ({said}). See the provider, or change --model.")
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
    if status == 408 or isinstance(error, TimeoutError) or (not status and kinds & _TIMED_OUT):
        return TimedOutError(
            f"{model} did not answer in time. Check the server, or raise HANDOFF_REQUEST_TIMEOUT."
        )
    if status in (400, 422):
        return UnclearRefusalError(f"{model} refused a request ({said}).")
    if (isinstance(status, int) and (status >= 500 or status == 409)) or kinds & _CONNECTION_FAULTS:
        cure = "Check that the server is up and --api-base is right, then try again."
        unavailable = UnreachableError if kinds & _NO_CONNECTION else ModelUnavailableError
        return unavailable(f"{model} is not available ({said}). {cure}", _retry_after(error))
    return UnexplainedError(f"The call to {model} failed ({said}). Check --model and --api-base.")


def _is_quota_spent(error: Exception, text: str) -> bool:
    """Gemini words a minute's limit as OpenAI words an empty account, but names the quota that ran out."""
    if "RESOURCE_EXHAUSTED" in text:
        return bool(re.search(r"PerDay|limit: 0\b", text))
    return "exceeded your current quota" in text and _retry_after(error) is None


def _walk_causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error:
            yield error
            error = error.__cause__ or error.__context__


def _find_headers(outermost: BaseException) -> Iterator[tuple[str, str]]:
    """litellm keeps a response's headers in a different place for each provider."""
    for error in _walk_causes(outermost):
        response = getattr(error, "response", None)
        yield from (getattr(error, "litellm_response_headers", None) or {}).items()
        yield from (getattr(response, "headers", None) or {}).items()


def _retry_after(error: Exception) -> float | None:
    for name, value in _find_headers(error):
        if name.lower() == "retry-after":
            with suppress(ValueError):
                return max(0.0, float(value))
            with suppress(ValueError):
                return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    delay = _RETRY_DELAY.search(full_text(error))
    return float(delay[1]) if delay else None
