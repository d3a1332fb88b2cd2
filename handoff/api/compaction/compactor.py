"""Keeping a message list within a budget."""

from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from handoff import lines, tokens
from handoff.api.compaction.labels import StoreNumbers
from handoff.api.compaction.open_request import point_to_requests
from handoff.api.compaction.plan import CompactionPlan, plan_compaction
from handoff.api.compaction.summarizer import Summarizer, with_late_summary
from handoff.api.exporting import ExportOptions
from handoff.api.handoff import Handoff
from handoff.document import Document
from handoff.errors import BudgetError
from handoff.formats.content import joined
from handoff.frameworks import lists, pydantic_ai
from handoff.frameworks.lists import MessageShape, size_of
from handoff.frameworks.seed_messages import prepend_seeds, without_seeds
from handoff.seed.amend import checked_texts
from handoff.seed.compose import check_request
from handoff.wrapper import COMPACTION_KEY, Wrapped

_EARLY_SHARE = 0.88  # What is added after this share of the budget still fits in the tail.
_NOTES_STEPS = 8  # Notes are written ahead each time that the list grows by this part of the budget.
_LONGEST_BRIEF = 4000  # A longer one is slow to write. Exact lines fill the rest of a larger seed.
_KEY_TOKENS = 8  # For the offset that a memory seed's key gets once the cut is known.


class MemorySeeds(Protocol):
    """A stored agent's part in a compaction."""

    def owns(self, seed: Wrapped) -> bool: ...

    def standing_seed(self, budget: int, /) -> Awaitable[Wrapped]:
        """The blocks, pins and rules as they are now."""

    def store_numbers(self, turns: int, /) -> Awaitable[StoreNumbers]:
        """The store's message numbers for the last ``turns`` messages of this conversation."""

    async def final_text(self, standing: Wrapped, kept: list[Any]) -> str:
        """The standing seed, with the count of the messages before ``kept`` in its key."""


@dataclass(frozen=True)
class _SplitList:
    system: list[Any]
    turns: list[Any]
    shapes: list[MessageShape]  # Of the turns.


