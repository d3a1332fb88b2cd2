"""An input filter for the OpenAI Agents SDK's own handoffs."""

from collections.abc import Awaitable, Callable
from typing import Any, Unpack

from handoff.api.compacting import KEY
from handoff.api.exporting import ExportOptions, aexport
from handoff.errors import MissingExtraError
from handoff.formats.content import prompt_text
from handoff.formats.data import obj, plain, role_of
from handoff.formats.position import user_turn
from handoff.seed.compose import check_request
from handoff.settings import DEFAULT_BUDGET

try:
    from agents import HandoffInputData
except ImportError as error:
    raise MissingExtraError("The input filter", "openai-agents") from error

__all__ = ["input_filter"]


def input_filter(
    budget: int = DEFAULT_BUDGET, task: str | None = None, **options: Unpack[ExportOptions]
) -> Callable[[HandoffInputData], Awaitable[HandoffInputData]]:
    """Give the next agent a seed and the user's latest request in place of the whole history."""
    check_request(budget, task, KEY, ())

    async def seed_the_next_agent(data: HandoffInputData) -> HandoffInputData:
        items = _history(data)
        request = [item for item in items if _is_request(item)][-1:]
        # If nothing was done about the request yet, the seed need not repeat it.
        earlier = items[:-1] if items[-1:] == request else items
        seeds = []
        if earlier or task or options.get("pins"):
            doc = await aexport(earlier or items, **(ExportOptions(format="openai-responses") | options))
            seeds = [{"role": "user", "content": doc.seed(budget, task, key=KEY).text}]
        # new_items stays as it is, so that a session keeps the full record.
        return data.clone(input_history=(*seeds, *request), pre_handoff_items=(), input_items=())

    return seed_the_next_agent


def _is_request(item: Any) -> bool:
    message = obj(plain(item))
    return role_of(message) == "user" and user_turn(prompt_text(message.get("content"))) == "user"


def _history(data: HandoffInputData) -> list[Any]:
    """The run so far. A transfer with no arguments says nothing about the work, and is left out."""
    given = data.input_history
    items: list[Any] = [{"role": "user", "content": given}] if isinstance(given, str) else list(given)
    run = [item for item in (*data.pre_handoff_items, *data.new_items) if item.type != "tool_approval_item"]
    transfers = [item.raw_item for item in run if item.type == "handoff_call_item"]
    bare = {call.call_id for call in transfers if call.arguments.strip() in ("", "{}")}
    made = [item.to_input_item() for item in run if item.type != "reasoning_item"]
    return [*items, *(item for item in made if item.get("call_id") not in bare)]
