"""Keeping one person's block current: find facts in their messages, then drop what those outdate."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from handoff.memory.facts import Fact, Patch, Said
from handoff.summary.writer import Question, Writer
from handoff.text import terms
from handoff.wrapper import inline


async def learn(
    writer: Writer, person: str, block: str, said: Sequence[Said], limit: int, when: Mapping[int, datetime]
) -> Patch:
    """What ``said``, in time order, changes in ``block``."""
    added = []
    for one in said:
        text = inline(one.text)[:200]
        if not text.startswith(("I ", "I'")) or "?" in text or set(terms(text)) <= set(terms(block)):
            continue
        request = f"{text}\n\nDoes the speaker state a fact about themselves? Answer yes or no."
        question = Question([{"role": "user", "content": request}], 3, bool, "Answer yes or no.", "yes")
        if (await writer.answer(question) or "").lower().startswith("yes"):
            added.append(Fact(one.time.date().isoformat() if one.time else "", one.id, f'"{text}"'))
    return Patch(tuple(added))