class Compactor:
    def __init__(self, budget: int, options: ExportOptions, has_participants: bool = False) -> None:
        self.pins = checked_texts(options.get("pins"), "a pin")
        check_request(budget, None, COMPACTION_KEY, self.pins)
        self.budget = budget
        self._templates = options.get("templates")
        self._summarizer = Summarizer(min(budget // 4, _LONGEST_BRIEF), options, has_participants)

    async def compact(self, messages: list[Any], reserved: int, memory: MemorySeeds | None) -> list[Any]:
        """``messages`` itself while nothing need change. ``reserved`` tokens are sent beside it."""
        shapes = [lists.shape_of(message) for message in messages]
        if (better := with_late_summary(messages, shapes)) is not messages:
            messages, shapes = better, [lists.shape_of(message) for message in better]
        size = reserved + size_of(shapes)
        if size <= self.budget:
            self._work_ahead(messages, shapes, size, memory)
            return messages
        if any(one.is_compaction for one in shapes[lists.settled_length(shapes) :]):
            # The provider's compaction would hide a seed, and nothing is sent before its calls' results.
            return messages
        return await self._summarize(_split_list(messages, shapes, memory), reserved, memory)

    def _work_ahead(
        self, messages: list[Any], shapes: list[MessageShape], size: int, memory: MemorySeeds | None
    ) -> None:
        last_exchange = size_of(shapes[max(lists.find_cuts(shapes), default=0) :])
        if size < self.budget // 2 or lists.settled_length(shapes) < len(shapes):
            return
        split = _split_list(messages, shapes, memory)
        keys = self._summarizer.keys(split.shapes)
        if not split.turns or any(self._summarizer.find(key) for key in keys):
            return
        if size > min(self.budget * _EARLY_SHARE, self.budget - last_exchange):
            self._summarizer.start_export(split.turns, keys)
        else:
            self._summarizer.start_notes(split.turns, keys, size * _NOTES_STEPS // self.budget)

    async def _summarize(self, split: _SplitList, reserved: int, memory: MemorySeeds | None) -> list[Any]:
        free = self.budget - reserved - size_of([lists.shape_of(message) for message in split.system])
        standing = await memory.standing_seed(max(free, 1) // 3) if memory else None
        free -= tokens.count(standing.text) + _KEY_TOKENS if standing else 0
        keys = self._summarizer.keys(split.shapes)
        begun = [cut for cut, key in enumerate(keys) if self._summarizer.find(key)]
        plan = plan_compaction(split.turns, split.shapes, self.budget, free, begun)
        numbers = await memory.store_numbers(len(split.turns)) if memory else None
        earlier = [seed for one in split.shapes for seed in one.seeds if memory and memory.owns(seed)]

        requests = [lists.shape_of(message).text for message in plan.request]
        requests += [plan.task] if plan.task else []

        def write(doc: Handoff) -> str:
            document = point_to_requests(doc._document, requests)
            if standing:
                document = self._without_what_memory_shows(document, standing, earlier)
            shown = Handoff(document, self._templates)
            if numbers:
                shown._record.labels = numbers.labels_for(doc._record.messages)
            return _cut_seed(shown, plan)

        seed = await self._summarizer.write_seed(split.turns[: plan.cut], split.shapes[: plan.cut], write)
        before = plan.carried.before_seed
        after = [*plan.request, *plan.carried.after_seed, *split.turns[plan.cut :]]
        if memory and standing:
            after = without_seeds(after, memory.owns)
            seed = joined([await memory.final_text(standing, [*before, *after]), seed])
        return [*split.system, *before, *prepend_seeds(seed, after, like=split.turns)]

    def _without_what_memory_shows(
        self, document: Document, standing: Wrapped, earlier: list[Wrapped]
    ) -> Document:
        """The memory seed has these as they are now, so the summary must not repeat older ones.

        A pin or a block that only an ``earlier`` memory seed has was since removed from the store.
        """
        shown = {line for seed in (standing, *earlier) for line in seed.body.splitlines()}
        stored_pins = {
            *standing.pins,
            *(pin for seed in earlier for pin in seed.pins if pin not in self.pins),
        }
        rest = {
            "pins": tuple(pin for pin in document.pins if pin not in stored_pins),
            "rules": tuple(rule for rule in document.rules if rule.text not in standing.body),
            "blocks": tuple(
                block for block in document.blocks if lines.block_section(block.key, "").strip() not in shown
            ),
        }
        return document.model_copy(update=rest)


def split_off_system(
    messages: list[Any], shapes: list[MessageShape]
) -> tuple[list[Any], list[Any], list[MessageShape]]:
    """The leading system messages, the turns, and the turns' shapes."""
    if pydantic_ai.detect(messages) and (apart := pydantic_ai.system_apart(messages)) is not messages:
        messages, shapes = apart, [*map(lists.shape_of, apart[:2]), *shapes[1:]]
    first = next((at for at, one in enumerate(shapes) if one.side != "system"), len(shapes))
    return list(messages[:first]), list(messages[first:]), shapes[first:]


def _split_list(messages: list[Any], shapes: list[MessageShape], memory: MemorySeeds | None) -> _SplitList:
    system, turns, shapes = split_off_system(messages, shapes)
    # The seed that a run began with is summarized like any other. Later ones only repeat the store.
    if memory and any(seed.key == COMPACTION_KEY for one in shapes for seed in one.seeds):
        turns = without_seeds(turns, memory.owns)
        shapes = [lists.shape_of(message) for message in turns]
    return _SplitList(system, turns, shapes)


def _cut_seed(doc: Handoff, plan: CompactionPlan) -> str:
    with suppress(BudgetError):
        return doc.seed(plan.seed_budget, plan.task, key=COMPACTION_KEY).text
    return doc.seed(plan.largest_seed, plan.task, key=COMPACTION_KEY).text
