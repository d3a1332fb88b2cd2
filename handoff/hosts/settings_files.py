"""Planning the changes that ``setup`` makes to a coding agent's settings. Nothing here writes."""

import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handoff.errors import InputError
from handoff.hosts.json_text import Address, holds_comment, parse_json, put_value, remove_value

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
class Change:
    path: Path
    text: str
    """The file's new text. If it is empty, the file goes."""
    lines: list[str]
    """What is added and removed, for the user to read. Empty if nothing changes."""


def read_settings(path: Path) -> str:
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is not UTF-8"
        raise unusable_settings(path, cause) from error


def unusable_settings(path: Path, cause: object) -> InputError:
    return InputError(f"Cannot change {path}: {cause}. Mend it, then run this again. Nothing was changed.")


def plan_json_change(path: Path, edit: Callable[[str], str]) -> Change:
    before = read_settings(path).strip("\ufeff \t\r\n") and read_settings(path)
    try:
        old = parse_json(before or "{}")
        if not isinstance(old, dict):
            raise ValueError("it does not hold a JSON object")
        after = edit(before or "{}\n")
        lines = describe_difference(old, parse_json(after))
    except (ValueError, RecursionError) as error:
        raise unusable_settings(path, error) from error
    return Change(path, "" if "".join(after.split()) == "{}" else after, lines)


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


def with_hooks(text: str, matchers: Mapping[str, str | None], command: list[str] | None) -> str:
    """Settings in which each event of ``matchers`` runs ``command``, or with None no longer does."""
    for event, matcher in matchers.items():
        groups = _section(text, "hooks").get(event, [])
        if not isinstance(groups, list):
            raise ValueError(f"hooks.{event} is not a list")
        found = dict(_find_hooks(event, groups))
        own = [address for address, line in found.items() if _OWN_HOOK in line]
        if command is None:
            for address in reversed(own):
                text = _remove_hook(text, address)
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


def with_server(text: str, command: list[str] | None) -> str:
    servers, address = _section(text, "mcpServers"), ("mcpServers", SERVER_NAME)
    if not isinstance(servers.get(SERVER_NAME, {}), dict):
        raise ValueError(f"mcpServers.{SERVER_NAME} is not an object")
    if command is None:
        return _remove_with_emptied_parents(text, address) if SERVER_NAME in servers else text
    # One key at a time, which keeps any that the user added.
    text = put_value(text, (*address, "command"), command[0])
    return put_value(text, (*address, "args"), command[1:])


def _section(text: str, name: str) -> dict[str, Any]:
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


def _remove_hook(text: str, address: Address) -> str:
    group = address[:-2]
    is_alone = len(_value_at(text, address[:-1])) == 1 and not holds_comment(text, group)
    return _remove_with_emptied_parents(text, group if is_alone else address)


def _remove_with_emptied_parents(text: str, address: Address) -> str:
    """A parent that holds a comment stays, as the comment may be a setting that the user turned off."""
    while (parent := address[:-1]) and len(_value_at(text, parent)) == 1 and not holds_comment(text, parent):
        address = parent
    return remove_value(text, address)


def _value_at(text: str, address: Address) -> Any:
    value = parse_json(text)
    for key in address:
        value = value[key]
    return value
