"""What all models behind a provider's API share: limits that are learned from refusals and replies."""

import re
import warnings
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from handoff.errors import (
    ContextOverflowError,
    HandoffError,
    HandoffWarning,
    ModelError,
    ModelUnavailableError,
    RequestRejectedError,
)
from handoff.models.backend import Backend, SpoiledReply, most_prompt_tokens, prompt_tokens
from handoff.models.base import Prompt, Reply
from handoff.models.catalog import Listing
from handoff.models.failures import classify_error, describe, full_text

ASSUMED_WINDOW = 128_000  # Five in six of the chat models in litellm's table have at least this.

_THINKING_ROOM = 4096
_MOST_THINKING_ROOM = 16_384
# litellm reports these finish reasons as "stop".
_BROKEN_OFF = {"error", "network_error", "abort", "malformed_response", "insufficient_system_resource"}
_STATED_WINDOW = re.compile(
    r"(?:maximum context length is|context length of only|context size \(|n_ctx\W+|tokens allowed \()"
    r" ?(\d{4,})|> (\d{4,}) maximum"
)
_CAP_TOO_LARGE = re.compile(r"max_?(?:completion_|output_?|new_)?tokens|maximum tokens you requested", re.I)
_STATED_CAP = re.compile(r"(?:at most|equal to|limit of|<=|>|\[1,) `?(\d{3,})")


@dataclass(frozen=True)
class Parameters:
    """How to ask this model. Each starts at the usual, and changes when the provider objects to it."""

    takes_temperature: bool = True
    cap_name: str = "max_tokens"
    largest_cap: int | None = None

    def for_request(self, cap: int) -> dict[str, Any]:
        temperature = {"temperature": 0} if self.takes_temperature else {}
        return {self.cap_name: min(cap, self.largest_cap or cap), **temperature}


