"""Read a history in any known format, and place a seed in one."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from handoff.errors import InputError
from handoff.formats import registry
from handoff.formats.base import Format
from handoff.formats.builder import Answer, Builder
from handoff.formats.data import copy_containers, plain
from handoff.formats.source import ParsedSource, load_source
from handoff.formats.tools import name_tools
from handoff.formats.zones import in_timezone
from handoff.messages import History
from handoff.wrapper import Wrapped, inline, unwrap

__all__ = [
    "Builder",
    "Format",
    "Readable",
    "in_timezone",
    "name_tools",
    "place",
    "place_in_file",
    "read",
    "read_all",
]

Readable = str | os.PathLike[str] | bytes | History | Sequence[Any] | Mapping[str, Any]
Target = TypeVar("Target", bound=list[Any] | dict[str, Any])

_LISTED = 10


def read(
    source: Readable,
    *,
    format: str | None = None,
    conversation: int | None = None,
    timezone: str | None = None,
) -> History:
    """One conversation from a path (``-`` is standard input), bytes or parsed data.

    Times are given in ``timezone``, or else in the zone that the log states.
    """
    loaded = load_source(source)
    found = registry.find_conversations(loaded, format)
    if conversation is None and len(found) > 1:
        raise InputError(_list_choices(loaded, found))
    number = conversation or 0
    if not 0 <= number < len(found):
        raise InputError(
            f"{loaded.name} has no conversation {number}. Choose one from 0 to {len(found) - 1}."
        )
    history = _read_history(loaded, *found[number], is_named=bool(format))
    if not history.messages:
        raise _no_messages(loaded, history)
    return in_timezone(history, timezone)


@dataclass(frozen=True)
class Part:
    """Some messages of a conversation, with what it takes to pair their calls and results with others'."""

    history: History
    call_ids: Sequence[Sequence[str]]
    answers: Sequence[Answer]


def read_part(source: Readable) -> Part:
    loaded, builder = load_source(source), Builder()
    found = registry.find_conversations(loaded, None)
    if len(found) > 1:
        raise InputError(f"{loaded.name} holds {len(found)} conversations. Give the messages of one.")
    part = Part(_read_history(loaded, *found[0], builder), builder.call_ids(), builder.answers())
    if not part.history.messages and not part.answers:
        raise _no_messages(loaded, part.history)
    return part


def read_all(source: Readable, *, format: str | None = None) -> list[History]:
    """Every conversation in ``source``. An empty one keeps its place, so the numbers match ``read``."""
    loaded = load_source(source)
    histories = [
        _read_history(loaded, *one, is_named=bool(format))
        for one in registry.find_conversations(loaded, format)
    ]
    if not any(history.messages for history in histories):
        raise _no_messages(loaded, histories[0])
    return histories


def place(target: Target, seed: str | Wrapped, *, format: str | None = None) -> Target:
    """A copy of ``target`` that holds ``seed`` once."""
    if not isinstance(target, list | tuple | dict):
        raise InputError(f"Cannot place a seed in a {type(target).__name__}. Give a list of messages.")
    return cast(Target, _place_in_source(ParsedSource("The target", plain(target)), target, seed, format))


def place_in_file(path: str | os.PathLike[str], seed: str | Wrapped, *, format: str | None = None) -> str:
    """The text that the file at ``path`` would have with ``seed`` in it. The file is not written."""
    loaded = load_source(path)
    placed = _place_in_source(loaded, loaded.data, seed, format)
    return loaded.rewritten(placed)


def _place_in_source(source: ParsedSource, original: Any, seed: str | Wrapped, format: str | None) -> Any:
    wrapped = _one_seed(seed)
    found = registry.find_conversations(source, format)
    if len(found) > 1:
        raise InputError(f"{source.name} holds {len(found)} conversations. Save the one to seed by itself.")
    kind, conversation = found[0]
    if kind.place is None:
        raise InputError(
            f"{source.name} is in the {kind.name} format, which handoff does not write. {kind.instead}"
        )
    copy = copy_containers(original)
    if conversation is source.data:
        return kind.place(copy, wrapped)
    if isinstance(copy, dict):  # A log of one line.
        return kind.place([copy], wrapped)
    return [kind.place(copy[0], wrapped)]  # A list of one conversation.


def _one_seed(text: str | Wrapped) -> Wrapped:
    seed = text if isinstance(text, Wrapped) else getattr(text, "wrapped", None) or unwrap(str(text))
    if seed is None or seed.rest:
        raise InputError("The text to place is not one whole seed. Make one with `handoff seed DOC`.")
    return seed


def _read_history(
    source: ParsedSource,
    kind: Format,
    conversation: Any,
    builder: Builder | None = None,
    is_named: bool = False,
) -> History:
    builder = builder or Builder()
    builder.tools, builder.path = (kind.tools, registry.known_tools()), source.path
    try:
        kind.read(conversation, builder)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error
    if builder.misfits:
        cause = f"the nearest format, {kind.name}, does not explain {', '.join(list(builder.misfits)[:3])}"
        if source.text and not is_named:  # A running agent is never stopped by an item that is new to us.
            raise InputError(
                f"{source.name} is in an unknown format: {cause}. Convert it, or read the rest of it with "
                f"--format {kind.name}."
            )
        builder.warn(f"Read in part: {cause}.")
    history = builder.history(kind.name, source.warnings)
    if source.history:
        return source.history.model_copy(update={"messages": history.messages, "warnings": history.warnings})
    return history


def _no_messages(source: ParsedSource, history: History) -> InputError:
    skipped = "".join(f" {warning}" for warning in history.warnings[:2])
    return InputError(
        f"{source.name} holds no messages (read as {history.format}).{skipped} Give a history with a turn."
    )


def _list_choices(source: ParsedSource, found: list[tuple[Format, Any]]) -> str:
    lines = [f"{source.name} holds {len(found)} conversations. Choose one with --conversation N:"]
    for number, one in enumerate(found[:_LISTED]):
        messages = _read_history(source, *one, is_named=True).messages
        opening = next((message.text for message in messages if message.role == "user"), "")
        lines.append(f"  {number}: {len(messages)} messages. {inline(opening[:200])[:60]}".rstrip())
    if len(found) > _LISTED:
        lines.append(f"  and so on, up to {len(found) - 1}")
    return "\n".join(lines)
