"""Putting seeds at the head of a message list, and taking them out, whatever the messages' class."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from handoff.formats.content import joined
from handoff.formats.data import obj, plain, records
from handoff.frameworks import lists
from handoff.frameworks.base import holds_object_from
from handoff.wrapper import Wrapped, unwrap_all

_USER_KINDS = ("user", "human", "request", "UserMessage")
_TEXT_FIELDS = ("content", "parts", "text")


def field_of(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else getattr(value, name, None)


def copy_with(value: Any, **changes: Any) -> Any:
    """A changed copy of a dict, a pydantic model or a dataclass."""
    if isinstance(value, dict):
        return value | changes
    if hasattr(value, "model_copy"):
        return value.model_copy(update=changes)
    return dataclasses.replace(value, **changes)


def without_seeds(messages: Sequence[Any], is_unwanted: Callable[[Wrapped], bool]) -> list[Any]:
    """``messages`` without some of their seeds. A message that held none of those is the same object."""
    return rewrite_seeds(messages, lambda seed: "" if is_unwanted(seed) else seed.text)


def rewrite_seeds(messages: Sequence[Any], rewrite: Callable[[Wrapped], str]) -> list[Any]:
    rewritten = (
        _rewrite_value(message, rewrite) if _is_from_user(message) else message for message in messages
    )
    return [message for message in rewritten if message is not None]


def _is_from_user(message: Any) -> bool:
    return any(field_of(message, name) in _USER_KINDS for name in ("role", "type", "kind"))


def _rewrite_value(value: Any, rewrite: Callable[[Wrapped], str]) -> Any:
    """A message, a block or a text with its seeds rewritten, or None if nothing is left of it."""
    if isinstance(value, str):
        seeds, rest = unwrap_all(value)
        texts = [rewrite(seed) for seed in seeds]
        return value if texts == [seed.text for seed in seeds] else joined([*texts, rest]) or None
    if isinstance(value, list):
        blocks = [_rewrite_value(block, rewrite) for block in value]
        is_same = all(new is old for new, old in zip(blocks, value, strict=True))
        return value if is_same else [block for block in blocks if block is not None] or None
    name = next((name for name in _TEXT_FIELDS if field_of(value, name)), None)
    is_result = field_of(value, "tool_use_id") or field_of(value, "tool_call_id")
    if name is None or is_result:
        return value
    content = field_of(value, name)
    inner = _rewrite_value(content, rewrite)
    return value if inner is content else inner and copy_with(value, **{name: inner})


def user_message(text: str, like: Sequence[Any]) -> Any:
    """A user's message of the kind that ``like`` holds."""
    if holds_object_from(like, "langchain_core"):
        from langchain_core.messages import HumanMessage

        return HumanMessage(text)
    if holds_object_from(like, "pydantic_ai"):
        from pydantic_ai.messages import ModelRequest, UserPromptPart

        return ModelRequest([UserPromptPart(text)])
    if holds_object_from(like, "autogen_core"):
        from autogen_core.models import UserMessage

        return UserMessage(content=text, source="handoff")
    blocks = [block for message in like[:4] for block in records(obj(plain(message)).get("content"))]
    is_bedrock = bool(blocks) and not any("type" in block for block in blocks)
    return {"role": "user", "content": [{"text": text}] if is_bedrock else text}


def prepend_seeds(seeds: str, messages: Sequence[Any], like: Sequence[Any]) -> list[Any]:
    """``seeds`` as a user turn, then ``messages``. Plain user turns join it, so that roles alternate."""
    opening, rest = user_message(seeds, like), list(messages)
    while isinstance(opening, dict) and rest and _can_be_joined(rest[0]):
        ours, theirs = opening["content"], rest[0]["content"]
        are_texts = isinstance(ours, str) and isinstance(theirs, str)
        opening = rest.pop(0) | {
            "content": joined([ours, theirs]) if are_texts else _join_as_blocks(ours, theirs)
        }
    return [opening, *rest]


def _can_be_joined(message: Any) -> bool:
    """A named speaker, or a Responses item, stays a message of its own."""
    if not isinstance(message, dict) or message.keys() != {"role", "content"}:
        return False
    is_item = any(str(block.get("type")).startswith("input_") for block in records(message["content"]))
    return not is_item and lists.shape_of(message).side == "user"


def _join_as_blocks(*contents: Any) -> list[Any]:
    return [
        block
        for content in contents
        for block in ([{"type": "text", "text": content}] if isinstance(content, str) else content)
    ]