class RemoteModel(Backend):
    def __init__(self, name: str, listing: Listing, window: int | None) -> None:
        self.name = self.identity = name
        self.price = listing.price
        self.context_window = window or listing.context_window or ASSUMED_WINDOW
        self._must_say_window = not (window or listing.context_window)
        self._stated_window: int | None = None
        self._thinking_room = _THINKING_ROOM if listing.reasons else 0
        self._parameters = Parameters(not listing.reasons, largest_cap=listing.output_limit)

    @abstractmethod
    async def _request(self, messages: Prompt, parameters: dict[str, Any]) -> Reply:
        """Send one request. A failure may be left as the provider's library raised it."""

    def _classify(self, error: Exception) -> ModelError:
        return classify_error(error, self.name)

    def output_limit(self, messages: Prompt, max_tokens: int) -> int:
        window = min(self.context_window, self._stated_window or self.context_window)
        spare = window - most_prompt_tokens(messages) - max_tokens if self._thinking_room else 0
        limit = max_tokens + max(0, min(self._thinking_room, spare))
        return min(limit, self._parameters.largest_cap or limit)

    async def complete(self, messages: Prompt, max_tokens: int) -> Reply:
        self._say_assumed_window()
        if self._stated_window and prompt_tokens(messages) > self._stated_window:
            raise ContextOverflowError(
                f"The request is too large for {self.name}, which takes {self._stated_window:,} tokens. "
                "Lower --context-window."
            )
        tried = self._parameters
        try:
            return await self._request(messages, tried.for_request(max_tokens))
        except HandoffError:
            raise
        except Exception as error:
            failure = self._classify(error)
            self._learn_from(failure, full_text(error), max_tokens)
        was_refused = isinstance(failure, RequestRejectedError | ContextOverflowError)
        if was_refused and self._parameters.for_request(max_tokens) != tried.for_request(max_tokens):
            return await self.complete(messages, max_tokens)
        raise failure  # Outside the except block: the library's error may hold the key.

    def _say_assumed_window(self) -> None:
        if self._must_say_window:
            self._must_say_window = False
            warnings.warn(
                f"The window of {self.name} is not known, so {ASSUMED_WINDOW:,} tokens are assumed, and a "
                "request that overflows is split. Give --context-window to set it.",
                HandoffWarning,
                stacklevel=2,
            )

    def _learn_from(self, failure: ModelError, said: str, cap: int) -> None:
        if isinstance(failure, ContextOverflowError) and (stated := _STATED_WINDOW.search(said)):
            self._learn_window(int(stated[1] or stated[2]))
        if not isinstance(failure, RequestRejectedError):
            return
        if "temperature" in str(failure):
            self._parameters = replace(self._parameters, takes_temperature=False)
        elif re.search(r"Use \W*max_completion_tokens", said):  # A reasoning model under a name of its own.
            self._parameters = replace(self._parameters, cap_name="max_completion_tokens")
        elif _CAP_TOO_LARGE.search(said) and (stated := _STATED_CAP.search(said)) and int(stated[1]) < cap:
            self._lower_cap(int(stated[1]))

    def _learn_window(self, window: int) -> None:
        """Larger prompts are split without being sent, and a reply's cap leaves them half of the window."""
        self._stated_window = window
        self._lower_cap(window // 2)

    def _lower_cap(self, cap: int) -> None:
        self._parameters = replace(
            self._parameters, largest_cap=min(cap, self._parameters.largest_cap or cap)
        )

    def _leave_room_to_think(self, cap: int) -> None:
        self._thinking_room = _THINKING_ROOM if cap < _THINKING_ROOM else _MOST_THINKING_ROOM

    def _read_completion(
        self, response: Any, messages: Prompt, parameters: dict[str, Any], ollama_window: int | None = None
    ) -> Reply:
        """Read a response in the shape of OpenAI's chat completions, which litellm's have too."""
        usage = getattr(response, "usage", None)
        read = getattr(usage, "prompt_tokens", None) or None
        written = getattr(usage, "completion_tokens", None) or None
        error = self._find_fault(response)
        is_ollama = bool(ollama_window) or getattr(response, "system_fingerprint", None) == "fp_ollama"
        if not error and read and _was_truncated(prompt_tokens(messages), read, is_ollama, ollama_window):
            if _is_usual_window(read):
                self._learn_window(read)
            error = ContextOverflowError(
                f"The server cut the prompt for {self.name} to {read:,} tokens. Lower --context-window."
            )
        if error:
            return SpoiledReply(None, input_tokens=read, output_tokens=written, error=error)
        choice = response.choices[0]
        cap = parameters.get("max_tokens") or parameters["max_completion_tokens"]
        cut_off = choice.finish_reason == "length" or written == cap
        if cut_off and _spent_on_thinking(choice.message, usage):
            self._leave_room_to_think(cap)
        return Reply(choice.message.content, cut_off, read, written)

    def _find_fault(self, response: Any) -> ModelError | None:
        """Failures that arrive with the status 200."""
        if not getattr(response, "choices", None):
            return ModelUnavailableError(f"{self.name} sent no reply. Check --api-base, then try again.")
        choice = response.choices[0]
        fields = getattr(choice, "provider_specific_fields", None) or {}
        reason = str(fields.get("native_finish_reason") or choice.finish_reason)
        if choice.finish_reason == "content_filter":
            return self._filtered(reason)
        if reason.lower() in _BROKEN_OFF:
            return ModelUnavailableError(f"{self.name} broke off its reply ({reason}). Try again later.")
        return None

    def _filtered(self, reason: str) -> RequestRejectedError:
        return RequestRejectedError(
            f"The content filter of {self.name} stopped a reply ({describe(reason)})."
        )


def _spent_on_thinking(message: Any, usage: Any) -> bool:
    details = getattr(usage, "completion_tokens_details", None)
    return bool(
        getattr(message, "reasoning_content", None)
        or getattr(details, "reasoning_tokens", None)
        or (message.content or "").lstrip().startswith("<think>")
    )


def _was_truncated(sent: int, read: int, is_ollama: bool, ollama_window: int | None) -> bool:
    """Ollama drops what does not fit, and only its count of the tokens that it read shows it."""
    if ollama_window and read >= ollama_window - 1:
        return True
    if not is_ollama:  # A proxy may hide whose reply it is. Other servers' counts prove less.
        return _is_usual_window(read) and read < sent * 0.8
    # A shortfall alone must be large: tokenizers differ, and old versions do not count a cached prefix.
    return (_is_usual_window(read) and read < sent * 1.3) or (sent > 1000 and read < sent * 0.7)


def _is_usual_window(count: int) -> bool:
    return any(abs(count - 2**power) <= 2 for power in range(11, 19))
