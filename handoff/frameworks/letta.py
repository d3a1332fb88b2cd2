"""A Letta agent, as ``(client, agent_id)`` or ``(client, agent_id, conversation_id)``."""

import hashlib
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from handoff import formats
from handoff.errors import HandoffError, InputError
from handoff.formats.position import replace_seed
from handoff.frameworks.base import Framework, holds_object_from, is_from, parse_seed
from handoff.loop import on_callers_loop
from handoff.messages import History
from handoff.models.threads import in_thread

_PAGE = 100
_DESCRIPTION = "A record of another agent's earlier work."


def detect(value: Any) -> bool:
    # A list of the client's messages is plain data, which the file format reads.
    return is_from(value, "letta_client") or (
        holds_object_from(value, "letta_client") and hasattr(value[0], "agents")
    )


def _unpack_target(value: Any) -> tuple[Any, str]:
    if isinstance(value, list | tuple) and len(value) in (2, 3):
        agent_id = getattr(value[1], "id", value[1])
        if isinstance(agent_id, str) and agent_id:
            return value[0], agent_id
    raise InputError("Give a Letta agent as (client, agent_id).")


@contextmanager
def _typed_errors(agent_id: str) -> Iterator[None]:
    import letta_client

    try:
        yield
    except letta_client.NotFoundError as error:
        raise InputError(f"The Letta server has no agent {agent_id!r}. Check the id.") from error
    except letta_client.APIError as error:
        raise HandoffError(f"Letta failed: {error.message[:300]} Check the server and the key.") from error


async def _call_client(method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """One request, by either client. The async one only makes an awaitable in the thread."""
    result = await in_thread(lambda: method(*arguments, **keywords))
    return await on_callers_loop(result) if inspect.isawaitable(result) else result


async def _list_all(method: Callable[..., Any], agent_id: str, **filters: str) -> list[Any]:
    """Every page, oldest first. A short page is not the last: the server filters after it counts."""
    found: list[Any] = []
    cursor: dict[str, str] = {}
    while True:
        page = (await _call_client(method, agent_id, order="asc", limit=_PAGE, **filters, **cursor)).items
        if not page or page[-1].id == cursor.get("after"):
            return found
        found += page
        cursor = {"after": page[-1].id}


async def read(source: Any) -> History:
    client, agent_id = _unpack_target(source)
    with _typed_errors(agent_id):
        agent = await _call_client(client.agents.retrieve, agent_id)
        blocks = await _list_all(client.agents.blocks.list, agent_id)
        messages = await _one_conversation(client, agent_id, source[2] if len(source) == 3 else None)
    return formats.read({"system": agent.system, "memory_blocks": blocks, "messages": messages})


async def _one_conversation(client: Any, agent_id: str, chosen: str | None) -> list[Any]:
    """With no filter, the server would interleave the messages of all the agent's conversations."""
    list_messages = client.agents.messages.list
    messages = await _list_all(list_messages, agent_id, conversation_id=chosen or "default")
    if any(message.message_type != "system_message" for message in messages):
        return messages
    others = [one.id for one in await _call_client(client.conversations.list, agent_id=agent_id, limit=_PAGE)]
    if chosen is None and len(others) == 1:
        return await _list_all(list_messages, agent_id, conversation_id=others[0])
    if chosen in ("default", *others) or (chosen is None and not others):
        return messages
    raise InputError(
        "Name one of this agent's conversations, as in (client, agent_id, conversation_id). "
        f"It has: {', '.join(['default', *others[:10]])}."
    )


def _make_label(key: str) -> str:
    """A label is part of a URL and a tag in the agent's prompt, so an odd key is hashed."""
    is_plain = re.fullmatch(r"[A-Za-z0-9_-]{1,40}", key)
    return f"handoff_{key if is_plain else hashlib.sha256(key.encode()).hexdigest()[:12]}"


async def inject(target: Any, text: str) -> Any:
    client, agent_id = _unpack_target(target)
    seed = parse_seed(text)
    with _typed_errors(agent_id):
        blocks = await _list_all(client.agents.blocks.list, agent_id)
        for block in blocks:
            if (value := replace_seed(block.value, seed)) is not None:
                if value != block.value:
                    limit = max(block.limit or 0, len(value))
                    update = client.agents.blocks.update
                    await _call_client(update, block.label, agent_id=agent_id, value=value, limit=limit)
                return target
        # A seed of another history may have the same key.
        is_taken = any(block.label == _make_label(seed.key) for block in blocks)
        await _add_block(client, agent_id, _make_label(text if is_taken else seed.key), text)
    return target


async def _add_block(client: Any, agent_id: str, label: str, value: str) -> None:
    block = await _call_client(
        client.blocks.create,
        label=label,
        value=value,
        limit=len(value),
        description=_DESCRIPTION,
        read_only=True,  # To the agent, whose edits would break the wrapper and the pins.
    )
    try:
        await _call_client(client.agents.blocks.attach, block.id, agent_id=agent_id)
    except Exception:
        with suppress(Exception):  # Leave no stray copy of the history on the server.
            await _call_client(client.blocks.delete, block.id)
        raise


FRAMEWORK = Framework("letta", detect, read, inject)
