"""The OpenAI Agents SDK: a Session, a run's result or a run's items."""

import asyncio
import warnings
from contextlib import suppress
from typing import Any

from handoff import formats
from handoff.errors import HandoffWarning, InputError
from handoff.frameworks import lists, session_edits
from handoff.frameworks.base import Framework, parse_seed
from handoff.frameworks.window import place_in_data
from handoff.loop import on_callers_loop
from handoff.messages import History

_FORMAT = "openai-responses"


def _is_session(value: Any) -> bool:
    """Session is a protocol, so a user's own need not inherit from anything."""
    return all(hasattr(type(value), name) for name in ("get_items", "add_items", "pop_item"))


def _is_run_items(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(hasattr(item, "to_input_item") for item in value)


def detect(value: Any) -> bool:
    # By shape, because many projects have a package of their own named "agents".
    is_agent = hasattr(value, "handoffs") and hasattr(value, "as_tool")
    return _is_session(value) or hasattr(value, "to_input_list") or _is_run_items(value) or is_agent


async def _read_items(value: Any) -> list[Any]:
    if _is_session(value):
        return await on_callers_loop(session_edits.read_all_items(value))
    if _is_run_items(value):
        return [item.to_input_item() if hasattr(item, "to_input_item") else item for item in value]
    if hasattr(value, "to_input_list"):
        return list(value.to_input_list())
    raise InputError(
        "An Agent of the OpenAI Agents SDK holds no history. Give its Session or a run's result."
    )


async def read(source: Any) -> History:
    return formats.read(await _read_items(source), format=_FORMAT)


async def inject(target: Any, seed: str) -> Any:
    if _is_session(target):
        await asyncio.shield(on_callers_loop(_add_to_session(target, seed)))
        return target
    return place_in_data(await _read_items(target), parse_seed(seed), _FORMAT)


async def _add_to_session(session: Any, seed: str) -> None:
    """Add the seed last, where any limit shows it, and only then remove the older one."""
    limits = (getattr(layer, "session_settings", None) for layer in session_edits.list_layers(session))
    if any(getattr(settings, "limit", None) == 0 for settings in limits):
        raise InputError("This session's limit is 0, so no run would see a seed. Give it as the run's input.")
    before = await session_edits.read_all_items(session)
    shapes = [lists.shape_of(item) for item in before]
    if lists.settled_length(shapes) < len(shapes):
        raise InputError(
            "This session ends in a tool call that awaits its result, and a resumed run does not read the "
            "session again. Inject when the run has ended."
        )
    item = {"role": "user", "content": str(seed)}
    has_it_last = bool(shapes) and shapes[-1].is_only_seeds and shapes[-1].seeds[-1].text == seed
    older = session_edits.find_older_seeds(before[:-1] if has_it_last else before, parse_seed(seed))
    remove_older = await session_edits.plan_removal(session, before, older) if older else None
    if older and not remove_older:
        if older[0].place < len(before) - 1 or older[0].rest:
            raise InputError(
                f"This {type(session).__name__} holds an older seed, which cannot be taken out without "
                "risk to the items after it. Give a new key=, so that both seeds stay."
            )
        await _replace_last_item(session, before[-1], item)
        return
    if not has_it_last:
        await session.add_items([item])
    try:
        if remove_older:
            await remove_older()
    except Exception:
        message = "The session has the new seed, but the older one could not be removed. Inject it again."
        warnings.warn(message, HandoffWarning, stacklevel=2)


async def _replace_last_item(session: Any, old: Any, new: Any) -> None:
    popped = await session.pop_item()
    try:
        await session.add_items(
            [new] if popped in (old, None) else [popped, new]
        )  # A run may have added one.
    except Exception:
        with suppress(Exception):
            await session.add_items([popped])
        raise


FRAMEWORK = Framework("openai-agents", detect, read, inject)
