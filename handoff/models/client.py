"""The one client that every model call goes through."""

import copy
import threading
from functools import partial
from typing import Self

from handoff import tokens
from handoff.decoding import well_formed
from handoff.errors import (
    ContextOverflowError,
    CostLimitError,
    HandoffError,
    InputError,
    MissingExtraError,
    ModelError,
    ModelUnavailableError,
    RequestRejectedError,
)
from handoff.models.absent import AbsentModel
from handoff.models.backend import Readiness, SpoiledReply, most_prompt_tokens, prompt_tokens
from handoff.models.base import ModelArgument, Prompt, Reply
from handoff.models.choose import choose_backend, read_number
from handoff.models.failures import (
    DoubtfulError,
    RateLimitedError,
    UnclearRefusalError,
    UnexplainedError,
    UnreachableError,
)
from handoff.models.gate import Call, Caller, Gate
from handoff.models.own.protocol import OwnModel
from handoff.models.pace import Pacer
from handoff.models.remote import RemoteModel
from handoff.models.retries import with_retries

HARMLESS_PROMPT: Prompt = [{"role": "user", "content": "Reply with the word OK."}]


class Client:
    """One job's use of one model: its limits, its retries and its running totals.

    Making one is cheap: nothing is imported, loaded or downloaded before the first call.
    After a fatal error it sends nothing more, so make a new one for the next job.
    A job with many agents gives each a ``share``.
    """

    def __init__(
        self,
        model: ModelArgument = None,
        *,
        api_base: str | None = None,
        context_window: int | None = None,
        concurrency: int | None = None,
        max_cost: float | None = None,
        rpm: int | None = None,
        tpm: int | None = None,
    ) -> None:
        self._backend = choose_backend(model, api_base, context_window)
        self.name = self._backend.name
        self.identity = self._backend.identity
        self.address = self._backend.address
        self.context_window = self._backend.context_window
        self.small = self._backend.small
        self.is_absent = isinstance(self._backend, AbsentModel)
        self.concurrency = read_number("concurrency", concurrency, int, 1) or self._backend.concurrency
        self.max_cost = read_number("max_cost", max_cost, float, 0)
        if self.max_cost is not None and self._backend.price is None:
            raise InputError(
                f"The price of {self.name} is unknown, so --max-cost cannot be kept. Leave it out."
            )
        self.rpm = read_number("rpm", rpm, int, 1)
        self.tpm = read_number("tpm", tpm, int, 1)
        self.calls = self.input_tokens = self.output_tokens = 0
        self._gate = Gate(self.concurrency, self.max_cost)
        is_remote = isinstance(self._backend, RemoteModel)
        self._pacer = Pacer(self.rpm, self.tpm, self.concurrency if is_remote else None)
        self._caller = Caller()
        self._parents: tuple[Client, ...] = ()
        self._counting = threading.Lock()

    def share(self) -> Self:
        """A view for one agent: its own totals and its own failures, within this client's limits."""
        share = copy.copy(self)
        share.calls = share.input_tokens = share.output_tokens = 0
        share._caller = Caller(is_share=True)
        share._parents = (*self._parents, self)
        return share

    def stop(self, error: HandoffError, *, everyone: bool = False) -> None:
        """Turn away the calls that have not started: a share's own, or else all."""
        self._gate.close(error, only=self._caller if self._caller.is_share and not everyone else None)

    def judge_replies(self, complaint: HandoffError | None) -> None:
        """Say whether this share's replies were of use, so that a run does not pay for rubbish all night."""
        if self.calls:
            self._gate.judge_replies(complaint)

    @property
    def fault(self) -> HandoffError | None:
        """This share's last error that its own text may have caused."""
        return self._caller.fault

    @property
    def failure(self) -> HandoffError | None:
        """The fault that closed the whole client. One share's own failure does not show here."""
        return self._gate.failure

    @property
    def cost_limit(self) -> CostLimitError | None:
        """Set once ``max_cost`` has turned a call away. From then on, no new share can start."""
        return self._gate.cost_limit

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
        messages = [message | {"content": well_formed(message["content"])} for message in messages]
        limit = self._backend.output_limit(messages, max_tokens)
        reply = await self._send(messages, limit)
        # A reply cut off by its own reasoning has just taught the backend to leave more room.
        while reply.cut_off and (wider := self._backend.output_limit(messages, max_tokens)) > limit:
            limit = wider
            reply = await self._send(messages, limit)
        return reply

    async def _send(self, messages: Prompt, limit: int) -> Reply:
        gate = self._gate
        most_read = most_prompt_tokens(messages) if self.tpm or self.max_cost is not None else 0
        call = Call(self._caller, self.cost(most_read, limit) or 0.0)
        try:
            await gate.enter(call)
            replies_before = gate.replies
            try:
                if self.rpm or self.tpm:
                    await self.prepare()  # Attempts held up by it would then go out together.
                return await with_retries(
                    partial(self._attempt_and_blame, call, messages, most_read, limit), gate, call
                )
            except HandoffError as error:
                if error is not self._caller.failure:
                    self._judge(error, others_answered=gate.replies > replies_before)
                raise
        finally:
            gate.leave(call)

    async def _attempt_and_blame(self, call: Call, messages: Prompt, most_read: int, limit: int) -> Reply:
        """Where a refusal could be the text's fault or the account's, a harmless prompt settles it."""
        try:
            return await self._attempt(call, messages, most_read, limit)
        except (UnclearRefusalError, DoubtfulError) as error:
            if isinstance(error, DoubtfulError) and not self._gate.replies:
                raise
            refusal = error
        try:
            await self._attempt(call, HARMLESS_PROMPT, most_prompt_tokens(HARMLESS_PROMPT), limit)
        except DoubtfulError as error:
            raise ModelError(str(error)) from None
        except RequestRejectedError as error:
            raise ModelError(
                f"{error} It refuses a test prompt too. Check the account, --model and --api-base."
            ) from None
        raise refusal

    async def _attempt(self, call: Call, messages: Prompt, most_read: int, limit: int) -> Reply:
        # Providers count the whole output cap against tpm, whatever is written.
        attempt = await self._pacer.turn(most_read + limit, lambda: self._gate.check(call))
        try:
            reply = self._record(messages, await self._backend.complete(messages, limit))
        except RateLimitedError as error:
            self._pacer.refused(attempt, error.retry_after)
            raise
        self._pacer.answered(attempt, (reply.input_tokens or 0) + max(limit, reply.output_tokens or 0))
        return reply

    def _judge(self, error: HandoffError, others_answered: bool) -> None:
        """Decide what a call's failure stops: nothing else, its share, or the whole client."""
        # If others were answered meanwhile, the server is up and only this request fails.
        server_is_up = isinstance(error, ModelUnavailableError) and others_answered
        if server_is_up or isinstance(error, ContextOverflowError):
            return
        is_rejection = isinstance(error, RequestRejectedError)
        if self._caller.is_share and not (is_rejection and self._gate.replies):
            self._gate.blame(self._caller, error)
        if is_rejection or isinstance(error, DoubtfulError) or not self._dooms_all(error):
            self._caller.fault = error
        if not is_rejection:
            is_own_fault = self._caller.is_share and not self._dooms_all(error)
            self._gate.close(error, only=self._caller if is_own_fault else None)

    def _dooms_all(self, error: HandoffError) -> bool:
        if isinstance(error, MissingExtraError | UnreachableError | RateLimitedError):
            return True
        if isinstance(error, DoubtfulError):
            return not self._gate.replies
        # A user's object may raise anything over one text. Our own backends know a bad key or model.
        may_be_the_text = isinstance(error, ModelUnavailableError | UnexplainedError)
        return not may_be_the_text and not isinstance(self._backend, OwnModel)

    def _record(self, messages: Prompt, reply: Reply) -> Reply:
        text = reply.text and well_formed(reply.text)
        read = prompt_tokens(messages) if reply.input_tokens is None else reply.input_tokens
        written = tokens.count(text or "") if reply.output_tokens is None else reply.output_tokens
        with self._counting:
            for client in (self, *self._parents):
                client.calls += 1
                client.input_tokens += read
                client.output_tokens += written
        self._gate.charge(self.cost(read, written) or 0.0)
        if isinstance(reply, SpoiledReply) and reply.error:
            raise reply.error
        return Reply(text, reply.cut_off, read, written)
