import json
import re
from pathlib import Path

import pytest

from handoff import load
from tests.support.command import run
from tests.support.scripted import VAGUE, chat
from tests.support.stored import said, write_log
from tests.support.wire import OpenAIServer


@pytest.fixture
def stored(db_url, monkeypatch):
    monkeypatch.setenv("HANDOFF_DB", db_url)
    write_log("john.jsonl", [*said("The spare key is under the heron."), *chat(150)])
    write_log("sparkles.jsonl", said("I like wine.\x1b[2J"))
    assert (
        run("ingest", "john.jsonl", "--agent", "floyd", "--with", "john").err
        == "Added 302 messages to floyd.\n"
    )
    assert run("ingest", "sparkles.jsonl", "--agent", "floyd", "--with", "sparkles").code == 0


def test_resume_and_recall_show_each_person_their_own(stored):
    assert (
        "heron"
        in run("resume", "floyd", "--for", "john", "--task", "find the spare key", "--budget", 600).out
    )
    assert "heron" not in run("resume", "floyd", "--for", "sparkles", "--task", "find the spare key").out
    assert run("recall", "floyd", "heron").out.startswith("[m1] john")
    assert run("recall", "floyd", "heron", "--for", "sparkles").out == ""


def test_blocks_are_set_read_appended_to_and_replaced(stored):
    run("block", "set", "floyd", "john", "Likes wine.")
    run("block", "append", "floyd", "john", "Is a nurse.")
    run("block", "set", "floyd", "hours", "We close at ten.", "--shared")
    assert run("block", "replace", "floyd", "john", "wine", "Guinness").code == 0
    assert run("block", "replace", "floyd", "john", "wine", "ale").code == 2
    assert run("block", "get", "floyd", "john").out == "Likes Guinness.\nIs a nurse.\n"
    hers = run("resume", "floyd", "--for", "sparkles").out
    assert ("close at ten" in hers, "Guinness" in hers) == (True, False)


def test_the_log_reads_on_from_a_cursor_and_is_safe_for_a_terminal(stored):
    whole = run("log", "floyd").out
    assert re.match(r"\d+ \S+Z owner message agents/floyd/with/john m1 john: The spare key", whole)
    assert "\x1b" not in whole + run("log", "floyd", "--json").out + run("recall", "floyd", "m303").out
    ids = [line.split()[0] for line in whole.splitlines()]
    rest = run("log", "floyd", "--after", ids[-3], "--json").out.splitlines()
    assert [str(json.loads(line)["id"]) for line in rest] == ids[-2:]


def test_export_consolidates_first_and_its_document_imports(stored):
    assert re.search(r"floyd +[\d-]+ [\d:]+ +304 +304 +\d+ s +I like wine\.", run("agents").out)
    with OpenAIServer(VAGUE) as server:
        model = ("--model", server.model, "--api-base", server.url)
        done = run(
            "export", "--agent", "floyd", "--for", "john", "--pin", "Be kind.", "-o", "doc.json", *model
        )
    assert VAGUE in done.out
    assert f"{len(server.requests)} calls" in done.err
    assert load("doc.json").pins == ("Be kind.",)
    assert "wine" not in Path("doc.json").read_text()
    assert run("ingest", "doc.json", "--agent", "heir").code == 0
    assert run("episodes", "heir", "--by", "month").out.startswith(f"== undated ==\n[e1] {VAGUE}")
    floyd, heir = json.loads(run("agents", "--json").out)
    assert (floyd["unsummarized"], floyd["waiting_since"], heir["messages"]) == (0, None, 302)
    assert "2 agents, last model: " + server.model in run("doctor", *model[:2]).out


def test_forget_needs_a_yes_and_says_what_it_cannot_reach(stored):
    assert run("forget", "floyd", "--person", "john").code == 2
    done = run("forget", "floyd", "--person", "john", "--yes")
    assert done.out.startswith("Erased 302 messages")
    assert "Exported documents" in done.out
    assert run("replay").code == 0
    assert "Added 0 messages" in run("ingest", "john.jsonl", "--agent", "floyd", "--with", "john").err


def test_mistakes_get_a_line_and_exit_2(stored):
    for arguments in (
        ["resume", "flyod"],
        ["recall", "flyod", "key"],
        ["log", "flyod"],
        ["forget", "flyod", "--yes"],
        ["block", "get", "floyd", "nobody"],
        ["resume", "floyd", "--strategy", "dreaming"],
        ["resume", "floyd", "--for", ""],
        ["resume", "floyd", "--db", "typo.db"],
        ["agents", "--db", "mysql://somewhere/db"],
        ["ingest", "missing.json", "--agent", "new"],
        ["export"],
        ["export", "john.jsonl", "--agent", "floyd"],
        ["export", "--agent", "floyd", "--timeout", "5"],
    ):
        done = run(*arguments)
        assert (done.code, done.out, done.err.count("\n")) == (2, "", 1), arguments
    assert not Path("typo.db").exists()
    assert "new" not in run("agents").out


def test_with_no_settings_the_store_is_one_private_file_in_the_home_folder(tmp_path):
    run("block", "set", "floyd", "persona", "I am Floyd.")
    (file,) = (tmp_path / "handoff-home").iterdir()
    assert (file.name, file.stat().st_mode & 0o077) == ("memory.db", 0)
