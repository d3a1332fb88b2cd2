"""Planning the changes that ``setup`` makes to a coding agent's settings. Nothing here writes."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handoff.errors import InputError
from handoff.hosts.json_text import Address, holds_comment, parse_json, put_value, remove_value
from handoff.settings import home

SERVER_NAME = "handoff-sessions"

# -P keeps a project's own handoff.py from being run in our place. It also tells our hooks from the user's.
RUN_HANDOFF = ("-P", "-m", "handoff")
_OWN_HOOK = f" {' '.join(RUN_HANDOFF)} hook"
_ANY_HOOK = re.compile(r"\bhandoff['\"]? hook\b")
_OPTION = re.compile(r"""--([a-z-]+)(?:=|\s+)((?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])+)""")
_MODEL_OPTIONS = ("model", "api-base", "context-window")


@dataclass(frozen=True)
class Commands:
    """What a coding agent should run. With neither, a setup is undone."""

    hook: list[str] | None = None
    server: list[str] | None = None


@dataclass(frozen=True)
class SettingsChange:
    path: Path
    text: str
    """The file's new text. If it is empty, the file goes."""
    lines: list[str]
    """What is added and removed, for the user to read. Empty if nothing changes."""
    once_empty: Sequence[Address] = field(default_factory=list)
    """The objects and lists that were empty until setup filled them, and that an undo must leave."""


def read_settings(path: Path) -> str:
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is not UTF-8"
        raise unusable_settings(path, cause) from error


def unusable_settings(path: Path, cause: object) -> InputError:
    return InputError(f"Cannot change {path}: {cause}. Mend it, then run this again. Nothing was changed.")


def plan_json_change(
    path: Path, commands: Commands, events: Mapping[str, str | None] | None = None, has_server: bool = False
) -> SettingsChange:
    """``events`` are those that run the hook, each with its matcher."""
    before = read_settings(path).strip("\ufeff \t\r\n") and read_settings(path)
    once_empty = _read_note(path)
    try:
        old = parse_json(before or "{}")
        if not isinstance(old, dict):
            raise ValueError("it does not hold a JSON object")
        after = _with_hooks(before or "{}\n", events or {}, commands.hook, once_empty)
        after = _with_server(after, commands.server, once_empty) if has_server else after
        new = parse_json(after)
    except (ValueError, RecursionError) as error:
        raise unusable_settings(path, error) from error
    text = "" if "".join(after.split()) == "{}" and () not in once_empty else after
    once_empty += _find_filled(old, new) if before else []
    return SettingsChange(path, text, describe_difference(old, new), once_empty if commands.hook else [])


def _find_filled(old: Any, new: Any, address: Address = ()) -> list[Address]:
    if old in ({}, []):
        return [address] if new else []
    shared = [key for key in old if key in new] if isinstance(old, dict) and old != new else []
    return [found for key in shared for found in _find_filled(old[key], new[key], (*address, key))]


def note_path(settings: Path) -> Path:
    """Where a change's ``once_empty`` is kept: the settings themselves can no longer show it."""
    return home() / "setup" / f"{hashlib.sha256(os.fsencode(settings)).hexdigest()[:16]}.json"


def _read_note(settings: Path) -> list[Address]:
    with suppress(OSError, ValueError, TypeError):
        return [tuple(address) for address in json.loads(note_path(settings).read_bytes())]
    return []


