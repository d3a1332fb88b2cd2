"""opencode. Its sessions are read from its database, as each start of the program takes seconds."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from handoff import formats
from handoff.errors import InputError
from handoff.hosts.base import Host, folder_from
from handoff.hosts.logs import Session, parse_record
from handoff.hosts.settings_files import (
    SERVER_NAME,
    Commands,
    SettingsChange,
    read_settings,
    unusable_settings,
)
from handoff.hosts.titles import one_line
from handoff.messages import History

_PLUGIN = Path(__file__).with_name("opencode_plugin.js")
_MESSAGES_AT_AN_END = 100


class Opencode(Host):
    name = "opencode"
    left_to_do = "Start opencode again."

    def log_folder(self) -> Path:
        return folder_from("XDG_DATA_HOME", "~/.local/share") / "opencode"

    def database_path(self) -> Path:
        return self.log_folder() / (os.environ.get("OPENCODE_DB") or "opencode.db")

    def list_sessions(self, folders: Sequence[Path] | None) -> Iterator[Session]:
        path = self.database_path()
        if not path.is_file():
            return
        with _open_database(path) as database:
            rows = database.execute(
                "SELECT id, title, directory, time_updated FROM session "
                "WHERE parent_id IS NULL AND id IN (SELECT session_id FROM message)"
            ).fetchall()
        for session_id, title, directory, updated in rows:
            yield Session("opencode", session_id, one_line(title), Path(directory), updated / 1000, path)

    def read_history(self, log: Path, session_id: str) -> History:
        with _open_database(log) as database:
            return formats.read(_export_session(database, session_id))

    def read_ends(self, log: Path, session_id: str) -> History:
        with _open_database(log) as database:
            session = _export_session(database, session_id)
        del session["messages"][_MESSAGES_AT_AN_END:-_MESSAGES_AT_AN_END]
        return formats.read(session)

    def measure_session(self, log: Path, session_id: str) -> int:
        with _open_database(log) as database:
            query = "SELECT total(length(data)) FROM part WHERE session_id = ?"
            return int(database.execute(query, [session_id]).fetchone()[0])

    def stdin_arguments(self, given: Sequence[str], has_terminal: bool) -> list[str] | None:
        if "run" in given:
            return list(given)
        return None if has_terminal else ["run", *given]

    def prompt_arguments(self, given: Sequence[str], prompt: str) -> list[str]:
        return [*given, "--prompt", prompt]

    def plan_setup(self, commands: Commands) -> list[SettingsChange]:
        """Its hooks are plugins, and ours also adds the server. So the user's settings are not touched."""
        path = folder_from("XDG_CONFIG_HOME", "~/.config") / "opencode/plugin/handoff.js"
        before, template = read_settings(path), _PLUGIN.read_text(encoding="utf-8")
        if before and "`handoff setup opencode`" not in before.partition("\n")[0]:
            raise unusable_settings(path, "handoff did not write it, and needs its name")
        if commands.hook is None:
            return [SettingsChange(path, "", ["- the plugin"] if before else [])]
        named = json.dumps(asdict(commands))
        after = template.replace("SERVER_NAME", json.dumps(SERVER_NAME)).replace("COMMANDS", named)
        return [SettingsChange(path, after, [] if after == before else [f"+ a plugin that runs {named}"])]


@contextmanager
def _open_database(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            database.execute("BEGIN")  # One view of a session that opencode may be writing to.
            yield database
    except sqlite3.Error as error:
        raise InputError(
            f"Cannot read opencode's sessions in {path}: {error}. "
            "Save one with `opencode export ID`, and give that file."
        ) from error


def _export_session(database: sqlite3.Connection, session_id: str) -> dict[str, Any]:
    """A session in the shape that ``opencode export`` prints."""
    row = database.execute(
        "SELECT parent_id, title, directory, revert FROM session WHERE id = ?",
        [session_id],
    ).fetchone()
    if row is None:
        raise InputError(f"opencode has no session {session_id}. List them with: handoff sessions --all")
    parent_id, title, directory, revert = row
    info = {"id": session_id, "parentID": parent_id, "title": title, "directory": directory}
    if revert:
        info["revert"] = parse_record(revert)

    parts = defaultdict(list)
    query = "SELECT id, message_id, data FROM part WHERE session_id = ? ORDER BY id"
    for part_id, message_id, data in database.execute(query, [session_id]):
        ids = {"id": part_id, "messageID": message_id, "sessionID": session_id}
        parts[message_id].append(parse_record(data) | ids)

    query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    messages = [
        {"info": parse_record(data) | {"id": message_id, "sessionID": session_id}, "parts": parts[message_id]}
        for message_id, data in database.execute(query, [session_id])
    ]
    return {"info": info, "messages": messages}
