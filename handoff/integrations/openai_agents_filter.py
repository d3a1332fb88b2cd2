"""An input filter for the OpenAI Agents SDK's own handoffs."""

from collections.abc import Awaitable, Callable
from typing import Any, Unpack

from agents import HandoffInputData
from agents.items import InputItem

from handoff.api.compaction.summarizer import Summarizer
from handoff.api.exporting import ExportOptions
from handoff.frameworks import lists
from handoff.frameworks.carried import find_carried
from handoff.frameworks.seed_keys import MEMORY_KEY, TRANSFER_KEY
from handoff.frameworks.seed_messages import without_seeds
from handoff.seed.amend import checked_texts
from handoff.seed.compose import check_request
from handoff.settings import DEFAULT_BUDGET


def input_filter(
    budget: int = DEFAULT_BUDGET, task: str | None = None, **options: Unpack[ExportOptions]
) -> Callable[[HandoffInputData], Awaitable[HandoffInputData]]:
    """Give the next agent a seed and the user's latest request in place of the whole history."""
    check_request(budget, task, TRANSFER_KEY, checked_texts(options.get("pins"), "a pin"))
    summarizer = Summarizer(budget, options)

    async def seed_the_next_agent(data: HandoffInputData) -> HandoffInputData:
        whole = since_last_transfer(_gather_history(data))
        items = without_seeds(whole, lambda seed: bool(MEMORY_KEY.fullmatch(seed.key)))
        request = _latest_request(items)
        # If nothing was done about the request yet, the seed need not repeat it.
        earlier = items[:-1] if items[-1:] == request else items
        seeds: list[Any] = []
        if earlier or task or options.get("pins"):
            told = earlier or items
            text = await summarizer.write_seed(
                told,
                [lists.shape_of(item) for item in told],
                lambda doc: doc.seed(budget, task, key=TRANSFER_KEY).text,
            )
            seeds = [{"role": "user", "content": text}]
        # Among the new items, the seed goes into the session and the result, and so lasts beyond this run.
        lasting = [InputItem(data.new_items[-1].agent, seed) for seed in seeds]
        return data.clone(
            input_history=tuple(_make_opening(whole, seeds)),
            pre_handoff_items=(),
            new_items=(*data.new_items, *lasting),
            input_items=(),
        )

    return seed_the_next_agent


def since_last_transfer(items: list[Any]) -> list[Any]:
    """What the last agent that was handed to was given, and all that came after."""
    shapes = [lists.shape_of(item) for item in items]
    for at in reversed(range(len(items))):
        if any(seed.key == TRANSFER_KEY for seed in shapes[at].seeds):
            # A seed that nothing was done before already opens the history.
            is_opening = all(one.is_only_seeds or one.is_compaction for one in shapes[:at])
            return items if is_opening else [*_make_opening(items[:at], [items[at]]), *items[at + 1 :]]
    return items


def _make_opening(history: list[Any], seeds: list[Any]) -> list[Any]:
    """What the next agent starts from. A provider's compaction and a memory's seed go on as they are."""
    shapes = [lists.shape_of(item) for item in history]
    memory = [seed.text for one in shapes for seed in one.seeds if MEMORY_KEY.fullmatch(seed.key)]
    return [
        *find_carried(history, shapes).before_seed,
        *({"role": "user", "content": text} for text in memory[-1:]),
        *seeds,
        *_latest_request(history),
    ]


def _latest_request(items: list[Any]) -> list[Any]:
    return [item for item in without_seeds(items, lambda _: True) if lists.shape_of(item).side == "user"][-1:]


def _gather_history(data: HandoffInputData) -> list[Any]:
    """The run so far. A transfer with no arguments says nothing about the work, and is left out."""
    given = data.input_history
    items: list[Any] = [{"role": "user", "content": given}] if isinstance(given, str) else list(given)
    run = [item for item in (*data.pre_handoff_items, *data.new_items) if item.type != "tool_approval_item"]
    transfers = [item.raw_item for item in run if item.type == "handoff_call_item"]
    bare = {call.call_id for call in transfers if call.arguments.strip() in ("", "{}")}
    made = [item.to_input_item() for item in run if item.type != "reasoning_item"]
    return [*items, *(item for item in made if item.get("call_id") not in bare)]
