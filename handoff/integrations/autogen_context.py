"""Keeping a seed in an AutoGen model context, and following what is added to one."""

from collections.abc import Awaitable, Callable
from typing import Any

from autogen_core.memory import MemoryContent, MemoryQueryResult
from autogen_core.model_context import ChatCompletionContext, ChatCompletionContextState
from autogen_core.models import LLMMessage

from handoff.api.compaction.compactor import Compactor, MemorySeeds
from handoff.formats.data import Record, obj, string
from handoff.formats.position import user_turn
from handoff.frameworks.autogen import store_messages, stored_messages, with_seed
from handoff.wrapper import Wrapped, unwrap_all

_PROMPT_SHARE = 0.1  # A memory is not shown the agent's system message, so room is left for one.


def as_query_result(texts: list[str]) -> MemoryQueryResult:
    return MemoryQueryResult(results=[MemoryContent(content=text, mime_type="text/plain") for text in texts])


def seed_keys(message: Any) -> list[str]:
    """The keys in a message that holds nothing but seeds."""
    text = string(obj(message), "content") if obj(message).get("type") == "UserMessage" else ""
    return [seed.key for seed in unwrap_all(text)[0]] if user_turn(text) == "seed" else []


async def bring_forward(context: ChatCompletionContext, seed: Wrapped) -> None:
    """Put ``seed`` before the current request, where a buffered context shows it, and drop the older one."""
    await store_messages(context, await with_seed(context, seed))


async def compact_context(context: ChatCompletionContext, compactor: Compactor, memory: MemorySeeds) -> None:
    messages = ChatCompletionContextState(messages=await stored_messages(context)).messages
    kept = await compactor.compact(messages, int(compactor.budget * _PROMPT_SHARE), memory)
    if kept is not messages:
        await store_messages(context, kept)


async def find_unanswered(context: ChatCompletionContext) -> list[Record]:
    """What a context was given after its initial messages and its agent's last reply."""
    messages = await stored_messages(context)
    initial = [message.model_dump() for message in getattr(context, "_initial_messages", None) or ()]
    messages = [message for message in messages if not seed_keys(message)]
    initial = [message for message in initial if not seed_keys(message)]
    if messages[: len(initial)] == initial:
        messages = messages[len(initial) :]
    # An agent that hands over passes on its tool calls as assistant messages, and then speaks as a user.
    others = set()
    for at in reversed(range(len(messages))):
        kind, source = messages[at]["type"], messages[at].get("source")
        if kind == "UserMessage":
            others.add(source)
        elif kind == "AssistantMessage" and source not in others:
            later = messages[at + 1 :]
            return later[1:] if later and later[0]["type"] == "FunctionExecutionResultMessage" else later
    return messages


def follow_context(
    context: ChatCompletionContext,
    listener: Callable[[Record], Awaitable[None]],
    on_clear: Callable[[], None],
) -> None:
    """Tell ``listener`` of each message that is added to this one context from now on.

    A memory is called only before the model, and the agent's context is the one place that sees the reply.
    ``load_state`` does not pass through here, so a restored history is not heard twice.
    """
    add, clear = context.add_message, context.clear

    async def add_message(message: LLMMessage) -> None:
        await add(message)
        await listener(message.model_dump())

    async def clear_context() -> None:
        await clear()
        on_clear()

    context.add_message, context.clear = add_message, clear_context  # type: ignore[method-assign]
