"""A history processor for pydantic-ai's ``ProcessHistory``."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Unpack

from handoff.api.compacting import KEY, acompact
from handoff.api.exporting import ExportOptions
from handoff.errors import MissingExtraError
from handoff.seed.compose import check_request

try:
    from pydantic_ai.messages import ModelMessage, ModelRequest
except ImportError as error:
    raise MissingExtraError("The pydantic-ai history processor", "pydantic-ai") from error

__all__ = ["history_processor"]


def history_processor(
    budget: int, **options: Unpack[ExportOptions]
) -> Callable[[list[ModelMessage]], Awaitable[list[ModelMessage]]]:
    """Compact a run's history to half of ``budget`` tokens whenever it passes ``budget``."""
    check_request(budget, None, KEY, ())

    async def process(messages: list[ModelMessage]) -> list[ModelMessage]:
        compacted = await acompact(messages, budget, **options)
        request, last = messages[-1], compacted[-1]
        if last is not request and isinstance(request, ModelRequest):
            # The request was too large to keep, and the seed stands in for it in this run.
            compacted[-1] = replace(request, parts=last.parts)  # type: ignore[arg-type]
        return compacted

    return process
