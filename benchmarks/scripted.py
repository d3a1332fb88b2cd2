"""Models that know nothing, for load and for what code alone carries."""

import asyncio
import random
import re
from dataclasses import dataclass

from handoff.models.base import Prompt

NAME = "scripted"

_WHO = ("The participants", "They", "The speakers", "Both sides", "Those present")
_DID = ("discussed", "went over", "returned to", "looked at", "talked through", "considered", "reviewed")
_WHAT = (
    "the matter",
    "several points",
    "their plans",
    "the next steps",
    "a few details",
    "the open questions",
)
_HOW = ("at some length", "in general terms", "once more", "without hurry", "from both angles", "as before")
_MOST_WORDS = 200
_WORDS_A_SENTENCE = 8
_LENGTH_ASKED = re.compile(r"(?:about|at most) (\d+) words")


def vague_reply(prompt: str, max_tokens: int) -> str:
    """Prose of a real summary's length, with no specifics.

    It differs with the prompt, as a real reply would: equal replies would make upper layers free.
    """
    choose = random.Random(prompt).choice
    words = min(_MOST_WORDS, max_tokens // 2, len(prompt.split()) // 10)
    sentences = (
        " ".join(map(choose, (_WHO, _DID, _WHAT, _HOW))) + "." for _ in range(words // _WORDS_A_SENTENCE + 1)
    )
    return " ".join(dict.fromkeys(sentences))


def reply_to_length(prompt: str, max_tokens: int) -> str:
    """Vague lines of the length that the prompt asks, but under half of the prompt's own."""
    asked = _LENGTH_ASKED.findall(prompt)
    words = min(int(asked[-1]) if asked else max_tokens * 2 // 3, len(prompt.split()) // 2)
    choose, lines = random.Random(prompt).choice, []
    while words > 0:
        who, did, what, how = map(choose, (_WHO, _DID, _WHAT, _HOW))
        name = "".join(choose("bdfgklmnprstv") + choose("aeiou") for _ in range(3))
        lines.append(f"- {who} {did} {what} of {name}, {how}.")
        words -= len(lines[-1].split())
    return "\n".join(lines)


@dataclass
class Scripted:
    """By default it writes a short paragraph, whatever is asked."""

    context_window: int = 8192
    writes_to_length: bool = False
    latency: float = 0.0
    name: str = NAME

    async def complete(self, messages: Prompt, max_tokens: int) -> str:
        prompt = "\n\n".join(message["content"] for message in messages)
        await asyncio.sleep(self.latency)
        return (reply_to_length if self.writes_to_length else vague_reply)(prompt, max_tokens)


def capable_model() -> Scripted:
    """What handoff sees of a strong hosted model: a large window, and replies of the length asked."""
    return Scripted(200_000, writes_to_length=True)
