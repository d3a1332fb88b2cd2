"""How a format says what its tools do, and the default for a tool that no format names."""

import re
from collections.abc import Mapping
from typing import Any

from handoff.formats import arguments
from handoff.formats.data import obj
from handoff.formats.results import polled_command
from handoff.messages import EffectKind

ToolKinds = Mapping[str, EffectKind]
"""From a tool's name, as ``plain_name`` gives it, to what the tool does."""

_ASKING = ("get", "list", "search", "find", "read", "fetch", "lookup", "retrieve", "calculate")
_CHANGING = {"and", "or", "then", "replace", "add", "create", "delete", "remove", "update", "set", "sale"}
_NEW_TEXT = {"content", "contents", "filetext", "newstring", "newstr", "newtext", "replace", "replacement"}
_PAYLOAD = {*_NEW_TEXT, "body", "amount", "price", "message", "value", "data"}


def plain_name(name: str) -> str:
    """Without an MCP server's prefix, and the same for ``ReadFile`` as for ``read_file``."""
    return re.sub(r"[^a-z]", "", name.rpartition("__")[2].lower())


def name_tools(
    *, reads: str = "", edits: str = "", runs: str = "", plans: str = "", looks: str = "", acts: str = ""
) -> ToolKinds:
    """A format's tools. Each argument lists names, with spaces between them."""
    listed: dict[EffectKind, str] = {
        "reads": reads,
        "edits": edits,
        "runs": runs,
        "plans": plans,
        "looks": looks,
        "acts": acts,
    }
    return {plain_name(name): kind for kind, names in listed.items() for name in names.split()}


def kind_of(name: str, given: Any, *tables: ToolKinds) -> EffectKind:
    """What the first table to name the tool says, if the call's arguments bear that out."""
    key = plain_name(name)
    kind = next((table[key] for table in tables if key in table), None)
    if kind is None:
        return _default_kind(name, given)
    if kind == "runs" and arguments.command_in(given) is None:
        return "edits" if arguments.patched_files(given) else "looks" if polled_command(given) else "acts"
    if kind == "edits" and obj(given).get("command") == "view":  # An editor that also shows files.
        return "reads"
    if kind == "edits" and not (arguments.patched_files(given) or arguments.paths_in(given)):
        return "acts"
    if kind == "reads" and not arguments.paths_in(given):
        return _default_kind(name, given)
    return kind


def _default_kind(name: str, given: Any) -> EffectKind:
    """In doubt a tool acts: a lookup listed as an action costs a line, and the reverse loses the action."""
    keys = set(map(plain_name, obj(given)))
    if keys & _NEW_TEXT and arguments.paths_in(given):
        return "edits"
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition("__")[2])
    verb, *rest = re.findall(r"[a-z]+", spaced.lower()) or [""]
    return "looks" if verb in _ASKING and not _CHANGING.intersection(rest) and not keys & _PAYLOAD else "acts"
