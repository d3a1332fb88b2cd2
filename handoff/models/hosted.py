"""A model on a server, called through litellm."""

import asyncio
from typing import Any

from handoff.errors import ContextOverflowError, ModelError, ModelUnavailableError, RequestRejectedError
from handoff.loop import shared_loop
from handoff.models import catalog
from handoff.models.backend import (
    DEFAULT_WINDOW,
    FREE,
    Backend,
    Readiness,
    Spoiled,
    most_prompt_tokens,
    prompt_tokens,
)
from handoff.models.base import Prompt, Reply
from handoff.models.failures import classify, describe
from handoff.models.keys import find_key, key_variables, needs_key
from handoff.models.litellm_import import import_litellm
from handoff.models.litellm_log import silent_log

_OLLAMA = "ollama_chat"
_CONNECT_TIMEOUT = 4.0
_THINKING_ROOM = 4096
_MOST_THINKING_ROOM = 16_384
# litellm reports these finish reasons as "stop".
_BROKEN_OFF = {"error", "network_error", "abort", "malformed_response", "insufficient_system_resource"}


class HostedModel(Backend):
    def __init__(self, name: str, api_base: str | None, window: int | None, timeout: float | None) -> None:
        self.name = name
        self.identity = f"{name} at {api_base}" if api_base else name
        self._api_base = api_base
        self._listing = catalog.look_up(name)
        self._route, self._provider = _route(name, api_base, self._listing)
        self._key = find_key(self._provider)
        self._thinking_room = _THINKING_ROOM if self._listing.reasons else 0
        self._takes_temperature = not self._listing.reasons
        self.price = self._listing.price
        self.context_window = window or self._listing.context_window or DEFAULT_WINDOW
        if self._provider == _OLLAMA:
            # Ollama takes memory for the whole window, and by default answers one call at a time.
            self.context_window = window or min(self.context_window, DEFAULT_WINDOW)
            self.concurrency = 2
            self.price = FREE
        self._timeout = timeout or (600.0 if api_base or self._provider == _OLLAMA else 180.0)

    def readiness(self) -> Readiness:
        variable = key_variables(self._provider)[0]
        if self._key:
            return Readiness(True, f"Found a key for {self.name}. No call was made to try it.")
        if self._api_base or self._provider == _OLLAMA:
            return Readiness(True, f"{self.name} will be called without a key. The server was not contacted.")
        if needs_key(self._provider):
            return Readiness(False, f"{self.name} needs a key. Set {variable} in the environment or in .env.")
        if not self._provider:
            return Readiness(
                False, f"{self.name} is not a known model. Write provider/name, or give --api-base."
            )
        return Readiness(True, f"{variable} is not set, so {self.name} must sign in some other way.")

    async def prepare(self) -> None:
        await import_litellm()

    def output_limit(self, messages: Prompt, max_tokens: int) -> int:
        spare = self.context_window - most_prompt_tokens(messages) - max_tokens if self._thinking_room else 0
        limit = max_tokens + max(0, min(self._thinking_room, spare))
        return min(limit, self._listing.output_limit or limit)

    async def complete(self, messages: Prompt, max_tokens: int) -> Reply:
        if self._provider and not (state := self.readiness()).ready:
            raise ModelError(state.detail)
        call = asyncio.run_coroutine_threadsafe(self._call(messages, max_tokens), shared_loop())
        return await asyncio.wrap_future(call)

    async def _call(self, messages: Prompt, max_tokens: int) -> Reply:
        litellm = await import_litellm()
        options = self._options(litellm)
        options["litellm_logging_obj"] = silent_log(options["model"], messages)
        try:
            async with asyncio.timeout(self._timeout):
                response = await litellm.acompletion(messages=messages, max_tokens=max_tokens, **options)
        except Exception as error:
            variable = key_variables(self._provider)[0] if self._provider else "the provider's key"
            failure = classify(error, self.name, self._key, variable)
        else:
            return self._read(response, messages, max_tokens)
        if (
            "temperature" in options
            and isinstance(failure, RequestRejectedError)
            and "temperature" in str(failure)
        ):
            self._takes_temperature = False
            return await self._call(messages, max_tokens)
        raise failure  # Outside the except block: litellm's error may hold the key.

    def _options(self, litellm: Any) -> dict[str, Any]:
        import httpx

        route = self._route
        if self._api_base and self._provider not in litellm.provider_list:
            route = f"openai/{route}"  # A name such as Qwen/Qwen3-8B has a slash but no provider.
            self._key = self._key or find_key("openai")
        options: dict[str, Any] = {
            "model": route,
            "api_base": self._api_base,
            "api_key": self._key,
            "timeout": httpx.Timeout(self._timeout, connect=_CONNECT_TIMEOUT),
            "num_retries": 0,
            "max_retries": 0,
            "drop_params": True,
        }
        if self._takes_temperature:
            options["temperature"] = 0
        if self._provider == _OLLAMA:
            options["num_ctx"] = self.context_window
            # For a model that it does not know, litellm asks the default port, blocking the loop.
            known = {
                "litellm_provider": "ollama",
                "mode": "chat",
                "input_cost_per_token": 0.0,
                "output_cost_per_token": 0.0,
            }
            litellm.model_cost.setdefault(route, known)
        elif self._api_base and not self._key:
            options["api_key"] = "none"  # Provider SDKs refuse to start without one.
        return options

    def _read(self, response: Any, messages: Prompt, max_tokens: int) -> Reply:
        usage = getattr(response, "usage", None)
        read = getattr(usage, "prompt_tokens", None) or None
        written = getattr(usage, "completion_tokens", None) or None
        if error := self._fault_in(response, messages, read):
            return Spoiled(None, input_tokens=read, output_tokens=written, error=error)
        choice = response.choices[0]
        cut_off = choice.finish_reason == "length" or written == max_tokens
        if cut_off and _spent_on_thinking(choice.message, usage):
            self._thinking_room = _THINKING_ROOM if max_tokens < _THINKING_ROOM else _MOST_THINKING_ROOM
        return Reply(choice.message.content, cut_off, read, written)

    def _fault_in(self, response: Any, messages: Prompt, read: int | None) -> ModelError | None:
        """Failures that arrive with the status 200."""
        if not response.choices:
            return ModelUnavailableError(f"{self.name} sent no reply. Check --api-base, then try again.")
        choice = response.choices[0]
        fields = getattr(choice, "provider_specific_fields", None) or {}
        reason = str(fields.get("native_finish_reason") or choice.finish_reason)
        if choice.finish_reason == "content_filter":
            return RequestRejectedError(
                f"The content filter of {self.name} stopped a reply ({describe(reason)})."
            )
        if reason.lower() in _BROKEN_OFF:
            return ModelUnavailableError(f"{self.name} broke off its reply ({reason}). Try again later.")
        if self._provider == _OLLAMA and read and _was_truncated(messages, read, self.context_window):
            return ContextOverflowError(
                f"Ollama cut the prompt for {self.name} short. Lower --context-window."
            )
        return None


def _route(name: str, api_base: str | None, listing: catalog.Listing) -> tuple[str, str]:
    """The name to give litellm, and the provider that it selects."""
    provider, slash, rest = name.partition("/")
    if slash and provider == "ollama":
        return f"{_OLLAMA}/{rest}", _OLLAMA  # Only the chat route reports a cut-off reply.
    if slash:
        return name, provider
    if api_base:
        return f"openai/{name}", "openai"
    return name, listing.provider or ""


def _spent_on_thinking(message: Any, usage: Any) -> bool:
    details = getattr(usage, "completion_tokens_details", None)
    return bool(
        getattr(message, "reasoning_content", None)
        or getattr(details, "reasoning_tokens", None)
        or (message.content or "").lstrip().startswith("<think>")
    )


def _was_truncated(messages: Prompt, read: int, window: int) -> bool:
    """Ollama drops what does not fit, and only its count of the tokens that it read shows it."""
    sent = prompt_tokens(messages)
    # The shortfall must be large: tokenizers differ, and old versions do not count a cached prefix.
    return read >= window - 1 or (sent > 1000 and read < sent * 0.7)
