"""A dry run: the real pipeline, with a tally where the model's calls would be."""

from collections.abc import Sequence
from dataclasses import dataclass

from handoff import tokens
from handoff.messages import Message
from handoff.summary.writer import Job, Question, Summary, Writer


@dataclass
class Estimator(Writer):
    """Counts first attempts only, and takes each reply to be as long as its prompt asks."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    async def _ask(self, job: Job, source: str, messages: Sequence[Message], words: int, key: str) -> Summary:
        prompt = self._prompt(job, source, words, messages)
        length = words * 4 // 3
        self.calls += 1
        self.input_tokens += sum(tokens.count(part["content"]) for part in prompt)
        self.output_tokens += length
        return Summary(" word" * length)

    async def _answer(self, question: Question) -> str | None:
        self.calls += 1
        self.input_tokens += sum(tokens.count(part["content"]) for part in question.prompt)
        self.output_tokens += min(tokens.count(question.typical), question.cap)
        return question.typical

    def _store(self, key: str, **value: object) -> None:
        """A dry run leaves the cache as it was."""
