import hashlib
import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
import zstandard

from handoff import InputError, inject, read
from handoff.hosts import find_session, list_sessions
from tests.frameworks.kit import parent
from tests.hosts.kit import (
    NOW,
    WRITERS,
    claude_session,
    codex_session,
    gemini_session,
    opencode_session,
    write_log,
)
from tests.support.command import run

each_tool = pytest.mark.parametrize("tool", WRITERS)


def listed(*arguments):
    return json.loads(run("sessions", "--json", *arguments).out)


@each_tool
def test_last_is_the_newest_main_session_of_this_project(tool, project, monkeypatch):
    write = WRITERS[tool]
    write(project, "old", "older", age=40)
    write(project, "new", "wanted", age=30)
    write(project, "sub", "a subagent's", age=20, is_subagent=True)
    write(project.with_name("my-app"), "far", "another project's", age=10)
    assert find_session(f"{tool}:last").id == "new"

    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert find_session(f"{tool}:last").id == "new"


@each_tool
def test_a_project_with_no_session_never_gets_anothers(tool, project):
    WRITERS[tool](project.parent, "one", "above the repository")
    with pytest.raises(InputError, match="no session log"):
        read(f"{tool}:last")


@each_tool
def test_the_start_of_an_id_names_a_session_of_any_folder_if_it_is_unique(tool, project):
    for session_id in ("3f2a-one", "3f2b-two", "3f2b"):
        WRITERS[tool](project.parent, session_id, "Fix it.")
    assert [find_session(f"{tool}:{start}").id for start in ("3f2a", "3f2b")] == ["3f2a-one", "3f2b"]
    with pytest.raises(InputError, match=rf"(?s)3 sessions start with.*{tool}:3f2a-one"):
        read(f"{tool}:3f")
    for ref in (f"{tool}:9", f"{tool}:", f"{tool}:*"):
        with pytest.raises(InputError, match="handoff sessions"):
            read(ref)


@each_tool
def test_a_ref_goes_wherever_a_history_or_a_document_does(tool, project):
    WRITERS[tool](project, "one", "Rename the parser.")
    for command in (["read"], ["export", "--model", "none"]):
        assert "Rename the parser." in run(*command, f"{tool}:last").out
    for command, *more in (["seed"], ["search", "parser"], ["expand", "e1"]):
        assert "Rename the parser." in run(command, f"{tool}:one", *more).out
    assert run("ingest", f"{tool}:one", "--agent", "coder").code == 0
    assert "Rename the parser." in run("recall", "coder", "parser").out


def test_a_session_cannot_be_injected_into():
    with pytest.raises(InputError, match="handoff continue"):
        inject(parent(), into="claude:last")


def test_a_file_that_is_named_like_a_ref_is_still_read():
    Path("codex:notes").write_text('[{"role": "user", "content": "From the file."}]')
    assert read("codex:notes").messages[0].text == "From the file."


def test_every_tools_sessions_are_listed_newest_first(project):
    for age, (tool, write) in enumerate(WRITERS.items()):
        write(project, "here", f"Ask {tool}.", age=age)
        write(project.with_name("other"), "there", "Elsewhere.", age=10 + age)
    rows = listed()
    assert [(row["ref"], row["tool"], row["title"], row["cwd"]) for row in rows] == [
        (f"{tool}:here", tool, f"Ask {tool}.", str(project)) for tool in WRITERS
    ]
    assert datetime.fromisoformat(rows[0]["updated"]).timestamp() == NOW
    assert [row["ref"] for row in listed("--all")[4:]] == [f"{tool}:there" for tool in WRITERS]


@each_tool
def test_a_name_that_the_session_was_given_comes_before_its_first_prompt(tool, project):
    WRITERS[tool](project, "one", "Fix it.", title="The\nlogin \x1b[31mbug")
    assert run("sessions").out.endswith("  The login bug\n")


REVIEW = "<command-message>review</command-message>\n<command-name>/review</command-name>\n"


