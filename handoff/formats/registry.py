"""The known formats, and the choice of one for a source."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

from handoff.errors import InputError
from handoff.formats.base import Format
from handoff.formats.data import items, obj
from handoff.formats.source import ParsedSource
from handoff.formats.tools import ToolKinds
from handoff.plugins import load_plugins, warn_of_broken_plugin

ENTRY_POINT_GROUP = "handoff.formats"

_LEVELS = 5

# The first to recognise a source reads it, so the more specific come first.
_MODULES = (
    "qwen_code",
    "claude_code",
    "codex",
    "gemini_cli",
    "opencode",
    "copilot_cli",
    "droid",
    "pi",
    "cursor",
    "cline",
    "goose",
    "amp",
    "vscode_chat",
    "adk",
    "agent_framework",
    "locomo",
    "qmsum",
    "letta",
    "atif",
    "swe_agent",
    "mini_swe_agent",
    "openhands",
    "chatgpt_export",
    "claude_ai",
    "sharegpt",
    "loopgpt",
    "auto_gpt",
    "autogen",
    "langchain",
    "pydantic_ai",
    "vercel_ui",
    "otel",
    "gemini",
    "own_messages",
    "openai_responses",
    "anthropic",
    "openai_chat",
    "speakers",
    "specstory",
    "aider",
    "text",
)


@cache
def list_formats() -> tuple[Format, ...]:
    """Plug-ins come first, as theirs is often a dialect of a general format."""
    return (*map(_guard_plugin, load_plugins(ENTRY_POINT_GROUP, Format)), *_built_ins())


def _built_ins() -> list[Format]:
    return [import_module(f"handoff.formats.{name}").FORMAT for name in _MODULES]


@cache
def known_tools() -> ToolKinds:
    """Every known agent's tools, for a history that does not say whose it is."""
    return {name: does for kind in reversed(_built_ins()) for name, does in kind.tools.items()}


def find_conversations(source: ParsedSource, name: str | None) -> list[tuple[Format, Any]]:
    """Each conversation in ``source``, with the format that reads it. There is at least one."""
    data = source.data
    if isinstance(data, dict) and data.get("format") == "handoff" and "version" in data:
        raise InputError(
            f"{source.name} is a Handoff document, not a history. Get its seed with `handoff seed`."
        )
    named = by_name(name) if name else None
    found = _recognise_conversations(data, [named] if named else list_formats())
    if named and not found:
        # The name overrules detection, which still tells where one conversation ends.
        parts = [part for _, part in _recognise_conversations(data, list_formats())] or [data]
        found = [(named, part) for part in parts]
    if not found:
        raise InputError(
            f"{source.name} is in an unknown format: {_describe_data(data)}.{_name_nearest_format(data)} "
            'Name its format with --format, or convert it to a JSON list of {"role", "content"} messages.'
        )
    return found


def _recognise_conversations(data: Any, among: Sequence[Format]) -> list[tuple[Format, Any]]:
    def detected(value: Any) -> Format | None:
        return next((kind for kind in among if kind.detect(value)), None)

    if kind := detected(data):
        return _split_conversations(kind, data)
    if isinstance(data, dict) and (kind := detected([data])):  # A log of one line.
        return _split_conversations(kind, [data])
    if isinstance(data, list):
        kinds = [detected(item) if isinstance(item, dict | list) else None for item in data]
        if usual := next(filter(None, kinds), None):
            return [
                one
                for kind, item in zip(kinds, data, strict=True)
                for one in _split_conversations(kind or usual, item)
            ]
    return []


def _split_conversations(kind: Format, data: Any) -> list[tuple[Format, Any]]:
    parts = kind.split(data) if kind.split else []
    return [(kind, part) for part in parts or [data]]


def by_name(name: str) -> Format:
    for kind in list_formats():
        if kind.name == name:
            return kind
    names = ", ".join(sorted(kind.name for kind in list_formats()))
    raise InputError(f"There is no format named {name!r}. Choose from: {names}.")


def _describe_data(data: Any) -> str:
    if isinstance(data, str):
        return "text with no speakers, such as 'Name: words', at the start of its lines"
    first = data[0] if isinstance(data, list) and data else data
    if not isinstance(first, dict) or not first:
        return "data with no messages in it"
    keys = ", ".join(ascii(key[:30])[1:-1] for key in list(first)[:6])
    return f"{'an object' if first is data else 'a list whose first item is an object'} with the keys {keys}"


def _name_nearest_format(data: Any) -> str:
    found, level = set[str](), [data]
    for _ in range(_LEVELS):
        found.update(key for value in level for key in obj(value))
        level = [child for value in level for child in items(value)[:5] or obj(value).values()][:500]

    def likeness(kind: Format) -> tuple[float, int]:
        shared = len(found.intersection(kind.keys.split()))
        return shared / max(len(kind.keys.split()), 1), shared

    kind = max(list_formats(), key=likeness)
    if not likeness(kind)[1]:
        return ""
    lacking = [key for key in kind.keys.split() if key not in found]
    cause = (
        f"it lacks {', '.join(lacking)}"
        if lacking
        else f"its {', '.join(kind.keys.split())} are not laid out as there"
    )
    return f" The nearest format is {kind.name}, but {cause}."


def _guard_plugin(kind: Format) -> Format:
    """``kind``, unable to break the reading of other formats or to raise an untyped error."""

    def detect(data: Any) -> bool:
        try:
            return kind.detect(data)
        except Exception as error:
            warn_of_broken_plugin(Format, kind.name, error)
            return False

    def typed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            try:
                return function(*arguments)
            except Exception as error:
                raise InputError(
                    f"The format plug-in {kind.name} failed ({error!r}). Name another format with --format."
                ) from error

        return call

    return replace(
        kind,
        detect=detect,
        read=typed(kind.read),
        place=typed(kind.place) if kind.place else None,
        split=typed(kind.split) if kind.split else None,
    )
