"""Putting a seed into a list of chat messages. These functions change the private copy they are given."""

from typing import Any

from handoff.errors import InputError
from handoff.formats.content import block_text, blocks_of, prompt_text
from handoff.formats.data import Record, message_list, obj, plain, records, role_of, string
from handoff.formats.names import ROLES
from handoff.formats.position import Turn, choose_position, prefix_with_seed, replace_seed, user_turn
from handoff.wrapper import Wrapped

COMPACTIONS = ("compaction", "compaction_summary")

_CALLS = {"tool_use", "toolUse", "tool-call"}
_RESULTS = {"tool_result", "toolResult"}


def place_in_chat(target: Any, seed: Wrapped, *, alternate: bool = False, as_block: bool = False) -> Any:
    """Add ``seed`` as a user turn. With ``alternate`` it joins a user message that it would stand next to."""
    messages = message_list(target)
    if messages is None:
        raise InputError("The target has no list of messages. Give a list, or a request body with one.")
    if any(replace_in(target, key, seed) for key in ("system", "instructions") if key in obj(target)):
        return target
    start = _start_of_view(messages, seed)
    views = [obj(plain(message)) for message in messages]  # Some may be SDK objects.
    for index in range(start, len(views)):
        if ROLES.get(role_of(views[index])) in ("user", "system"):
            message = _as_editable(messages[index])
            if replace_in(message, "content", seed):
                messages[index] = message
                return target
    turns = [_classify_turn(view) for view in views]
    index = max(choose_position(turns), start)
    is_converse = "modelId" in obj(target) or any(map(_has_untyped_blocks, views))
    block = {"text": seed.text} if is_converse else {"type": "text", "text": seed.text}
    neighbours = [near for near in (index, index - 1) if start <= near < len(turns)]
    host = next((near for near in neighbours if turns[near] in ("user", "seed")), None)
    if start and index == start and role_of(views[start - 1]) == "assistant" and turns[start - 1] == "tool":
        index, host = _after_results(views, start)
    if host is not None and (is_converse or (alternate and not views[host].get("name"))):
        messages[host] = _with_seed(_as_editable(messages[host]), seed, block, as_block or is_converse)
    else:
        messages.insert(index, {"role": "user", "content": [block] if is_converse else seed.text})
    return target


def _start_of_view(messages: list[Any], seed: Wrapped) -> int:
    """A provider shows its model nothing before its last compaction. An older seed there is taken out."""
    start = max((at + 1 for at, message in enumerate(messages) if is_compaction(message)), default=0)
    for index in reversed(range(start)):
        message = _as_editable(messages[index])
        if role_of(message) == "user" and replace_in(message, "content", seed):
            if content := _without_seed(message["content"], seed):
                messages[index] = message | {"content": content}
            else:
                del messages[index]
                start -= 1
    return start


def is_compaction(message: Any) -> bool:
    """Whether a provider reads this message in place of all that came before it."""
    record = obj(plain(message))
    blocks = records(record.get("content") or record.get("parts"))
    return any(string(one, "type", "part_kind") in COMPACTIONS for one in (record, *blocks))


def compaction_awaits_results() -> InputError:
    return InputError(
        "The provider has just compacted this history, in a reply whose tool calls await their results, "
        "so the model would not see a seed. Inject after the results."
    )


def _without_seed(content: Any, seed: Wrapped) -> Any:
    if isinstance(content, str):
        return content.replace(seed.text, "").strip()
    if isinstance(content, list):
        return [kept for block in content if (kept := _without_seed(block, seed))]
    if seed.text in string(obj(content), "text"):
        text = _without_seed(content["text"], seed)
        return text and content | {"text": text}
    return content


def _after_results(views: list[Record], start: int) -> tuple[int, int | None]:
    """The place after the results of the calls in a compacted reply, and the message that holds them."""
    if start == len(views):
        raise compaction_awaits_results()
    if role_of(views[start]) == "user":
        return start + 1, start
    return next((at for at in range(start, len(views)) if role_of(views[at]) != "tool"), len(views)), None


def _has_untyped_blocks(message: Record) -> bool:
    """Bedrock's Converse API tells a block's kind by its key."""
    blocks = records(message.get("content"))
    return any("type" not in block and block.keys() & {"text", "toolUse", "toolResult"} for block in blocks)


def _block_kind(block: Any) -> str:
    view = obj(plain(block))
    return string(view, "type") or next(iter(view), "")


def replace_in(holder: Any, key: str | int, seed: Wrapped) -> bool:
    """Replace the seed of the same key in the text, or the text blocks, under ``key``."""
    content: Any = holder.get(key) if isinstance(holder, dict) else holder[key]
    if isinstance(content, str):
        if (text := replace_seed(content, seed)) is not None:
            holder[key] = text
        return text is not None
    for index, block in enumerate(content if isinstance(content, list) else []):
        if isinstance(block, str) and replace_in(content, index, seed):
            return True
        editable = _as_editable(block)
        has_text = isinstance(editable.get("text"), str)
        is_text = has_text and editable.get("type", "text") in ("text", "input_text")
        if is_text and replace_in(editable, "text", seed):
            content[index] = editable
            return True
    return False


def place_in_notes(notes: list[Any], seed: Wrapped) -> None:
    """Add ``seed`` to a list of strings that an agent puts in its prompt."""
    if not any(replace_in(notes, index, seed) for index in range(len(notes))):
        notes.append(seed.text)


def _as_editable(value: Any) -> Record:
    if isinstance(value, dict):
        return value
    return {key: item for key, item in obj(plain(value)).items() if item is not None}


def _classify_turn(message: Record) -> Turn:
    role = ROLES.get(role_of(message))
    kinds = [_block_kind(block) for block in records(message.get("content"))]
    if role == "system":
        return "system"
    if role == "user":
        return "tool" if _RESULTS.intersection(kinds) else user_turn(prompt_text(message.get("content")))
    calls = message.get("tool_calls") or message.get("function_call")
    if role != "assistant" or calls or _CALLS.intersection(kinds) or kinds[-1:] == ["server_tool_use"]:
        return "tool"
    return "assistant"


def _with_seed(message: Record, seed: Wrapped, seed_block: Record, as_block: bool) -> Record:
    content = message.get("content")
    if isinstance(content, str) and not as_block:
        return message | {"content": prefix_with_seed(content, seed)}
    blocks = [
        seed_block | {"text": block} if isinstance(block, str) else block
        for block in blocks_of(content)
        if block != ""
    ]
    stays_first = [
        _block_kind(one) in _RESULTS or user_turn(block_text(plain(one))) == "seed" for one in blocks
    ]
    index = [*stays_first, False].index(False)
    return message | {"content": [*blocks[:index], seed_block, *blocks[index:]]}
