"""Telling what is new in a file that was read before."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from handoff.memory import names
from handoff.messages import Message

_DISTINCTIVE = 40  # Characters.
_SURE_RUN = 6  # So many known messages in a row are no coincidence.


@dataclass(frozen=True)
class Difference:
    new: Sequence[int]  # Places in the file.
    completed: dict[int, int]  # From a stored message's number to its place in the file.
    is_rewritten: bool
    places: Sequence[int]  # Of the file's messages, among the stored ones and then the new ones.
    seen: str  # What to remember of the file for next time.


def completes(old: Message, new: Message) -> bool:
    """Whether ``new`` is ``old`` once it had finished: with more text or calls, or with its results."""
    if (old.role, old.speaker) != (new.role, new.speaker) or len(new.tool_calls) < len(old.tool_calls):
        return False
    return new.text.startswith(old.text) and all(
        was.as_logged == now.as_logged
        or (was.status == "no_result" and (was.name, was.arguments) == (now.name, now.arguments))
        for was, now in zip(old.tool_calls, new.tool_calls, strict=False)
    )


def is_distinctive(message: Message) -> bool:
    """Whether an equal message is surely the same one. An undated "ok", or an agent's stock line, is not."""
    return message.time is not None or (message.role == "user" and len(message.text) >= _DISTINCTIVE)


def _layout(seen: str | None, stored: Sequence[tuple[int, str]]) -> Sequence[int]:
    """The stored messages that the file consisted of when it was last read. In doubt, all of them."""
    digest, _, spans = (seen or "").partition(":")
    places = [at for span in spans.split() for at in range(*map(int, span.split("-")))]
    holds = all(at < len(stored) for at in places) and digest == names.digest(
        *(stored[at][1] for at in places)
    )
    return places if holds else range(len(stored))


def _seen(digests: Sequence[str], places: Sequence[int]) -> str:
    runs = (
        [at for _, at in run] for _, run in groupby(enumerate(places), key=lambda pair: pair[1] - pair[0])
    )
    return f"{names.digest(*digests)}:{' '.join(f'{run[0]}-{run[-1] + 1}' for run in runs)}"


def compare(
    messages: Sequence[Message],
    digests: Sequence[str],
    seen: str | None,
    stored: Sequence[tuple[int, str]],
    load: Callable[[int], Message | None],
) -> Difference:
    """``stored`` has each stored message's number and digest. In doubt, a message counts as new."""
    layout, completed, places = _layout(seen, stored), {}, list[int]()
    for at, (place, message) in enumerate(zip(layout, messages, strict=False)):
        number, digest = stored[place]
        if digest != digests[at]:
            may_grow = message.role == "assistant" or place == layout[-1]
            if not (may_grow and (old := load(number)) and completes(old, message)):
                break
            completed[number] = at
        places.append(place)
    is_rewritten = len(places) < len(layout)

    # The rest may have moved within the file, or have been taken out of it and put back.
    pool: dict[str, deque[int]] = defaultdict(deque)
    for place in sorted(set(range(len(stored))) - set(places)):
        pool[stored[place][1]].append(place)
    rest = [
        (at, pool[one].popleft() if pool[one] else -1) for at, one in enumerate(digests) if at >= len(places)
    ]
    new: list[int] = []
    for is_known, group in groupby(rest, key=lambda pair: pair[1] >= 0):
        run = dict(group)
        opens_the_file = 0 in run and (len(run) > 1 or len(messages) == 1)
        is_sure = opens_the_file or len(run) >= _SURE_RUN or any(is_distinctive(messages[at]) for at in run)
        if is_known and is_sure:
            places += run.values()
        else:
            places += range(len(stored) + len(new), len(stored) + len(new) + len(run))
            new += run
    return Difference(new, completed, is_rewritten, places, _seen(digests, places))
