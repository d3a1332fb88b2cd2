"""Reader accuracy: a model answers questions from the seed alone."""

import asyncio
import random
from collections import Counter
from collections.abc import Sequence
from statistics import mean

from benchmarks.measures.coverage import Question
from benchmarks.measures.words import stems
from benchmarks.store import Store
from handoff.models.client import Client

SAMPLE = 30
_ANSWER_TOKENS = 24
_SYSTEM = "You answer questions about notes on a conversation. Give only the answer, in a few words."


def sample(asked: Sequence[Question]) -> list[Question]:
    return random.Random(0).sample(list(asked), min(SAMPLE, len(asked)))


def token_f1(given: str, question: Question) -> float:
    """Over the stems of content words, but for the question's own: a small model repeats those."""
    ignored = {None, *stems(question.text)}
    ours, theirs = (
        Counter(stem for stem in stems(text) if stem not in ignored) for text in (given, question.answer)
    )
    shared = (ours & theirs).total()
    return 2 * shared / (ours.total() + theirs.total()) if shared else 0.0


async def answers(seed: str, asked: Sequence[Question], client: Client, store: Store) -> list[str]:
    async def answer(question: Question) -> str:
        request = f"<notes>\n{seed}\n</notes>\n\n{question.text}\nAnswer with a short phrase, not a sentence."
        prompt = [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": request}]
        key = [client.identity, prompt, _ANSWER_TOKENS]
        if (text := store.get("answers", key)) is None:
            text = (await client.complete(prompt, _ANSWER_TOKENS)).text or ""
            store.put("answers", key, text)
        return str(text)

    # The first goes alone, so that the rest find the seed in the runtime's prefix cache.
    return [await answer(asked[0]), *await asyncio.gather(*map(answer, asked[1:]))]


def accuracy(asked: Sequence[Question], given: Sequence[str]) -> float:
    return mean(token_f1(text, question) for question, text in zip(asked, given, strict=True))
