"""Small sessions, written where each coding agent keeps its own."""

import json
import os
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

NOW = 1_800_000_000


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """Keep tests away from the settings and sessions of the coding agents on this machine."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "CODEX_", "GEMINI_", "OPENCODE_", "XDG_")):
            monkeypatch.delenv(name)
    home = tmp_path / "user"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my.app"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


def install_stand_in(name, code, monkeypatch):
    """Make a Python script the only command of that name, and the only command on PATH."""
    program = Path.home() / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!{sys.executable} -IS\nimport json, os, sys, time\n{code}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    return program


def write_log(path, records, age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    os.utime(path, (NOW - age, NOW - age))
    return path


def claude_session(folder, session_id, prompt, age=0, is_subagent=False, title=None):
    turn = {"sessionId": session_id, "cwd": str(folder), "isSidechain": is_subagent}
    records = [
        {"type": "queue-operation", "sessionId": session_id},
        turn | {"type": "user", "message": {"role": "user", "content": prompt}},
        turn | {"type": "assistant", "message": {"role": "assistant", "content": "Done."}},
    ]
    if title:
        records += [{"type": "custom-title", "customTitle": title}, {"type": "ai-title", "aiTitle": "Other"}]
    name = re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    return write_log(Path.home() / ".claude/projects" / name / f"{session_id}.jsonl", records, age)


def codex_session(folder, session_id, prompt, age=0, is_subagent=False, title=None):
    def said(role, text):
        content = [{"type": "input_text" if role == "user" else "output_text", "text": text}]
        return {"type": "response_item", "payload": {"type": "message", "role": role, "content": content}}

    source = {"subagent": "review"} if is_subagent else "cli"
    records = [
        {"type": "session_meta", "payload": {"id": session_id, "cwd": str(folder), "source": source}},
        said("user", "<environment_context>\n<shell>bash</shell>\n</environment_context>"),
        said("user", prompt),
        said("assistant", "Done."),
    ]
    home = Path.home() / ".codex"
    if title:
        names = [{"id": session_id, "thread_name": name} for name in ("Other", title)]
        write_log(home / "session_index.jsonl", names)
    return write_log(home / f"sessions/2027/01/15/rollout-{age}-{session_id}.jsonl", records, age)


def gemini_session(folder, session_id, prompt, age=0, is_subagent=False, title=None):
    records = [
        {"sessionId": session_id, "projectHash": "0", "kind": "subagent" if is_subagent else "main"},
        {"id": "1", "type": "user", "content": [{"text": "<session_context>\nLinux\n</session_context>"}]},
        {"id": "2", "type": "user", "content": [{"text": prompt}]},
        {"id": "3", "type": "gemini", "content": "Done."},
    ]
    if title:
        records.append({"$set": {"summary": title}})
    files = Path.home() / ".gemini/tmp" / folder.name
    log = write_log(files / f"chats/session-{age}-{session_id[:8]}.jsonl", records, age)
    (files / ".project_root").write_text(str(folder))
    return log


def opencode_session(folder, session_id, prompt, age=0, is_subagent=False, title=None):
    path = Path.home() / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    time = (NOW - age) * 1000
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE IF NOT EXISTS session
                (id, parent_id, directory, title, version, revert, time_created, time_updated);
            CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data);
            CREATE TABLE IF NOT EXISTS part (id, message_id, session_id, data);
        """)
        row = [session_id, "ses_parent" if is_subagent else None, str(folder), title or prompt, time, time]
        database.execute("INSERT INTO session VALUES (?, ?, ?, ?, '1.19.5', NULL, ?, ?)", row)
        for number, (role, text) in enumerate([("user", prompt), ("assistant", "Done.")]):
            message_id = f"msg_{session_id}_{number}"
            info, part = {"role": role, "time": {"created": time}}, {"type": "text", "text": text}
            row = [message_id, session_id, time, json.dumps(info)]
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
            row = [f"prt_{message_id}", message_id, session_id, json.dumps(part)]
            database.execute("INSERT INTO part VALUES (?, ?, ?, ?)", row)
    return path


WRITERS = {
    "claude": claude_session,
    "codex": codex_session,
    "gemini": gemini_session,
    "opencode": opencode_session,
}
