"""A run over a coding agent's own folder."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from handoff import Store, nightly
from tests.support.command import run
from tests.support.fleet import stored, write
from tests.support.scripted import ScriptedModel, chat

SESSION = "1ea77228-64f5-4969-ab3b-74fe8eaca288"
THREAD, CHILD = "019c4b2a-7f3e-7a10-8000-0123456789ab", "019c4b2b-0001-7a10-8000-0123456789ab"


def write_lines(path, records):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


def claude_log(path, request, **more):
    shared = {"sessionId": SESSION, "cwd": "/home/me/shop", "timestamp": "2026-03-09T10:00:00Z", **more}
    turns = [("user", "a", None, request), ("assistant", "b", "a", "It is done.")]
    write_lines(
        path,
        [
            shared
            | {"type": role, "uuid": id, "parentUuid": parent, "message": {"role": role, "content": text}}
            for role, id, parent, text in turns
        ],
    )


def codex_log(id, request, source):
    meta = {"type": "session_meta", "payload": {"id": id, "cwd": "/srv/api", "source": source}}
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": request}]}
    write_lines(f"logs/2026/03/09/rollout-{id}.jsonl", [meta, {"type": "response_item", "payload": message}])


def night(**options):
    report = nightly("logs", model=ScriptedModel(), **options)
    assert report.ok, report
    return {name: counts[0] for name, counts in stored().items()}


@pytest.mark.parametrize(("agent_from", "agent"), [("file", "shop/claude-1ea77228"), ("dir", "home-me-shop")])
def test_a_claude_code_session_and_its_subagent_are_one_agent_and_side_files_are_passed_over(
    agent_from, agent
):
    project = Path("logs/-home-me-shop")
    subagent = project / SESSION / "subagents/agent-a1.jsonl"
    claude_log(subagent, "Look for the bug.", agentId="a1", isSidechain=True)
    claude_log(project / f"{SESSION}.jsonl", "Fix the basket.")
    sides = ["README.md", "memory/MEMORY.md", "memory/style.md", f"{SESSION}/tool-results/1.txt"]
    for side in (*(project / name for name in sides), subagent.with_suffix(".meta.json")):
        write_lines(side, [{"not": "a transcript"}])
    write_lines(
        project / f"{THREAD}.jsonl", [{"type": "queue-operation", "sessionId": THREAD}]
    )  # Never used.
    assert night(agent_from=agent_from) == {agent: 4}


def test_a_codex_subagent_belongs_to_the_session_that_spawned_it():
    codex_log(CHILD, "Look for the bug.", {"subagent": {"thread_spawn": {"parent_thread_id": THREAD}}})
    codex_log(THREAD, "Fix the basket.", "cli")
    assert night() == {"api/codex-019c4b2a-7f3e": 2}


def test_excluded_files_and_folders_are_not_read():
    write("logs/a.jsonl"), write("logs/old/b.jsonl", 10), write("logs/team/c.bak", 20)
    assert night(exclude=["old/", "*.bak"]) == {"a.jsonl": 8}


def test_a_ref_names_a_session_and_its_folder_later_adds_no_copy(monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path("claude").absolute()))
    project = "claude/projects/" + re.sub(r"[^A-Za-z0-9]", "-", str(Path.cwd()))
    claude_log(f"{project}/{SESSION}.jsonl", "Fix the basket.", cwd=str(Path.cwd()))
    for path in ("claude:last", "claude:1ea77228", "claude/projects"):
        assert run("nightly", path, "--model", "none").code == 0
        assert [counts[0] for counts in stored().values()] == [2]


def test_python_takes_a_ref_too(monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path("claude").absolute()))
    project = Path("claude/projects", re.sub(r"[^A-Za-z0-9]", "-", str(Path.cwd())))
    claude_log(project / f"{SESSION}.jsonl", "Fix the basket.", cwd=str(Path.cwd()))
    report = nightly("claude:last", model="none")
    assert (report.ok, report.totals.summarized) == (True, 2)


@pytest.mark.parametrize("home", [".claude", "configured"])
def test_of_a_tools_home_only_the_logs_are_read(monkeypatch, home):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path("configured").absolute()))
    claude_log(Path(home, f"projects/-shop/{SESSION}.jsonl"), "Fix the basket.")
    for side in ("history.jsonl", "settings.json", "todos/1.json", "CLAUDE.md"):
        write_lines(Path(home, side), [{"not": "a transcript"}])
    report = nightly(home, model="none")
    assert (report.ok, report.totals.summarized) == (True, 2)


def test_a_list_of_typed_prompts_is_passed_over_but_a_transcript_of_its_name_is_not():
    write_lines(Path("logs/claude/history.jsonl"), [{"display": "Hi", "timestamp": 1, "project": "/shop"}])
    write_lines(Path("logs/codex/history.jsonl"), [{"session_id": THREAD, "ts": 1, "text": "Hi"}])
    write("logs/history.jsonl")
    assert night() == {"history.jsonl": 8}


def test_sessions_of_another_format_with_a_slash_in_their_ids_stay_apart():
    for person in ("ann", "bo"):
        events = [
            {"author": "user", "invocation_id": "1", "content": {"parts": [{"text": f"I am {person}."}]}}
        ]
        write_lines(
            f"logs/{person}.json", [{"id": "1", "app_name": "desk", "user_id": person, "events": events}]
        )
    assert night() == {"ann.json": 1, "bo.json": 1}


def test_a_dry_run_counts_a_sessions_subagents():
    claude_log(f"logs/shop/{SESSION}.jsonl", "Fix the basket.")
    claude_log(f"logs/shop/{SESSION}/subagents/agent-a1.jsonl", "Look.", agentId="a1", isSidechain=True)
    estimate = nightly("logs", model=ScriptedModel(), dry_run=True)
    assert estimate.totals.summarized == sum(night().values()) == 4


def test_a_session_that_was_waiting_is_summarized_with_what_its_files_have_gained():
    class Slow(ScriptedModel):
        async def complete(self, messages, max_tokens):
            await asyncio.sleep(0.3)
            return await super().complete(messages, max_tokens)

    claude_log(f"logs/shop/{SESSION}.jsonl", "Fix the basket.")
    with Store() as store:
        store.agent("shop/claude-1ea77228").append(chat(4))
        assert nightly("logs", db=store, model=Slow()).totals.summarized == 10
        assert store.agents()[0].unsummarized == 0
