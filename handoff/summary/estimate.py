"""A dry run: the real pipeline, with a tally where the model's calls would be."""

from handoff import tokens
from handoff.models.base import Prompt
from handoff.summary.material import Material
from handoff.summary.writer import Job, Question, Summary, Writer

_TOKENS_A_WORD = 1.7


class Estimator(Writer):
    """Counts first attempts only, and takes each reply to be as long as its prompt asks."""

    calls = input_tokens = output_tokens = 0

    def _count(self, prompt: Prompt, reply_tokens: int) -> None:
        self.calls += 1
        self.input_tokens += sum(tokens.count(part["content"]) for part in prompt)
        self.output_tokens += reply_tokens

    async def _ask(self, job: Job, material: Material, words: int, key: str) -> Summary:
        length = int(words * _TOKENS_A_WORD)
        self._count(self._prompt(job, material, words), length)
        return Summary(" word" * length)

    async def _answer(self, question: Question) -> str | None:
        self._count(question.prompt, min(tokens.count(question.typical), question.cap))
        return question.typical

    def remember(self, key: str, **value: object) -> None:
        """A dry run leaves the cache as it was."""
