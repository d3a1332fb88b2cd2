"""Keeping a plain loop's messages within a budget."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar, Unpack

from handoff.api.exporting import ExportOptions
from handoff.errors import InputError
from handoff.loop import run_sync

if TYPE_CHECKING:
    from handoff.api.agent import Agent

T = TypeVar("T")


async def acompact(
    messages: list[T],
    budget: int,
    *,
    memory: "Agent | None" = None,
    participants: Iterable[str] | None = None,
    **options: Unpack[ExportOptions],
) -> list[T]:
    """``messages`` itself if it is within ``budget`` tokens, or else a new list of about half that size.

    The new list is the system prompt, a seed, the open request and the last messages as they were.
    With ``memory``, the list starts from that stored agent's seed, and every turn in it is stored.
    """
    from handoff.api.compaction.keeper import ContextKeeper

    if not isinstance(messages, list | tuple):
        raise InputError(f"compact takes a list of messages, not a {type(messages).__name__}.")
    return await ContextKeeper(budget, memory, participants, options).prepare(messages)


def compact(
    messages: list[T],
    budget: int,
    *,
    memory: "Agent | None" = None,
    participants: Iterable[str] | None = None,
    **options: Unpack[ExportOptions],
) -> list[T]:
    """``acompact`` for sync code. It also works inside a running event loop."""
    return run_sync(acompact(messages, budget, memory=memory, participants=participants, **options))
