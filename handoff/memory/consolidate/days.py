"""Cutting stored messages into episodes that span neither two conversations nor a local midnight."""

from collections.abc import Sequence
from itertools import groupby

from handoff.memory.log.stored import Stored
from handoff.summary.cut import Episode, cut_episodes
from handoff.summary.writer import Writer


def cut_by_day(pending: Sequence[Stored], writer: Writer) -> list[tuple[list[Stored], Episode]]:
    """Pairs of stored messages and the episode that they make, in time order."""
    by_conversation: dict[str, list[Stored]] = {}
    for one in pending:
        by_conversation.setdefault(one.conversation, []).append(one)
    found = []
    for conversation in by_conversation.values():
        day = next((one.message.date for one in conversation if one.message.date), None)
        days = [day := one.message.date or day for one in conversation]
        for _, pairs in groupby(zip(days, conversation, strict=True), key=lambda pair: pair[0]):
            stored, start = [one for _, one in pairs], 0
            for episode in cut_episodes([one.message for one in stored], writer):
                found.append((stored[start : start + len(episode.messages)], episode))
                start += len(episode.messages)
    return sorted(found, key=lambda pair: (pair[0][0].at, pair[0][0].number))
