"""pydantic-ai: a run or its messages. An Agent holds no history, so injecting gives a message_history."""

from dataclasses import replace
from typing import Any

from handoff import formats
from handoff.errors import InputError
from handoff.formats.content import prompt_text
from handoff.formats.data import copy_containers, plain
from handoff.formats.placing import replace_in
from handoff.formats.position import Turn, choose_position, user_turn
from handoff.frameworks.base import Framework, holds_object_from, is_from, parse_seed
from handoff.frameworks.window import place_in_view
from handoff.messages import History
from handoff.wrapper import Wrapped

_PROMPTS = ("user-prompt", "system-prompt")


def detect(value: Any) -> bool:
    return is_from(value, "pydantic_ai") or holds_object_from(value, "pydantic_ai")


def _find_messages(value: Any) -> list[Any]:
    messages = value.all_messages() if hasattr(value, "all_messages") else value
    if isinstance(messages, list | tuple) and all(hasattr(message, "parts") for message in messages):
        return list(messages)
    raise InputError(
        f"This pydantic-ai {type(value).__name__} holds no history. Give a run's result or all_messages()."
    )


async def read(source: Any) -> History:
    return formats.read(_find_messages(source), format="pydantic-ai")


async def _make_system_request(agent: Any) -> list[Any]:
    """An agent's system prompt, which it adds by itself only to an empty history."""
    from pydantic_ai.messages import ModelRequest

    try:
        parts = await agent.system_prompt_parts()
    except Exception as error:
        raise InputError(
            f"The agent's system prompt could not be made without a run ({error!r}). "
            "Inject into [ModelRequest(await agent.system_prompt_parts(deps=...))]."
        ) from error
    return [ModelRequest(parts)] if parts else []


def _classify_turn(message: Any) -> Turn:
    kinds = {part.part_kind for part in message.parts}
    if kinds & {"tool-call", "tool-return", "retry-prompt"}:
        return "tool"
    if message.kind == "response":
        return "assistant"
    prompts = [plain(part.content) for part in message.parts if part.part_kind == "user-prompt"]
    return user_turn("\n\n".join(map(prompt_text, prompts))) if prompts else "system"


def _replace_seed_in(message: Any, seed: Wrapped) -> Any:
    for index, part in enumerate(message.parts):
        if part.part_kind in _PROMPTS:
            change = {"content": copy_containers(part.content)}
            if replace_in(change, "content", seed):
                parts = [*message.parts[:index], replace(part, **change), *message.parts[index + 1 :]]
                return replace(message, parts=parts)
    return None


def system_apart(messages: list[Any]) -> list[Any]:
    """The same history, with the system prompt in a request of its own."""
    parts = messages[0].parts if messages else []
    system = [part for part in parts if part.part_kind == "system-prompt"]
    if len(system) in (0, len(parts)):
        return messages
    others = [part for part in parts if part.part_kind != "system-prompt"]
    return [replace(messages[0], parts=system), replace(messages[0], parts=others), *messages[1:]]


async def inject(target: Any, text: str) -> Any:
    seed = parse_seed(text)
    messages = (
        await _make_system_request(target)
        if hasattr(target, "system_prompt_parts")
        else _find_messages(target)
    )
    return place_in_view(messages, seed, lambda shown: _place_seed(shown, seed))


def _place_seed(messages: list[Any], seed: Wrapped) -> list[Any]:
    from pydantic_ai.messages import ModelRequest, UserPromptPart

    for index, message in enumerate(messages):
        if changed := _replace_seed_in(message, seed):
            return [*messages[:index], changed, *messages[index + 1 :]]
    if choose_position([_classify_turn(message) for message in messages]) == 0:
        messages = system_apart(messages)
    index = choose_position([_classify_turn(message) for message in messages])
    return [*messages[:index], ModelRequest([UserPromptPart(seed.text)]), *messages[index:]]


FRAMEWORK = Framework("pydantic-ai", detect, read, inject)
