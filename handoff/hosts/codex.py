"""Codex."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from handoff.hosts.base import Host, folder_from
from handoff.hosts.logs import (
    Session,
    describe_logs,
    first_records,
    has_record,
    parse_record,
    text_at,
)
from handoff.hosts.settings_files import (
    SERVER_NAME,
    Commands,
    SettingsChange,
    describe_difference,
    plan_json_change,
    read_settings,
    unusable_settings,
)
from handoff.hosts.titles import one_line, title_of_prompt

_EVENTS = {"PreCompact": None, "SessionStart": "compact"}
# Codex hides all other variables from a server.
_SERVER_VARIABLES = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_DB", "XDG_DATA_HOME"]
_BOM = "\ufeff"
_OWN_TABLE = re.compile(
    rf"""
    (?:^\r?\n)?                                # The blank line that setup put above it.
    ^\[mcp_servers\.{SERVER_NAME}[\].].*\n?
    (?:
        (?:[ \t\r]*+(?:\#.*)?\n)*+             # A comment is inside it only if a key follows.
        [ \t]*+[^\s\#\[].*\n?
    )*+
    """,
    re.MULTILINE | re.VERBOSE,
)


class Codex(Host):
    name = "codex"
    longest_input = 1 << 20
    left_to_do = (
        'Start `codex`, and trust the hooks at "Hooks need review". Until then, it skips them without a word.'
    )

    def log_folder(self) -> Path:
        return _codex_home() / "sessions"

    def list_sessions(self, folders: Sequence[Path] | None) -> Iterator[Session]:
        names = _thread_names()
        logs = self.log_folder().glob("**/rollout-*.jsonl*")  # Old logs are compressed, as .jsonl.zst.
        return describe_logs(logs, lambda log: _describe_session(log, names, folders))

    def stdin_arguments(self, given: Sequence[str], has_terminal: bool) -> list[str] | None:
        if {"exec", "e"} & set(given):
            return list(given)
        return None if has_terminal else ["exec", *given]

    def prompt_arguments(self, given: Sequence[str], prompt: str) -> list[str]:
        return [*given, "--", prompt]

    def plan_setup(self, commands: Commands) -> list[SettingsChange]:
        return [
            plan_json_change(_codex_home() / "hooks.json", commands, _EVENTS),
            _plan_server(_codex_home() / "config.toml", commands.server),
        ]


def _plan_server(path: Path, command: list[str] | None) -> SettingsChange:
    text = read_settings(path)
    before, mark = text.removeprefix(_BOM), _BOM if text.startswith(_BOM) else ""
    try:
        after = _with_server(before, command)
        return SettingsChange(
            path, mark + after, describe_difference(tomllib.loads(before), tomllib.loads(after))
        )
    except ValueError as error:
        raise unusable_settings(path, error) from error


def _with_server(text: str, command: list[str] | None) -> str:
    import tomlkit
    from tomlkit.items import InlineTable

    settings = tomlkit.parse(text)
    servers = settings.get("mcp_servers", {})
    if not isinstance(servers, dict) or not isinstance(servers.get(SERVER_NAME, {}), dict):
        raise ValueError(f"mcp_servers or its {SERVER_NAME} is not a table")
    if command is None:
        servers.pop(SERVER_NAME, None)
        # tomlkit also removes the comments after a table, though they are about the next one.
        without, cut = tomlkit.dumps(settings), _OWN_TABLE.sub("", text)
        with suppress(ValueError):
            if tomllib.loads(cut) == tomllib.loads(without):
                return cut
        return without
    server = {"command": command[0], "args": command[1:], "env_vars": _SERVER_VARIABLES}
    if SERVER_NAME in servers:
        servers[SERVER_NAME].update(command=command[0], args=command[1:])
    elif isinstance(servers, InlineTable):
        servers[SERVER_NAME] = server
    else:  # At the very end, where a new table cannot take in any of the user's keys.
        table = ("\n" if text else "") + tomlkit.dumps({"mcp_servers": {SERVER_NAME: server}})
        return text + table.replace("\n", "\r\n" if "\r\n" in text else "\n")
    return tomlkit.dumps(settings)


def _codex_home() -> Path:
    return folder_from("CODEX_HOME", "~/.codex")


def _thread_names() -> dict[str, str]:
    with suppress(OSError), (_codex_home() / "session_index.jsonl").open("rb") as index:
        return {text_at(line, "id"): text_at(line, "thread_name") for line in map(parse_record, index)}
    return {}


def _describe_session(log: Path, names: dict[str, str], folders: Sequence[Path] | None) -> Session | None:
    header = next(first_records(log), {}).get("payload")
    if not isinstance(header, dict) or not text_at(header, "cwd"):
        return None
    source, cwd = header.get("source"), Path(header["cwd"])
    if (isinstance(source, dict) and "subagent" in source) or (folders is not None and cwd not in folders):
        return None
    session_id = text_at(header, "id") or log.stem
    title = one_line(names.get(session_id, "")) or next(filter(None, _prompt_titles(log)), "")
    if not (title or header.get("history_base") or has_record(log, b'"assistant"')):
        return None  # Nothing was asked in it.
    return Session("codex", session_id, title, cwd, log.stat().st_mtime, log)


def _prompt_titles(log: Path) -> Iterator[str]:
    for record in first_records(log, b'"user"'):
        if text_at(record, "payload", "role") == "user":
            yield title_of_prompt(record["payload"].get("content"), record, "codex")
