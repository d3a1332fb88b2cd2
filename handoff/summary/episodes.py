"""Summarizing one episode."""

from collections.abc import Sequence

from handoff import tokens
from handoff.messages import Message
from handoff.summary.transcript import monologue, people
from handoff.summary.writer import TOO_SHORT_TO_SUMMARIZE, Summary, Writer, joined, together

_MOST_SPEAKERS = 3


async def summarize_episode(writer: Writer, transcript: str, messages: Sequence[Message]) -> Summary:
    """A small model gives one person's life to another, so it reads each person's turns apart if it can."""
    names = people(messages) if writer.client.small else []
    parts = {name: monologue(name, messages) for name in names[: _MOST_SPEAKERS + 1]}
    is_any_short = any(tokens.fits(text, TOO_SHORT_TO_SUMMARIZE) for text in parts.values())
    if not 2 <= len(names) <= _MOST_SPEAKERS or is_any_short:
        return await writer.summarize("episode", transcript, messages)
    return joined(
        await together(
            writer.summarize("episode", text, [message for message in messages if message.who == name])
            for name, text in parts.items()
        )
    )
