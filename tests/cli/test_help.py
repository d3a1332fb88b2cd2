import re
from pathlib import Path
from typing import Literal

import pytest
import typer

from handoff.cli import app
from handoff.cli.help import name_value
from tests.support.command import run

COMMANDS = typer.main.get_command(app).commands
LEAVES = [
    *(name for name in COMMANDS if name != "block"),
    *(f"block {name}" for name in COMMANDS["block"].commands),
]


def test_each_command_is_listed_once_under_its_job_with_a_whole_sentence():
    sections = re.findall(r"^(\w.*):\n((?:  .*\n)+)", run("--help").out, re.MULTILINE)
    jobs = {job: re.findall(r"^  (\w+)", rows, re.MULTILINE) for job, rows in sections}
    assert len(jobs) == len(sections)
    assert sorted(name for names in jobs.values() for name in names) == sorted(COMMANDS)
    assert {"export", "seed"} <= set(jobs["Hand work over"])
    assert {"resume", "block"} <= set(jobs["Keep a lasting memory"])
    assert [rows for _, rows in sections if "..." in rows] == []


@pytest.mark.parametrize("command", LEAVES)
def test_help_shows_no_python_types(command):
    outcome = run(*command.split(), "--help")
    assert outcome.out.startswith(f"Usage: handoff {command} [OPTIONS]")
    assert re.findall(r"<\w.*?>|x[<>]=|\[\[|\{[A-Z\[]", outcome.out) == []


def test_values_are_named_by_their_type_unless_they_have_a_name():
    text = run("export", "--help").out
    assert text.startswith("Usage: handoff export [OPTIONS] [FILE]\n")
    for row in ("--pin TEXT ", "--budget N ", "--api-base URL ", "--dry-run  "):
        assert row in text
    assert "--agent-from file|dir " in run("nightly", "--help").out
    assert [name_value(kind) for kind in (list[Path] | None, Literal["day", "week"])] == ["PATH", "day|week"]
