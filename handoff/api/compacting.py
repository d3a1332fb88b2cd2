"""Keeping a plain loop's messages within a budget."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from handoff import tokens
from handoff.api.exporting import ExportOptions, aexport, aread
from handoff.api.handoff import Handoff
from handoff.api.injecting import ainject
from handoff.errors import BudgetError, InputError
from handoff.loop import run_sync
from handoff.messages import History
from handoff.seed.compose import Seed, check_request

if TYPE_CHECKING:
    from handoff.frameworks.lists import Shape

T = TypeVar("T")

KEY = "compact"
"""The key of a seed that stands for the agent's own earlier turns."""

_LEAST_SEED = 100


async def acompact(messages: list[T], budget: int, **options: Unpack[ExportOptions]) -> list[T]:
    """``messages`` itself if it is within ``budget`` tokens, or else a new list of half that size.

    The new list is the system prompt, one seed and the last messages as they were.
    """
    from handoff.frameworks import lists, pydantic_ai

    if not isinstance(messages, list | tuple):
        raise InputError(f"compact takes a list of messages, not a {type(messages).__name__}.")
    pins = options.get("pins") or ()
    check_request(budget, None, KEY, [pins] if isinstance(pins, str) else pins)
    if _size([lists.shape(message) for message in messages]) <= budget:
        return messages

    if pydantic_ai.detect(messages):
        messages = pydantic_ai.system_apart(list(messages))
    shapes = [lists.shape(message) for message in messages]
    first = next((n for n, one in enumerate(shapes) if one.side != "system"), len(shapes))
    system, rest, free = list(messages[:first]), list(messages[first:]), budget - _size(shapes[:first])
    shapes = shapes[first:]
    room = free - (budget - budget // 2)
    if room < 2 * _LEAST_SEED:  # The system prompt leaves too little of the half.
        room = min(max(free // 2, _LEAST_SEED), free)
    cut = _tail_start(shapes, room)
    kept = _size(shapes[cut:]) + lists.FRAME_TOKENS
    if free - kept < _LEAST_SEED // 2 or cut == 0:
        raise BudgetError(
            f"The system prompt and any calls that await results leave no room for a seed in {budget:,} "
            "tokens. Raise the budget."
        )
    doc = await aexport(await _story(rest[:cut]), **options)
    wanted = max(room - kept, min(_LEAST_SEED, free - kept))
    task = _open_request(doc, wanted // 6) if _is_mid_work(shapes, cut) else None
    seed = _seed(doc, wanted, free - kept, task)
    return await _with_seed(system, seed, rest[cut:], rest)


def compact(messages: list[T], budget: int, **options: Unpack[ExportOptions]) -> list[T]:
    """``acompact`` for sync code. It also works inside a running event loop."""
    return run_sync(acompact(messages, budget, **options))


def _size(shapes: Sequence["Shape"]) -> int:
    return sum(shape.tokens for shape in shapes)


def _tail_start(shapes: Sequence["Shape"], room: int) -> int:
    """The tail takes up to half of the room, and the newest exchange more if it needs it."""
    from handoff.frameworks import lists

    cuts = lists.cuts(shapes)
    # A call whose results the caller is about to add stays, whatever its size.
    latest = cuts[-1] if cuts and lists.awaits_results(shapes[cuts[-1] :]) else len(shapes)
    last_seed = max((n for n, one in enumerate(shapes) if one.has_seed), default=0)
    fitting: list[int] = []
    for cut in reversed([cut for cut in cuts if cut > last_seed]):
        if _size(shapes[cut:]) > (room // 2 if fitting else room - max(room // 4, _LEAST_SEED)):
            break
        fitting.append(cut)
    # The seed is a user turn, so a reply follows it best. But the latest request stays a turn of its own.
    request = max((n for n, one in enumerate(shapes) if one.side == "user"), default=0)
    while len(fitting) > 1 and fitting[-1] < request and shapes[fitting[-1]].side == "user":
        fitting.pop()
    return min([latest, *fitting])


async def _story(earlier: list[Any]) -> History:
    """A system message among the turns is not kept as the prompt is, so it must reach the summary."""
    history = await aread(earlier)
    if history.format == "pydantic-ai":  # There, these are the instructions, which each request repeats.
        return history
    messages = tuple(
        message.model_copy(update={"speaker": "system message"}) if message.is_system_prompt else message
        for message in history.messages
    )
    return history.model_copy(update={"messages": messages})


def _is_mid_work(shapes: Sequence["Shape"], cut: int) -> bool:
    """Whether the agent is still at work on a request that the tail does not hold."""
    is_working = shapes[-1].side == "result" or bool(shapes[-1].calls)
    return is_working and all(shape.side != "user" for shape in shapes[cut:])


def _open_request(doc: Handoff, limit: int) -> str | None:
    """As a seed's task, a request is read back as one, and so outlasts any number of compactions."""
    requests = [one.text for one in doc._document.tail.values() if one.role == "user" and one.text.strip()]
    return tokens.ends(requests[-1], max(limit, 20)) if requests else None


def _seed(doc: Handoff, wanted: int, most: int, task: str | None) -> Seed:
    for budget, its_task in ((wanted, task), (wanted, None), (most, task)):
        with suppress(BudgetError):  # Pins are never cut, so they may take the list past the half.
            return doc.seed(budget, its_task, key=KEY)
    return doc.seed(most, key=KEY)


async def _with_seed(system: list[T], seed: Seed, tail: list[T], sample: list[T]) -> list[T]:
    """The prompt, the seed as a message of the kind that ``sample`` holds, and the tail."""
    from handoff import frameworks
    from handoff.frameworks import lists

    if framework := frameworks.find(sample):
        return [*system, *await framework.inject([], seed.text), *tail]
    # Where roles must alternate, the seed joins a user turn that follows it.
    joins = 1 if tail and lists.shape(tail[0]).side == "user" else 0
    return [*await ainject(seed, [*system, *tail[:joins]]), *tail[joins:]]
