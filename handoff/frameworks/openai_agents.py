"""The OpenAI Agents SDK: a Session, a run's result or a run's items."""

import asyncio
from typing import Any

from handoff import formats
from handoff.errors import InputError
from handoff.frameworks.base import Framework
from handoff.messages import History

_FORMAT = "openai-responses"
_EVERYTHING = 2**31 - 1


def _is_session(value: Any) -> bool:
    """Session is a protocol, so a user's own need not inherit from anything."""
    return all(hasattr(type(value), name) for name in ("get_items", "add_items", "pop_item"))


def _is_run_items(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(hasattr(item, "to_input_item") for item in value)


def detect(value: Any) -> bool:
    # By shape, because many projects have a package of their own named "agents".
    is_agent = hasattr(value, "handoffs") and hasattr(value, "as_tool")
    return _is_session(value) or hasattr(value, "to_input_list") or _is_run_items(value) or is_agent


async def _items(value: Any) -> list[Any]:
    if _is_session(value):
        shows_a_window = getattr(getattr(value, "session_settings", None), "limit", None) is not None
        return list(await (value.get_items(limit=_EVERYTHING) if shows_a_window else value.get_items()))
    if _is_run_items(value):
        return [item.to_input_item() if hasattr(item, "to_input_item") else item for item in value]
    if hasattr(value, "to_input_list"):
        return list(value.to_input_list())
    raise InputError(
        "An Agent of the OpenAI Agents SDK holds no history. Give its Session or a run's result."
    )


async def read(source: Any) -> History:
    return formats.read(await _items(source), format=_FORMAT)


async def inject(target: Any, seed: str) -> Any:
    before = await _items(target)
    after = formats.place(before, seed, format=_FORMAT)
    if not _is_session(target):
        return after
    pairs = enumerate(zip(before, after, strict=False))
    same = next((index for index, (old, new) in pairs if old != new), len(before))
    if after[same:]:
        await asyncio.shield(_swap_ending(target, len(before) - same, after[same:]))
    return target


async def _swap_ending(session: Any, count: int, ending: list[Any]) -> None:
    """A session changes only at its end. If that fails, what was taken off goes back."""
    taken = []
    try:
        for _ in range(count):
            taken.append(await session.pop_item())
        await session.add_items(ending)
    except Exception:
        if taken:
            await session.add_items(taken[::-1])
        raise


FRAMEWORK = Framework("openai-agents", detect, read, inject)
