"""The words in a message's content, with short placeholders for what is not words."""

import re
from collections.abc import Iterable
from typing import Any

from handoff.formats.data import Record, as_text, obj, string

SEED_START = "<handoff v="

_REASONING = {"thinking", "redacted_thinking", "reasoning", "redacted_reasoning", "omitted_reasoning"}
_REASONING |= {"summarized_reasoning", "reasoning_content", "reasoning_text", "step-start"}
_MEDIA = ("image", "audio", "video", "document", "file")
_DATA_URL = re.compile(r"data:([a-z]{1,20})/[\w.+-]{1,60};base64,[A-Za-z0-9+/=]{200,}")


def joined(texts: Iterable[str]) -> str:
    return "\n\n".join(text for text in texts if text.strip())


def opens_with_seed(text: str) -> bool:
    return text.lstrip().startswith(SEED_START)


def blocks_of(content: Any) -> list[Any]:
    if isinstance(content, list):
        return content
    return [] if content is None else [content]


def text_of(content: Any) -> str:
    return joined(map(block_text, blocks_of(content)))


def prompt_text(content: Any) -> str:
    """The text of a user or system message. A block that is a seed goes first, where seeds are sought."""
    return joined(sorted(map(block_text, blocks_of(content)), key=lambda text: not opens_with_seed(text)))


def output_text(output: Any) -> str:
    """The text of a tool's output, which is either content blocks or data of the tool's own."""
    if isinstance(output, list) and output and all(map(_is_block, output)):
        return text_of(output)
    return as_text(output)


def _is_block(value: Any) -> bool:
    block = obj(value)
    kind = string(block, "type")
    return "text" in kind or any(word in kind for word in _MEDIA) or list(block) == ["text"]


def block_text(block: Any) -> str:
    if not isinstance(block, dict):
        return as_text(block)
    kind = string(block, "type", "kind").lower()
    if kind in _REASONING or block.get("thought") is True or "reasoningContent" in block:
        return ""
    if "text" in kind or kind in ("", "refusal"):
        words = string(block, "text", "content", "refusal") or string(obj(block, "text"), "value")
        if words or kind or "text" in block:
            return words
    return _write_placeholder(kind, block)


def _write_placeholder(kind: str, block: Record) -> str:
    inner = next((value for value in block.values() if isinstance(value, dict)), {})
    media_type = string(inner | block, "mimeType", "mime_type", "media_type", "mediaType", "modality")
    clues = f"{kind or ' '.join(block)} {media_type}".lower()
    word = next((word for word in _MEDIA if word in clues), None)
    if word is None and not kind:
        return "[file]" if media_type else _show_small_data(block)
    name = string(inner | block, "filename", "file_name", "title")[:80]
    return f"[{word}: {name}]" if word and name else f"[{word or kind[:40]}]"


def _show_small_data(block: Record) -> str:
    """Structured content that is no block, such as a typed reply, is kept while it is small."""
    text = as_text(block) if block else ""
    return text if len(text) <= 2000 else "[data]"


def without_data_urls(text: str) -> str:
    return _DATA_URL.sub(lambda url: f"[{url[1] if url[1] in _MEDIA else 'file'}]", text)


def text_between(text: str, opening: str, closing: str) -> str | None:
    """What stands between the first ``opening`` and the next ``closing``."""
    _, opened, rest = text.partition(opening)
    inside, closed, _ = rest.partition(closing)
    return inside if opened and closed else None


def text_in_tag(text: str, tag: str) -> str:
    return (text_between(text, f"<{tag}>", f"</{tag}>") or "").strip()


def without_tag(text: str, tag: str) -> str:
    """``text`` without its ``<tag>…</tag>`` spans. A regular expression would be quadratic here."""
    opening, closing = f"<{tag}>", f"</{tag}>"
    kept, position = [], 0
    while (start := text.find(opening, position)) >= 0 and (end := text.find(closing, start)) >= 0:
        kept.append(text[position:start])
        position = end + len(closing)
    return "".join([*kept, text[position:]]).strip() if kept else text


def without_thinking(text: str) -> str:
    """A reply without its opening ``<think>`` span, unless that is all the model said."""
    if not text.lstrip().startswith("<think>"):
        return text
    thinking, _, reply = text.lstrip().removeprefix("<think>").partition("</think>")
    return reply.strip() or thinking.strip()
