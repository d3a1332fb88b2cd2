"""The one gate that every model call goes through."""

import threading

from handoff import tokens
from handoff.errors import (
    ContextOverflowError,
    HandoffError,
    InputError,
    ModelUnavailableError,
    RequestRejectedError,
)
from handoff.models.backend import Readiness, Spoiled, encodable, most_prompt_tokens, prompt_tokens
from handoff.models.base import Model, Prompt, Reply
from handoff.models.choose import choose, number
from handoff.models.gate import Gate
from handoff.models.retries import with_retries


class Client:
    """One job's use of one model: its limits, its retries and its running totals.

    Making one is cheap: nothing is imported, loaded or downloaded before the first call.
    After a fatal error it sends nothing more, so make a new one for the next job.
    """

    def __init__(
        self,
        model: str | Model | None = None,
        *,
        api_base: str | None = None,
        context_window: int | None = None,
        concurrency: int | None = None,
        max_cost: float | None = None,
    ) -> None:
        self._backend = choose(model, api_base, context_window)
        self.name = self._backend.name
        self.identity = self._backend.identity
        self.context_window = self._backend.context_window
        self.small = self._backend.small
        self.concurrency = number("concurrency", concurrency, int, 1) or self._backend.concurrency
        self.max_cost = number("max_cost", max_cost, float, 0)
        if self.max_cost is not None and self._backend.price is None:
            raise InputError(
                f"The price of {self.name} is unknown, so --max-cost cannot be kept. Leave it out."
            )
        self.calls = self.input_tokens = self.output_tokens = 0
        self._gate = Gate(self.concurrency, self.max_cost)
        self._counting = threading.Lock()

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        """US dollars, or None when the price is unknown."""
        price = self._backend.price
        return price.of(input_tokens, output_tokens) if price else None

    @property
    def spent(self) -> float | None:
        return self.cost(self.input_tokens, self.output_tokens)

    def readiness(self) -> Readiness:
        """Whether an export could start. Nothing is downloaded or sent to find out."""
        return self._backend.readiness()

    async def prepare(self) -> None:
        """Download, load or import now what the first call would have to."""
        await self._backend.prepare()

    async def complete(self, messages: Prompt, max_tokens: int) -> Reply:
        """Answer one prompt. ``max_tokens`` is the room for the visible reply."""
        messages = [message | {"content": encodable(message["content"])} for message in messages]
        limit = self._backend.output_limit(messages, max_tokens)
        reply = await self._send(messages, limit)
        # A reply cut off by its own reasoning has just taught the backend to leave more room.
        while reply.cut_off and (wider := self._backend.output_limit(messages, max_tokens)) > limit:
            limit = wider
            reply = await self._send(messages, limit)
        return reply

    async def _send(self, messages: Prompt, limit: int) -> Reply:
        async def attempt() -> Reply:
            return self._record(messages, await self._backend.complete(messages, limit))

        worst_cost = None if self.max_cost is None else self.cost(most_prompt_tokens(messages), limit)
        async with self._gate.admit(worst_cost or 0.0):
            answered_before = self.calls
            try:
                return await with_retries(attempt)
            except (ContextOverflowError, RequestRejectedError):
                raise
            except HandoffError as error:
                # If others were answered meanwhile, the server is up and only this request fails.
                if not isinstance(error, ModelUnavailableError) or self.calls == answered_before:
                    self._gate.close(error)
                raise

    def _record(self, messages: Prompt, reply: Reply) -> Reply:
        text = reply.text and encodable(reply.text)
        read = prompt_tokens(messages) if reply.input_tokens is None else reply.input_tokens
        written = tokens.count(text or "") if reply.output_tokens is None else reply.output_tokens
        with self._counting:
            self.calls += 1
            self.input_tokens += read
            self.output_tokens += written
        self._gate.charge(self.cost(read, written) or 0.0)
        if isinstance(reply, Spoiled) and reply.error:
            raise reply.error
        return Reply(text, reply.cut_off, read, written)
