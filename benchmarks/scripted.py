"""A model that knows nothing, for load and for what code alone carries."""

import random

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


class Scripted:
    name = NAME
    context_window = 8192

    async def complete(self, messages: Prompt, max_tokens: int) -> str:
        return vague_reply("\n\n".join(message["content"] for message in messages), max_tokens)
