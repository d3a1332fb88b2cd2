"""Getting one checked summary: from the cache, or from the model with retries and splits."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, Protocol, TypeVar

from handoff import tokens
from handoff.citations import keep_true_citations, without_citations
from handoff.document import Origin
from handoff.errors import ContextOverflowError, ModelError, RequestRejectedError
from handoff.messages import Message, ToolCall
from handoff.models.base import Prompt
from handoff.models.client import Client
from handoff.settings import DEFAULT_BUDGET, check_budget
from handoff.summary.extracts import extracts
from handoff.summary.material import Material
from handoff.summary.options import ExportMode, WriterOptions
from handoff.summary.redact import redact_text
from handoff.summary.sizes import choose_sizes
from handoff.summary.validate import as_lines, clean_reply, find_fault
from handoff.summary.verify import Evidence, verify
from handoff.templates import Templates

T = TypeVar("T")
Job = Literal["episode", "layer", "brief"]

TIMED_OUT = "not finished in time"
_NEEDS_THE_SHORT_PROMPT = ("a copy of its input", "no shorter than its input")
_TOO_SHORT_TO_SUMMARIZE = 100  # Tokens.
_TOKENS_READ_A_WORD = 5  # The notes asked for have one word for so many tokens of input.
_EXTRACT_TOKENS = 200
_JOBS: tuple[Job, ...] = ("episode", "layer", "brief")
_ATTEMPTS = 3
_SAMPLE = Material(
    "sample of a history", [Message(role="user", time=datetime(2000, 1, 1), tool_calls=(ToolCall(name=""),))]
)
_count_sample = lru_cache(16)(tokens.count)  # A fleet makes a writer for each agent.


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


def _join_summaries(parts: Sequence[Summary]) -> Summary:
    problem = next((part.fault for part in parts if part.fault), None)
    dropped = tuple(sentence for part in parts for sentence in part.dropped)
    text = "\n".join(part.text for part in parts if part.text)
    return Summary(text, "extracts" if problem else "model", dropped, problem)


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Like ``gather``, but an error waits for the other jobs: their replies are paid for and get cached."""
    results = await asyncio.gather(*jobs, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return [result for result in results if not isinstance(result, BaseException)]


class Writer:
    """The model's side of one export or consolidation."""

    def __init__(
        self,
        options: WriterOptions,
        client: Client | None = None,
        templates: Templates | None = None,
        budget: int | None = None,
        mode: ExportMode | None = None,
    ) -> None:
        """The briefs are for seeds of ``budget`` tokens.

        A store remembers its model, and shares one ``client`` and its ``templates`` among its agents.
        """
        self.client = client or Client(
            options.get("model"),
            api_base=options.get("api_base"),
            context_window=options.get("context_window"),
            concurrency=options.get("concurrency"),
            max_cost=options.get("max_cost"),
        )
        self.templates = templates or Templates(options.get("templates"))
        self.focus, self.episode_tokens = options.get("focus"), options.get("episode_tokens")
        self.budget = DEFAULT_BUDGET if budget is None else budget
        check_budget(self.budget)

        self.cache: Cache | None = None
        self.mode = mode or ExportMode()
        self.cached = self._usable = 0
        self._unusable: dict[str, str] = {}

        prompts = (self._prompt(job, _SAMPLE, 100, problem="a continuation of the chat") for job in _JOBS)
        longest = max(sum(_count_sample(part["content"]) for part in prompt) for prompt in prompts)
        self.sizes = choose_sizes(self.client.context_window, self.client.small, longest, self.episode_tokens)

    @property
    def recipe(self) -> list[object]:
        """All that shapes a summary."""
        prompts = [self.templates.source(name) for name in ("system", *_JOBS)]
        return [self.client.identity, prompts, self.focus, self.episode_tokens]

    async def summarize(self, job: Job, material: Material, words: int | None = None) -> Summary:
        """Summarize a text of any length. Notes and layers are given ``words`` by its size."""
        size = tokens.count(without_citations(material.text))
        if size < _TOO_SHORT_TO_SUMMARIZE and job != "brief":
            return Summary(material.text, "verbatim")
        if self.client.is_absent:
            return self.extracts_of(material)
        room = self.sizes.brief_room if job == "brief" else self.sizes.room
        if not tokens.fits(material.text, room):
            return await self._in_pieces(job, material, words, min(room, max(self.sizes.episode, 1000)))
        words = words or min(self.sizes.notes_words, max(size // _TOKENS_READ_A_WORD, 30))
        key = self.cache_key(self._prompt(job, material, words))
        known = self.recall(key)
        if "text" in known:
            self.cached += 1
            self._usable += 1
            return Summary(known["text"], dropped=tuple(known["dropped"]))
        if "unusable" in known and not self.mode.retry_degraded:
            return self.extracts_of(material, known["unusable"])
        if "overflow" not in known:
            try:
                async with asyncio.timeout_at(self.mode.deadline):
                    return await self._ask(job, material, words, key)
            except TimeoutError:
                return self.extracts_of(material, TIMED_OUT)
            except ContextOverflowError:
                if size < 2 * _TOO_SHORT_TO_SUMMARIZE:
                    raise
                self.remember(key, overflow=True)
        return await self._in_pieces(job, material, words, size * 3 // 5)

    async def answer(self, question: Question) -> str | None:
        """The cleaned reply, or None if no attempt gave a usable one in time.

        A reply that is cut off loses its last line, unless it has only one. An overflow is raised.
        """
        key = self.cache_key(question.prompt)
        if "text" in (known := self.recall(key)):
            self.cached += 1
            return str(known["text"])
        try:
            async with asyncio.timeout_at(self.mode.deadline):
                text = await self._answer(question)
        except (TimeoutError, RequestRejectedError):
            return None
        if text is not None:
            self.remember(key, text=text)
        return text

    def extracts_of(self, material: Material, fault: str | None = None) -> Summary:
        return Summary(extracts(material.text, _EXTRACT_TOKENS), "extracts", fault=fault)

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
            self.remember(key, unusable=reason)

    def cache_key(self, request: object) -> str:
        return hashlib.sha256(json.dumps([self.client.identity, request]).encode()).hexdigest()

    def recall(self, key: str) -> dict[str, Any]:
        return dict(json.loads((self.cache is not None and self.cache.get(key)) or "{}"))

    def remember(self, key: str, **value: object) -> None:
        if self.cache is not None:
            self.cache.put(key, json.dumps(value))

    def _prompt(self, job: Job, material: Material, words: int, problem: str | None = None) -> Prompt:
        values: dict[str, object] = {
            "job": job,
            "words": words,
            "focus": self.focus,
            # A small model behind a server answers the full prompt for notes with a copy of the text.
            "small": self.client.small or (job == "episode" and problem in _NEEDS_THE_SHORT_PROMPT),
        }
        values |= material.template_values() | {"report": self.mode.is_report}
        request = self.templates.render(job, text=material.text, **values)
        if problem:
            request += "\n\n" + self.templates.render("retry", problem=problem, **values)
        return [
            {"role": "system", "content": self.templates.render("system", **values)},
            {"role": "user", "content": request},
        ]

    async def _ask(self, job: Job, material: Material, words: int, key: str) -> Summary:
        evidence = Evidence(material.text, *material.user_words)
        ours = [part["content"] for part in self._prompt(job, replace(material, text=_SAMPLE.text), words)]
        instructions = [line for text in ours for line in text.split("\n") if len(line) > 40]
        cap = self.sizes.brief_cap if job == "brief" else self.sizes.notes_cap
        cap = min(cap, 4 * words + 300)  # A model that loops is stopped well before the window is full.
        problem = None
        for attempt in range(_ATTEMPTS):
            if self.mode.deadline is not None and asyncio.get_running_loop().time() >= self.mode.deadline:
                raise TimeoutError
            # Each attempt asks for less, so that even a deterministic model gets a new prompt.
            prompt = self._prompt(job, material, words * 3 // (attempt + 3), problem)
            try:
                reply = await self.client.complete(prompt, cap)
            except RequestRejectedError as error:
                problem = f"refused by the provider: {error}"
                break
            text = keep_true_citations(redact_text(as_lines(clean_reply(reply))), material.numbers)
            if (problem := find_fault(text, reply.cut_off, material.text, material.is_revision)) is None:
                text, dropped = verify(text, evidence, [*instructions, self.focus or ""])
                if text:
                    self._usable += 1
                    self.remember(key, text=text, dropped=dropped)
                    return Summary(text, dropped=dropped)
                problem = "not supported by its source"
        self._unusable[key] = str(problem)
        return self.extracts_of(material, str(problem))

    async def _answer(self, question: Question) -> str | None:
        *before, request = question.prompt
        reminded = [*before, request | {"content": f"{request['content']}\n\n{question.reminder}"}]
        for prompt in (question.prompt, reminded):
            reply = await self.client.complete(prompt, question.cap)
            text = redact_text(clean_reply(reply))
            if reply.cut_off:
                text = text.rsplit("\n", 1)[0]
            if question.is_usable(text):
                return text
        return None

    async def _in_pieces(self, job: Job, material: Material, words: int | None, limit: int) -> Summary:
        first_job: Job = "layer" if job == "brief" else job
        pieces = (replace(material, text=piece) for piece in tokens.split(material.text, limit))
        parts = _join_summaries(await together(self.summarize(first_job, piece) for piece in pieces))
        # Going on only while the text shrinks well bounds the number of calls.
        has_shrunk = len(parts.text) < len(material.text) * 0.75
        if has_shrunk and (job == "brief" or not tokens.fits(parts.text, self.sizes.notes_cap)):
            shorter = replace(material, text=parts.text, notes=parts.text, is_revision=job == "brief")
            whole = await self.summarize("brief" if job == "brief" else "layer", shorter, words)
            return _join_summaries([replace(parts, text=""), whole])
        return parts
