import json
import os
import re
from pathlib import Path

import pytest

from handoff import InputError, inject, read
from handoff.cli import main
from tests.frameworks.kit import exported, parent


def write(path, records, age):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    os.utime(path, (2e9 - age, 2e9 - age))


def claude(root, project, text, age, **extra):
    line = {"type": "user", "cwd": str(project), "message": {"role": "user", "content": text}, **extra}
    write(root / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project)) / f"{age}.jsonl", [line], age)


def codex(root, project, text, age, **extra):
    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    records = [
        {"type": "session_meta", "payload": {"cwd": str(project), "source": "cli", **extra}},
        {"type": "response_item", "payload": said},
    ]
    write(root / "sessions/2025/03/01" / f"rollout-{age}.jsonl", records, age)


@pytest.fixture
def root(tmp_path, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "host"))
    (tmp_path / "my.app" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "my.app")
    return tmp_path / "host"


HOSTS = [
    ("claude:last", claude, {"isSidechain": True}),
    ("codex:last", codex, {"source": {"subagent": "review"}}),
]


@pytest.mark.parametrize(("source", "log", "subagent"), HOSTS, ids=["claude", "codex"])
def test_the_latest_main_log_of_this_project_is_found(root, source, log, subagent, capsys, monkeypatch):
    project = Path.cwd()
    log(root, project, "older", age=40)
    log(root, project, "wanted", age=30)
    log(root, project, "a subagent's", age=20, **subagent)
    log(root, project.with_name("my-app"), "another project's", age=10)
    assert [message.text for message in read(source).messages] == ["wanted"]

    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    for command in (["read", source], ["export", source, "--timeout", "0"]):
        with pytest.raises(SystemExit) as exit:
            main(command)
        assert (exit.value.code, "wanted" in capsys.readouterr().out) == (0, True)


@pytest.mark.parametrize(("source", "log", "_"), HOSTS, ids=["claude", "codex"])
def test_a_project_with_no_log_never_gets_anothers(root, source, log, _):
    log(root, Path.cwd().parent, "above the repository", age=10)
    with pytest.raises(InputError, match="no session log"):
        exported(source)
    with pytest.raises(InputError, match="handoff hook"):
        inject(parent(), into=source)
