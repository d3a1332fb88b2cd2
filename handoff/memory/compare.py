"""Telling what is new in a file that was read before."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from handoff.memory import names
from handoff.memory.incoming import is_distinctive
from handoff.messages import Message


@dataclass(frozen=True)
class Difference:
    new: Sequence[int]  # Places in the file.
    completed: dict[int, int] = field(default_factory=dict)  # From a stored message's number to its place.
    is_rewritten: bool = False


def fingerprint(digests: Sequence[str]) -> str:
    return f"{len(digests)}:{names.digest(*digests)}"


def completes(old: Message, new: Message) -> bool:
    """Whether ``new`` is ``old`` once it had finished: with more text or calls, or with its results."""
    if old.role != "assistant" or new.role != "assistant" or len(new.tool_calls) < len(old.tool_calls):
        return False
    return new.text.startswith(old.text) and all(
        was == now or (was.status == "no_result" and (was.name, was.arguments) == (now.name, now.arguments))
        for was, now in zip(old.tool_calls, new.tool_calls, strict=False)
    )


def _unknown(
    messages: Sequence[Message], digests: Sequence[str], start: int, pool: Counter[str]
) -> list[int]:
    """The places from ``start`` on whose messages are not in ``pool``. In doubt, a message is kept."""

    def is_in_pool(at: int) -> bool:
        pool[digests[at]] -= 1
        return pool[digests[at]] >= 0

    new = []
    for is_known, group in groupby(range(start, len(messages)), key=is_in_pool):
        run = list(group)
        if not is_known or not (len(run) > 1 or len(messages) == 1 or is_distinctive(messages[run[0]])):
            new += run
    return new


def compare(
    messages: Sequence[Message],
    digests: Sequence[str],
    seen: str | None,
    stored: Sequence[tuple[int, str]],
    load: Callable[[int], Message],
) -> Difference:
    """``seen`` is the file's last fingerprint. ``stored`` has each stored message's number and digest."""
    length = int(seen.partition(":")[0]) if seen else 0
    if seen == fingerprint(digests[:length]):
        # What an earlier rewrite took out of the file may have been put back.
        pool = Counter(digest for _, digest in stored) - Counter(digests[:length])
        return Difference(_unknown(messages, digests, length, pool))
    completed, shared = {}, 0
    for (number, digest), message in zip(stored, messages, strict=False):
        if digest != digests[shared]:
            if not completes(load(number), message):
                break
            completed[number] = shared
        shared += 1
    pool = Counter(digest for _, digest in stored[shared:])
    is_rewritten = bool(pool)
    return Difference(_unknown(messages, digests, shared, pool), completed, is_rewritten)
