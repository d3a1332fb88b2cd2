"""A small model gives one person's life to another, so it reads and writes about each person apart."""

import re
from collections.abc import Sequence
from dataclasses import replace

from handoff import tokens
from handoff.messages import Message
from handoff.summary.transcript import people
from handoff.summary.writer import TOO_SHORT_TO_SUMMARIZE, Job, Summary, Writer, joined, together
from handoff.text import sentences
from handoff.wrapper import inline

_MOST_PEOPLE = 3
_REPORTS = r"(?:also )?(?:share|mention|say|state|report|note|explain|add)s that"


def _said(name: str, messages: Sequence[Message]) -> str:
    turns = [inline(message.text) for message in messages if message.who == name]
    return "\n ".join([f"{inline(name)} said:", *turns])


def _by_subject(names: Sequence[str], summaries: str) -> dict[str, str]:
    """Sort sentences by whom they open with. One that opens with nobody goes with the one before."""
    parts: dict[str, list[str]] = {name: [] for name in names}
    subject = names[0]
    for sentence in sentences(summaries):
        subject = next((name for name in names if re.match(rf"{re.escape(name)}\b", sentence)), subject)
        if not sentence.startswith("["):  # A date.
            parts[subject].append(sentence)
    return {name: " ".join(part) for name, part in parts.items()}


def _direct(name: str, text: str) -> str:
    """Turn "She also mentions that she ran" into "Ana ran", which is still clear when it stands alone."""
    lead = re.compile(rf"^(?:{re.escape(name)}|She|He) {_REPORTS}( (?:she|he)(?= ))?")
    return " ".join(
        lead.sub(lambda found: name if found[1] else f"{name} says", sentence) for sentence in sentences(text)
    )


async def summarize_by_person(writer: Writer, job: Job, source: str, messages: Sequence[Message]) -> Summary:
    """Where that does not apply, or someone says too little for it, ``source`` is summarized whole."""
    names = people(messages) if writer.client.small else []
    if not 2 <= len(names) <= _MOST_PEOPLE:
        return await writer.summarize(job, source, messages)
    parts = (
        {name: _said(name, messages) for name in names} if job == "episode" else _by_subject(names, source)
    )
    if any(tokens.fits(text, TOO_SHORT_TO_SUMMARIZE) for text in parts.values()):
        return await writer.summarize(job, source, messages)

    async def one(name: str) -> Summary:
        summary = await writer.summarize(job, parts[name], [m for m in messages if m.who == name])
        return replace(summary, text=_direct(name, summary.text))

    return joined(await together(map(one, names)))