@pytest.mark.parametrize(
    ("tool", "prompt", "title"),
    [
        *((tool, "<div> is not centred", "<div> is not centred") for tool in ("claude", "codex", "gemini")),
        ("claude", f"{REVIEW}<command-args>PR 12</command-args>", "/review PR 12"),
        ("claude", "<system_instruction>Be brief.</system_instruction>\nFix it.", "Fix it."),
        ("codex", "# Context from my IDE setup:\n\n## My request for Codex:\nFix it.", "Fix it."),
        ("gemini", "<hook_context>Be brief.</hook_context>\nFix it.", "Fix it."),
    ],
)
def test_a_title_is_what_the_user_typed(tool, prompt, title, project):
    WRITERS[tool](project, "one", prompt)
    assert [row["title"] for row in listed()] == [title]


@pytest.mark.parametrize(
    ("tool", "opening"),
    [
        ("claude", "<command-name>/clear</command-name>\n<command-args></command-args>"),
        ("codex", "<user_instructions>Be brief.</user_instructions>"),
        ("gemini", ""),
    ],
)
def test_a_session_in_which_nothing_was_asked_does_not_hide_the_one_before(tool, opening, project):
    WRITERS[tool](project, "worked", "Fix it.", age=10)
    for session_id, prompt, age in (("unanswered", "Go on.", 20), ("cleared", opening, 0)):
        log = WRITERS[tool](project, session_id, prompt, age)
        write_log(log, [json.loads(line) for line in log.read_text().splitlines()[:-1]], age)
    assert find_session(f"{tool}:last").id == "worked"
    assert [row["ref"] for row in listed()] == [f"{tool}:worked", f"{tool}:unanswered"]


def test_an_opencode_session_without_messages_is_not_listed(project):
    opencode_session(project, "worked", "Fix it.", age=10)
    with closing(sqlite3.connect(opencode_session(project, "new", "x"))) as database, database:
        database.execute("DELETE FROM message WHERE session_id = 'new'")
    assert [row["ref"] for row in listed()] == ["opencode:worked"]


def test_a_ref_to_an_unknown_tool_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match="claude, codex, gemini, opencode"):
        read("claude-code:last")


def test_a_first_prompt_of_several_megabytes_gives_a_short_title(project):
    claude_session(project, "one", "Load this:\n" + "1,2,3\n" * 500_000)
    (row,) = listed()
    assert (row["title"][:16], len(row["title"]), row["cwd"]) == ("Load this: 1,2,3", 80, str(project))


def test_a_rewound_codex_session_is_listed_once_by_its_newest_log(project):
    codex_session(project, "one", "Before.", age=20)
    newest = codex_session(project, "one", "After.", age=10)
    assert [session.log for session in list_sessions(None)] == [newest]


def test_a_compressed_codex_log_is_listed(project):
    log = codex_session(project, "one", "Long ago.")
    log.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(log.read_bytes()))
    log.unlink()
    assert [row["title"] for row in listed()] == ["Long ago."]


def test_an_older_gemini_cli_session_is_found_by_the_hash_of_its_folder(project, scratch_home):
    chats = scratch_home / ".gemini/tmp" / hashlib.sha256(bytes(project)).hexdigest() / "chats"
    chats.mkdir(parents=True)
    session = {"sessionId": "one", "messages": [{"id": "1", "type": "user", "content": "Long ago."}]}
    (chats / "session-1.json").write_text(json.dumps(session, indent=2))
    assert [(row["ref"], row["title"]) for row in listed()] == [("gemini:one", "Long ago.")]


def test_damaged_logs_do_not_hide_the_others(project):
    for write in (claude_session, codex_session, gemini_session):
        log = write(project, "good", "Fix it.")
        for number, content in enumerate([b"", b"\xff\xfe{", b'[1]\n{"type": "user", "message": 7, "payl']):
            log.with_stem(f"{log.stem}-{number}").write_bytes(content)
    opencode_session(project, "good", "Fix it.").write_bytes(b"not a database" * 100)
    outcome = run("sessions", "--json")
    assert [row["ref"] for row in json.loads(outcome.out)] == ["claude:good", "codex:good", "gemini:good"]
    assert "Cannot read opencode's sessions" in outcome.err


def test_no_sessions_is_no_error(project):
    assert (listed(), run("sessions").code) == ([], 0)
