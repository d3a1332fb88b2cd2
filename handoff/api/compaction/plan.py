"""How an overfull list is divided: what is summarized, what stays, and how large the seed may be."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from handoff import tokens
from handoff.errors import BudgetError
from handoff.frameworks import lists
from handoff.frameworks.carried import CarriedItems, find_carried
from handoff.frameworks.lists import MessageShape, size_of
from handoff.frameworks.seed_messages import user_message, without_seeds
from handoff.frameworks.sizes import FRAME_TOKENS
from handoff.wrapper import COMPACTION_KEY

_LEAST_SEED = 100
_REQUEST_SHARE = 0.6  # Of the free tokens. A longer request would leave no room to work on it.
_OPEN_TURNS = 2  # A request, and a word that the user put in while the agent was at work on it.


@dataclass(frozen=True)
class CompactionPlan:
    cut: int  # The turns before it are summarized.
    carried: CarriedItems
    request: list[Any]  # The open request's messages, where the tail does not hold them.
    task: str | None  # An open request that came as a seed's task, and stays one.
    seed_budget: int
    largest_seed: int  # Pins are never cut, so they may take the seed up to this.


def plan_compaction(
    turns: list[Any], shapes: list[MessageShape], budget: int, free: int, summarized: Sequence[int]
) -> CompactionPlan:
    """``free`` is what the prompt leaves of ``budget``. ``summarized`` are cuts whose summary is begun."""
    settled = lists.settled_length(shapes)
    everything_carried = find_carried(turns[:settled], shapes[:settled])
    free -= FRAME_TOKENS + _size_of_carried(everything_carried)
    room = max(free - (budget - budget // 2), free // 3, min(_LEAST_SEED, free))
    least_seed = min(max(room // 2, _LEAST_SEED), free)

    requests, task = _open_request(turns, shapes, int(free * _REQUEST_SHARE), max(room // 2, 20))
    task_tokens = tokens.count(task) + FRAME_TOKENS if task else 0

    request_sizes = {at: lists.shape_of(message).tokens for at, message in requests.items()}

    def kept_from(cut: int) -> int:
        return (
            size_of(shapes[cut:]) + sum(size for at, size in request_sizes.items() if at < cut) + task_tokens
        )

    cut = _choose_cut(shapes, kept_from, room - least_seed, free - least_seed, summarized)
    kept = kept_from(cut)
    if free - kept < _LEAST_SEED // 2 or cut == 0:
        raise BudgetError(
            "The system prompt, the provider's own items and any calls that await results leave no room "
            f"for a seed in {budget:,} tokens. Raise the budget."
        )
    return CompactionPlan(
        cut=cut,
        carried=find_carried(turns[:cut], shapes[:cut]),
        request=[message for at, message in requests.items() if at < cut],
        task=task,
        seed_budget=min(max(room - kept, least_seed), free - kept) + task_tokens,
        largest_seed=free - kept + task_tokens,
    )


def _size_of_carried(carried: CarriedItems) -> int:
    return size_of([lists.shape_of(message) for message in (*carried.before_seed, *carried.after_seed)])


def _choose_cut(
    shapes: list[MessageShape],
    kept_from: Callable[[int], int],
    usual: int,
    largest: int,
    summarized: Sequence[int],
) -> int:
    """``usual`` tokens are kept, or up to ``largest`` for a last exchange that the model has yet to see."""
    # A provider's compaction in the tail would hide the seed.
    floor = max(
        (
            at
            for at, one in enumerate(shapes)
            if one.is_compaction or any(seed.key == COMPACTION_KEY for seed in one.seeds)
        ),
        default=0,
    )
    cuts = [cut for cut in lists.find_cuts(shapes) if cut > floor]
    fitting: list[int] = []
    for cut in reversed(cuts):
        is_unseen = not fitting and shapes[-1].side != "assistant"
        if kept_from(cut) > (largest if is_unseen else usual):
            break
        fitting.append(cut)
    if ready := [cut for cut in fitting if cut in summarized]:
        return ready[0]
    # The seed is a user turn, so a reply follows it best. But the latest request stays a turn of its own.
    request = max((at for at, one in enumerate(shapes) if one.side == "user"), default=0)
    while len(fitting) > 1 and fitting[-1] < request and shapes[fitting[-1]].side == "user":
        fitting.pop()
    # Calls that await results stay, whatever their size.
    return min([lists.settled_length(shapes), *fitting])


def _open_request(
    turns: list[Any], shapes: list[MessageShape], whole_limit: int, cut_limit: int
) -> tuple[dict[int, Any], str | None]:
    """What the agent was asked and has yet to answer: messages by their place, and a seed's task."""
    requests: dict[int, Any] = {}
    task, left = None, whole_limit
    for at in reversed(_open_user_turns(shapes)):
        one = shapes[at]
        if not one.is_only_seeds:
            (message,) = without_seeds([turns[at]], lambda _: True)
            if (size := lists.shape_of(message).tokens) > left:
                if requests:
                    break
                message, size = user_message(tokens.ends(one.text, cut_limit), turns), cut_limit
            requests[at], left = message, left - size
        if task is None and (tasks := [seed.task for seed in one.seeds if seed.task]):
            task = tasks[-1] if tokens.fits(tasks[-1], left) else tokens.ends(tasks[-1], cut_limit)
            left -= tokens.count(task)
    return dict(sorted(requests.items())), task


def _open_user_turns(shapes: list[MessageShape]) -> list[int]:
    """The places of the user's messages since the agent last finished a reply."""
    places: list[int] = []
    turns, following = 0, "user"
    for at in reversed(range(len(shapes))):
        one = shapes[at]
        if one.may_end_turn and following == "user" and (places or one.side == "assistant"):
            break
        if one.side == "user":
            is_spoken = not one.is_only_seeds
            turns += is_spoken and (following != "user" or not places)
            if turns <= _OPEN_TURNS or not is_spoken:
                places.append(at)
        if not one.is_only_seeds and one.side != "system":
            following = one.side
    return places[::-1]
