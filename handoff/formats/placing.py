"""Putting a seed into a list of chat messages. These functions change the private copy they are given."""

from typing import Any

from handoff.errors import InputError
from handoff.formats.content import block_text, blocks_of, prompt_text
from handoff.formats.data import Record, message_list, obj, plain, records, role_of, string
from handoff.formats.names import ROLES
from handoff.formats.position import Turn, position, prefixed, replaced, user_turn
from handoff.wrapper import Wrapped


def place_in_chat(target: Any, seed: Wrapped, *, alternate: bool = False, as_block: bool = False) -> Any:
    """Add ``seed`` as a user turn. With ``alternate`` it joins a user message that it would stand next to."""
    messages = message_list(target)
    if messages is None:
        raise InputError("The target has no list of messages. Give a list, or a request body with one.")
    views = [obj(plain(message)) for message in messages]  # Some may be SDK objects.
    if any(replace_in(target, key, seed) for key in ("system", "instructions") if key in obj(target)):
        return target
    for index, view in enumerate(views):
        if ROLES.get(role_of(view)) in ("user", "system"):
            message = _editable(messages[index])
            if replace_in(message, "content", seed):
                messages[index] = message
                return target
    turns = [_turn(view) for view in views]
    index = position(turns)
    neighbours = [near for near in (index, index - 1) if 0 <= near < len(turns)]
    host = next((near for near in neighbours if turns[near] in ("user", "seed")), None)
    if alternate and host is not None:
        messages[host] = _with_seed(_editable(messages[host]), seed, as_block)
    else:
        messages.insert(index, {"role": "user", "content": seed.text})
    return target


def replace_in(holder: Any, key: str | int, seed: Wrapped) -> bool:
    """Replace the seed of the same key in the text, or the text blocks, under ``key``."""
    content: Any = holder.get(key) if isinstance(holder, dict) else holder[key]
    if isinstance(content, str):
        if (text := replaced(content, seed)) is not None:
            holder[key] = text
        return text is not None
    for index, block in enumerate(content if isinstance(content, list) else []):
        if isinstance(block, str) and replace_in(content, index, seed):
            return True
        editable = _editable(block)
        is_text = editable.get("type") in ("text", "input_text") and isinstance(editable.get("text"), str)
        if is_text and replace_in(editable, "text", seed):
            content[index] = editable
            return True
    return False


def place_in_notes(notes: list[Any], seed: Wrapped) -> None:
    """Add ``seed`` to a list of strings that an agent puts in its prompt."""
    if not any(replace_in(notes, index, seed) for index in range(len(notes))):
        notes.append(seed.text)


def _editable(value: Any) -> Record:
    if isinstance(value, dict):
        return value
    return {key: item for key, item in obj(plain(value)).items() if item is not None}


def _turn(message: Record) -> Turn:
    role = ROLES.get(role_of(message))
    kinds = [string(block, "type") for block in records(message.get("content"))]
    if role == "system":
        return "system"
    if role == "user":
        return "tool" if "tool_result" in kinds else user_turn(prompt_text(message.get("content")))
    calls = message.get("tool_calls") or message.get("function_call")
    if role != "assistant" or calls or "tool_use" in kinds or kinds[-1:] == ["server_tool_use"]:
        return "tool"
    return "assistant"


def _with_seed(message: Record, seed: Wrapped, as_block: bool) -> Record:
    content = message.get("content")
    if isinstance(content, str) and not as_block:
        return message | {"content": prefixed(content, seed)}
    blocks = [
        {"type": "text", "text": block} if isinstance(block, str) else block
        for block in blocks_of(content)
        if block != ""
    ]
    index = 0
    while index < len(blocks) and user_turn(block_text(plain(blocks[index]))) == "seed":
        index += 1
    return message | {"content": [*blocks[:index], {"type": "text", "text": seed.text}, *blocks[index:]]}
