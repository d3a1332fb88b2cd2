"""AutoGen 0.4 and later: an agent, a team, a model context, a run's result or a list of messages."""

from collections.abc import Iterator
from typing import Any

from handoff import formats
from handoff.errors import InputError
from handoff.frameworks.base import Framework, holds, is_from
from handoff.messages import History

_PACKAGES = ("autogen_agentchat", "autogen_core")


def detect(value: Any) -> bool:
    return is_from(value, *_PACKAGES) or holds(value, *_PACKAGES)


def _messages(value: Any) -> list[Any] | None:
    messages = value if isinstance(value, list | tuple) else getattr(value, "messages", None)
    return None if messages is None or hasattr(value, "save_state") else list(messages)


def _is_team(value: Any) -> bool:
    return hasattr(value, "_participants")


def _contexts(value: Any) -> Iterator[Any]:
    """The model contexts of an agent, or of a team's members.

    Loading a team's state is no way in: it is refused during a run, and a selector's history doubles.
    """
    if _is_team(value):
        for member in value._participants:
            yield from _contexts(member)
    elif hasattr(value, "model_context"):
        yield value.model_context
    elif hasattr(value, "get_messages"):
        yield value


async def _stored(context: Any) -> list[Any]:
    """Every message of a context. ``get_messages`` shows only a window of some."""
    return list((await context.save_state())["messages"])


async def read(source: Any) -> History:
    if (messages := _messages(source)) is not None:
        return formats.read(messages, format="autogen")
    if not _is_team(source) and (contexts := list(_contexts(source))):
        return formats.read({"llm_context": {"messages": await _stored(contexts[0])}}, format="autogen")
    if not hasattr(source, "save_state"):
        raise InputError(f"An AutoGen {type(source).__name__} has no history. Give an agent or a team.")
    return formats.read(await source.save_state(), format="autogen")


async def inject(target: Any, seed: str) -> Any:
    if (messages := _messages(target)) is not None:
        is_for_model = holds(messages, "autogen_core")
        placed = (
            _in_context(messages, seed) if is_for_model else formats.place(messages, seed, format="autogen")
        )
        return [_typed(message) for message in placed]
    contexts = list(_contexts(target))
    if not contexts:
        raise InputError(
            f"This AutoGen {type(target).__name__} has no model context. Send str(doc.seed()) as its task."
        )
    for context in contexts:
        await store_with_seed(context, await _stored(context), seed)
    return target


async def store_with_seed(context: Any, messages: list[Any], seed: str) -> None:
    """Make ``messages`` and ``seed`` the content of a model context."""
    await context.load_state({**await context.save_state(), "messages": _in_context(messages, seed)})


def _in_context(messages: list[Any], seed: str) -> list[Any]:
    state = formats.place({"llm_context": {"messages": messages}}, seed, format="autogen")
    return list(state["llm_context"]["messages"])


def _typed(message: Any) -> Any:
    """The object for a message that placing a seed made or changed."""
    if not isinstance(message, dict):
        return message
    from autogen_agentchat import messages
    from autogen_core import models

    kind = getattr(models, message["type"], None) or getattr(messages, message["type"])
    return kind.model_validate(message)


FRAMEWORK = Framework("autogen", detect, read, inject)
