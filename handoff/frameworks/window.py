"""Keeping a seed in the part of a history that the model is shown."""

from collections.abc import Callable, Sequence
from typing import Any

from handoff import formats, wrapper
from handoff.formats.data import copy_containers, message_list
from handoff.formats.placing import compaction_awaits_results, is_compaction
from handoff.frameworks import lists
from handoff.frameworks.base import SeedText
from handoff.frameworks.seed_messages import without_seeds
from handoff.wrapper import Wrapped


def without_replaced(messages: list[Any], seed: Wrapped) -> list[Any]:
    return without_seeds(messages, lambda old: wrapper.replaces(seed, old))


def place_after_compaction(shapes: Sequence[lists.MessageShape]) -> int | None:
    """The first place for a message that a provider's compaction does not hide. None if there is none yet."""
    start = max((at + 1 for at, one in enumerate(shapes) if one.is_compaction), default=0)
    end = [len(shapes)] if lists.settled_length(shapes) == len(shapes) else []
    return next((cut for cut in (*lists.find_cuts(shapes), *end) if cut >= start), None)


def place_in_view(messages: list[Any], seed: Wrapped, place: Callable[[list[Any]], list[Any]]) -> list[Any]:
    """What ``place`` makes of ``messages``, with the seed after any compaction by the provider."""
    start = max((at + 1 for at, message in enumerate(messages) if is_compaction(message)), default=0)
    if not start:
        return place(messages)
    hidden = without_replaced(messages[:start], seed)
    messages, start = [*hidden, *messages[start:]], len(hidden)
    placed = place(messages)
    if placed[:start] == hidden:
        return placed
    # The exchange in progress began before the compaction, so the seed goes inside it.
    cut = place_after_compaction([lists.shape_of(message) for message in messages])
    if cut is None:
        raise compaction_awaits_results()
    return [*messages[:cut], *place([]), *messages[cut:]]


def place_in_data(target: Any, seed: Wrapped, format: str | None = None) -> Any:
    """A copy of a message list or a request body, with the seed in view."""
    text = SeedText.of(seed)
    copy = copy_containers(target)
    messages = message_list(copy)
    if not messages or not any(map(is_compaction, messages)):
        return formats.place(target, text, format=format)
    messages[:] = place_in_view(list(messages), seed, lambda shown: formats.place(shown, text, format=format))
    return copy
