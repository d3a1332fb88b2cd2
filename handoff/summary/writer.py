"""Getting one checked summary: from the cache, or from the model with retries and splits."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, Protocol, TypeVar

from handoff import tokens
from handoff.document import Origin
from handoff.errors import ContextOverflowError, ModelError, RequestRejectedError
from handoff.messages import Message
from handoff.models.base import Prompt
from handoff.models.client import Client
from handoff.summary.extracts import extracts
from handoff.summary.redact import redact_text
from handoff.summary.sizes import choose_sizes
from handoff.summary.transcript import people
from handoff.summary.validate import clean, fault
from handoff.summary.verify import Evidence, verify
from handoff.templates import Templates
from handoff.wrapper import inline

T = TypeVar("T")
Job = Literal["episode", "layer", "brief"]

TOO_SHORT_TO_SUMMARIZE = 100
TIMED_OUT = "not finished in time"
_JOBS: tuple[Job, ...] = ("episode", "layer", "brief")
_ATTEMPTS = 3
_SAMPLE = "sample of a history"
_SAMPLE_MESSAGES = [Message(role="user", time=datetime(2000, 1, 1))]


class Cache(Protocol):
    def get(self, key: str) -> str | None: ...

    def put(self, key: str, value: str) -> None: ...


@dataclass(frozen=True)
class Summary:
    text: str
    origin: Origin = "model"
    dropped: tuple[str, ...] = ()
    fault: str | None = None  # Why it fell back to extracts.


@dataclass(frozen=True)
class Question:
    """A call that is not for a summary."""

    prompt: Prompt
    cap: int
    is_usable: Callable[[str], bool]
    reminder: str  # Added to the prompt after an unusable reply.
    typical: str  # What a dry run takes for the reply.


def joined(parts: Sequence[Summary]) -> Summary:
    problem = next((part.fault for part in parts if part.fault), None)
    dropped = tuple(sentence for part in parts for sentence in part.dropped)
    return Summary(
        "\n".join(part.text for part in parts if part.text),
        "extracts" if problem else "model",
        dropped,
        problem,
    )


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Like ``gather``, but an error waits for the other jobs: their replies are paid for and get cached."""
    results = await asyncio.gather(*jobs, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return [result for result in results if not isinstance(result, BaseException)]


@dataclass
class Writer:
    """The model's side of one export."""

    client: Client
    templates: Templates
    cache: Cache | None = None
    focus: str | None = None
    episode_tokens: int | None = None
    retry_degraded: bool = False
    deadline: float | None = None  # On the event loop's clock.

    cached: int = 0
    _usable: int = 0
    _unusable: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        lengths = []
        for job in _JOBS:
            prompt = self._prompt(job, _SAMPLE, 100, _SAMPLE_MESSAGES, problem="a continuation of the chat")
            lengths.append(sum(tokens.count(part["content"]) for part in prompt))
        self.sizes = choose_sizes(
            self.client.context_window, self.client.small, max(lengths), self.episode_tokens
        )

    async def summarize(self, job: Job, source: str, messages: Sequence[Message]) -> Summary:
        """Summarize ``source``, of any length, which was made from ``messages``."""
        size = tokens.count(source)
        if size < TOO_SHORT_TO_SUMMARIZE and job != "brief":
            return Summary(source, "verbatim")
        if size > self.sizes.room:
            return await self._in_pieces(
                job, source, messages, min(self.sizes.room, max(self.sizes.episode, 1000))
            )
        words = min(self.sizes.brief_words if job == "brief" else self.sizes.words, max(size // 3, 20))
        prompt = self._prompt(job, source, words, messages)
        key = hashlib.sha256(json.dumps([self.client.identity, prompt]).encode()).hexdigest()
        known = json.loads((self.cache and self.cache.get(key)) or "{}")
        if "text" in known:
            self.cached += 1
            self._usable += 1
            return Summary(known["text"], dropped=tuple(known["dropped"]))
        if "unusable" in known and not self.retry_degraded:
            return self._fall_back(source, known["unusable"])
        if "overflow" not in known:
            try:
                async with asyncio.timeout_at(self.deadline):
                    return await self._ask(job, source, messages, words, key)
            except TimeoutError:
                return self._fall_back(source, TIMED_OUT)
            except ContextOverflowError:
                if size < 2 * TOO_SHORT_TO_SUMMARIZE:
                    raise
                self._store(key, overflow=True)
        return await self._in_pieces(job, source, messages, size * 3 // 5)

    async def answer(self, question: Question) -> str | None:
        """The cleaned reply, or None if no attempt gave a usable one in time.

        A reply that is cut off loses its last line, unless it has only one. An overflow is raised.
        """
        key = hashlib.sha256(json.dumps([self.client.identity, question.prompt]).encode()).hexdigest()
        known = json.loads((self.cache and self.cache.get(key)) or "{}")
        if "text" in known:
            self.cached += 1
            return str(known["text"])
        try:
            async with asyncio.timeout_at(self.deadline):
                text = await self._answer(question)
        except (TimeoutError, RequestRejectedError):
            return None
        if text is not None:
            self._store(key, text=text)
        return text

    @property
    def has_only_failed(self) -> bool:
        return bool(self._unusable) and not self._usable

    def require_a_usable_reply(self) -> None:
        if self.has_only_failed:
            reasons = ", ".join(sorted(set(self._unusable.values())))
            raise ModelError(
                f"{self.client.name} gave no usable summary (its replies: {reasons}). Try another model."
            )

    def remember_failures(self) -> None:
        """Mark what failed, so that later runs do not pay for it again. Only a finished export may."""
        for key, reason in self._unusable.items():
            self._store(key, unusable=reason)

    def _prompt(
        self, job: Job, source: str, words: int, messages: Sequence[Message], problem: str | None = None
    ) -> Prompt:
        values = {
            "job": job,
            "words": words,
            "focus": self.focus,
            "small": self.client.small,
            "dated": any(message.time for message in messages),
            "has_request": any(message.role == "user" for message in messages),
            "speakers": [inline(name)[:60] for name in people(messages)],
        }
        request = self.templates.render(job, text=source, **values)
        if problem:
            request += "\n\n" + self.templates.render("retry", problem=problem, **values)
        return [
            {"role": "system", "content": self.templates.render("system", **values)},
            {"role": "user", "content": request},
        ]

    async def _ask(self, job: Job, source: str, messages: Sequence[Message], words: int, key: str) -> Summary:
        evidence = Evidence(source, messages)
        instructions = [part["content"] for part in self._prompt(job, _SAMPLE, words, messages)]
        instructions = [line for text in instructions for line in text.split("\n") if len(line) > 40]
        cap = self.sizes.brief_cap if job == "brief" else self.sizes.cap
        cap = min(cap, 3 * words + 300)  # A model that loops is stopped well before the window is full.
        problem = None
        for attempt in range(_ATTEMPTS):
            if self.deadline is not None and asyncio.get_running_loop().time() >= self.deadline:
                raise TimeoutError
            # Each attempt asks for less, so that even a deterministic model gets a new prompt.
            prompt = self._prompt(job, source, words * 2 // (attempt + 2), messages, problem)
            try:
                reply = await self.client.complete(prompt, cap)
            except RequestRejectedError as error:
                problem = f"refused by the provider: {error}"
                break
            text = redact_text(clean(reply))
            if (problem := fault(text, reply.cut_off, source)) is None:
                text, dropped = verify(text, evidence, [*instructions, self.focus or ""])
                if text:
                    self._usable += 1
                    self._store(key, text=text, dropped=dropped)
                    return Summary(text, dropped=dropped)
                problem = "not supported by its source"
        self._unusable[key] = str(problem)
        return self._fall_back(source, str(problem))

    async def _answer(self, question: Question) -> str | None:
        *before, request = question.prompt
        reminded = [*before, request | {"content": f"{request['content']}\n\n{question.reminder}"}]
        for prompt in (question.prompt, reminded):
            reply = await self.client.complete(prompt, question.cap)
            text = redact_text(clean(reply))
            if reply.cut_off:
                text = text.rsplit("\n", 1)[0]
            if question.is_usable(text):
                return text
        return None

    async def _in_pieces(self, job: Job, source: str, messages: Sequence[Message], limit: int) -> Summary:
        first_job: Job = "layer" if job == "brief" else job
        pieces = tokens.split(source, limit)
        parts = joined(await together(self.summarize(first_job, piece, messages) for piece in pieces))
        # Going on only while the text shrinks well bounds the number of calls.
        has_shrunk = len(parts.text) < len(source) * 0.75
        if has_shrunk and (job == "brief" or not tokens.fits(parts.text, self.sizes.cap)):
            whole = await self.summarize("brief" if job == "brief" else "layer", parts.text, messages)
            return joined([replace(parts, text=""), whole])
        return parts

    def _fall_back(self, source: str, reason: str) -> Summary:
        return Summary(extracts(source, self.sizes.words * 2), "extracts", fault=reason)

    def _store(self, key: str, **value: object) -> None:
        if self.cache:
            self.cache.put(key, json.dumps(value))