def describe_difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Only the entries that differ: the others may hold keys."""
    before, after = list(_list_entries(old)), list(_list_entries(new))
    removed = [f"- {entry}" for entry in before if entry not in after]
    return removed + [f"+ {entry}" for entry in after if entry not in before]


def _list_entries(settings: Mapping[str, Any]) -> Iterator[str]:
    for section, entries in settings.items():
        for name, value in entries.items() if isinstance(entries, dict) else ():
            for entry in value if isinstance(value, list) else [value]:
                yield f"{section}.{name}: {json.dumps(entry, default=str)}"


def _with_hooks(
    text: str, matchers: Mapping[str, str | None], command: list[str] | None, kept: Sequence[Address]
) -> str:
    """Settings in which each event of ``matchers`` runs ``command``, or with None no longer does."""
    for event, matcher in matchers.items():
        groups = _read_section(text, "hooks").get(event, [])
        if not isinstance(groups, list):
            raise ValueError(f"hooks.{event} is not a list")
        found = dict(_find_hooks(event, groups))
        own = [address for address, line in found.items() if _OWN_HOOK in line]
        if command is None:
            for address in reversed(own):
                text = _remove_hook(text, address, kept)
        elif own:  # In place, as Codex's trust in a hook goes by its position.
            text = put_value(text, (*own[0], "command"), _renew_hook(found[own[0]], shlex.join(command)))
        elif not any(map(_ANY_HOOK.search, found.values())):  # One that the user wrote already does the job.
            group = {"hooks": [{"type": "command", "command": shlex.join(command)}]}
            text = put_value(
                text, ("hooks", event, len(groups)), {"matcher": matcher, **group} if matcher else group
            )
    return text


def _renew_hook(old: str, new: str) -> str:
    """``new``, with the options that the user added to ``old``, except those that go with another model."""
    old_tail, (start, _, new_tail) = old.partition(_OWN_HOOK)[2], new.partition(_OWN_HOOK)
    if _find_model(old_tail) == _find_model(new_tail):
        return start + _OWN_HOOK + old_tail
    kept = [option[0] for option in _OPTION.finditer(old_tail) if option[1] not in _MODEL_OPTIONS]
    return " ".join([new, *kept])


def _find_model(options: str) -> list[str]:
    return shlex.split(dict(_OPTION.findall(options)).get("model", ""))


def _with_server(text: str, command: list[str] | None, kept: Sequence[Address]) -> str:
    servers, address = _read_section(text, "mcpServers"), ("mcpServers", SERVER_NAME)
    if not isinstance(servers.get(SERVER_NAME, {}), dict):
        raise ValueError(f"mcpServers.{SERVER_NAME} is not an object")
    if command is None:
        return _remove_with_emptied_parents(text, address, kept) if SERVER_NAME in servers else text
    # One key at a time, which keeps any that the user added.
    text = put_value(text, (*address, "command"), command[0])
    return put_value(text, (*address, "args"), command[1:])


def _read_section(text: str, name: str) -> dict[str, Any]:
    section = parse_json(text).get(name, {})
    if not isinstance(section, dict):
        raise ValueError(f"{name} is not an object")
    return section


def _find_hooks(event: str, groups: list[Any]) -> Iterator[tuple[Address, str]]:
    for group_number, group in enumerate(groups):
        hooks = group.get("hooks") if isinstance(group, dict) else None
        for number, hook in enumerate(hooks if isinstance(hooks, list) else ()):
            if isinstance(hook, dict):
                yield ("hooks", event, group_number, "hooks", number), str(hook.get("command"))


def _remove_hook(text: str, address: Address, kept: Sequence[Address]) -> str:
    group = address[:-2]
    is_alone = len(_value_at(text, address[:-1])) == 1 and not holds_comment(text, group)
    return _remove_with_emptied_parents(text, group if is_alone else address, kept)


def _remove_with_emptied_parents(text: str, address: Address, kept: Sequence[Address]) -> str:
    """A parent that holds a comment stays, as the comment may be a setting that the user turned off."""
    while len(_value_at(text, parent := address[:-1])) == 1 and not holds_comment(text, parent):
        if parent in kept:
            return put_value(text, parent, type(_value_at(text, parent))())
        if not parent:
            break
        address = parent
    return remove_value(text, address)


def _value_at(text: str, address: Address) -> Any:
    value = parse_json(text)
    for key in address:
        value = value[key]
    return value
