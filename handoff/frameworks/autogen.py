"""AutoGen 0.4 and later: an agent, a team, a model context, a run's result or a list of messages."""

from collections.abc import Iterator
from typing import Any

from handoff import formats
from handoff.errors import InputError
from handoff.frameworks.base import Framework, SeedText, holds_object_from, is_from, parse_seed
from handoff.frameworks.window import without_replaced
from handoff.messages import History
from handoff.wrapper import Wrapped, unwrap

_PACKAGES = ("autogen_agentchat", "autogen_core")


def detect(value: Any) -> bool:
    return is_from(value, *_PACKAGES) or holds_object_from(value, *_PACKAGES)


def _find_messages(value: Any) -> list[Any] | None:
    messages = value if isinstance(value, list | tuple) else getattr(value, "messages", None)
    return None if messages is None or hasattr(value, "save_state") else list(messages)


def _is_team(value: Any) -> bool:
    return hasattr(value, "_participants")


def _find_contexts(value: Any) -> Iterator[Any]:
    """The model contexts of an agent, or of a team's members.

    Loading a team's state is no way in: it is refused during a run, and a selector's history doubles.
    """
    if _is_team(value):
        for member in value._participants:
            yield from _find_contexts(member)
    elif hasattr(value, "_wrapped_agent"):
        yield from _find_contexts(value._wrapped_agent)
    elif hasattr(value, "model_context"):
        yield value.model_context
    elif hasattr(value, "get_messages"):
        yield value


async def stored_messages(context: Any) -> list[Any]:
    """Every message of a context. ``get_messages`` shows only a window of some."""
    return list((await context.save_state())["messages"])


async def read(source: Any) -> History:
    if (messages := _find_messages(source)) is not None:
        return formats.read(messages, format="autogen")
    if not _is_team(source) and (contexts := list(_find_contexts(source))):
        return formats.read(
            {"llm_context": {"messages": await stored_messages(contexts[0])}}, format="autogen"
        )
    if not hasattr(source, "save_state"):
        raise InputError(f"An AutoGen {type(source).__name__} has no history. Give an agent or a team.")
    return formats.read(await source.save_state(), format="autogen")


async def inject(target: Any, seed: str) -> Any:
    if (messages := _find_messages(target)) is not None:
        is_for_model = holds_object_from(messages, "autogen_core")
        placed = (
            _in_context(messages, seed) if is_for_model else formats.place(messages, seed, format="autogen")
        )
        return [_as_message_object(message) for message in placed]
    members = list(_walk_members(target))
    if any(hasattr(member, "_max_stalls") for member in members):
        raise InputError(
            "A MagenticOne team resets its members as it starts, which would erase the seed. Give each "
            "member memory=[HandoffMemory(doc)], or put str(doc.seed()) in the task."
        )
    contexts = [context for member in members if _asks_a_model(member) for context in _find_contexts(member)]
    if not contexts:
        raise InputError(
            f"This AutoGen {type(target).__name__} has no model context. Send str(doc.seed()) as its task."
        )
    # No member changes until all are known to show the seed.
    seeded = [await with_seed(context, parse_seed(seed)) for context in contexts]
    for context, content in zip(contexts, seeded, strict=True):
        await store_messages(context, content)
    return target


def _walk_members(value: Any) -> Iterator[Any]:
    """``value``, and every team and agent in it."""
    yield value
    for member in getattr(value, "_participants", ()):
        yield from _walk_members(member)


def _asks_a_model(member: Any) -> bool:
    """A code executor has a context even when it has no model."""
    return not _is_team(member) and getattr(member, "_model_client", True) is not None


async def store_messages(context: Any, messages: list[Any]) -> None:
    await context.load_state({**await context.save_state(), "messages": messages})


async def with_seed(context: Any, seed: Wrapped) -> list[Any]:
    """A context's messages, with ``seed`` where its window will show it in the next request."""
    stored, text = await stored_messages(context), SeedText.of(seed)
    others = without_replaced(stored, seed)
    last = others[-1] if others else {}
    is_calling = last.get("type") == "AssistantMessage" and not isinstance(last["content"], str)
    end = len(others) - is_calling
    # A request or a result comes before the model is asked, unless the request is already there.
    is_asked = last.get("type") == "UserMessage" and not unwrap(str(last["content"]))
    coming = [] if is_asked else [{"type": "UserMessage", "content": "Go on.", "source": "user"}]
    at_the_end = [*others[:end], *_in_context([], text), *others[end:]]
    try:
        for candidate in (_in_context(others, text), at_the_end):
            await store_messages(context, [*candidate, *coming])
            if await shows_seed(context, seed):
                return candidate
    finally:
        await store_messages(context, stored)
    raise InputError(
        f"This {type(context).__name__} is too small to show the seed beside a request. "
        "Give a smaller budget, or the agent a larger context."
    )


async def shows_seed(context: Any, seed: Wrapped) -> bool:
    shown = [message.content for message in await context.get_messages()]
    return any(isinstance(text, str) and seed.text in text for text in shown)


def _in_context(messages: list[Any], seed: str) -> list[Any]:
    state = formats.place({"llm_context": {"messages": messages}}, seed, format="autogen")
    return list(state["llm_context"]["messages"])


def _as_message_object(message: Any) -> Any:
    """The object for a message that placing a seed made or changed."""
    if not isinstance(message, dict):
        return message
    from autogen_agentchat import messages
    from autogen_core import models

    kind = getattr(models, message["type"], None) or getattr(messages, message["type"])
    return kind.model_validate(message)


FRAMEWORK = Framework("autogen", detect, read, inject)
