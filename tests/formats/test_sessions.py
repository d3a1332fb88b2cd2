"""Coding sessions as they really go: rewound, steered, compacted, failing late, and in several files."""

import json
import sqlite3
from contextlib import closing

import pytest
import zstandard

from handoff.calls import files_written, todos
from handoff.errors import InputError
from handoff.formats import read
from handoff.messages import Workspace
from handoff.wrapper import wrap
from tests.formats.agent_samples import opencode_message, opencode_tool, pi_line
from tests.formats.samples import (
    ASK,
    SAMPLES,
    WHEN,
    assistant,
    calls,
    claude_line,
    codex_line,
    jsonl,
    text,
    turns,
    user,
)

PATCH = "*** Begin Patch\n*** Update File: a.py\n*** End Patch"


def said(history):
    return [message.text for message in history.messages if message.role == "user"]


def changed(history):
    return [path for call in calls(history) for path in files_written(call)]


def claude_call(name, arguments, output="done", **fields):
    use = {"type": "tool_use", "id": f"{name}{arguments}", "name": name, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": use["id"], "content": output}
    return [claude_line(assistant([use]), **fields), claude_line(user([result]), **fields)]


def codex_call(name, arguments, output="done", event=None):
    id = f"{name}{arguments}"
    return [
        codex_line({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}),
        *([codex_event(type="item_completed", item=event)] if event else []),
        codex_line({"type": "function_call_output", "call_id": id, "output": output}),
    ]


def codex_event(**payload):
    return {"type": "event_msg", "payload": payload}


def codex_meta(id, base=None, end=None, **fields):
    history_base = base and {"thread_id": base, "end_ordinal_exclusive": end}
    return {"type": "session_meta", "payload": {"id": id, "history_base": history_base, **fields}}


def gemini_line(id, kind, words, **fields):
    return {"id": id, "type": kind, "content": words, **fields}


def save(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(jsonl(lines))
    return path


EDIT = {"file_path": "a.py"}
REWOUND = {
    "claude-code": [
        claude_line(user("Kept"), uuid="1", parentUuid=None),
        claude_line(assistant("Ok"), uuid="2", parentUuid="1"),
        claude_line(user("Dropped"), uuid="3", parentUuid="2"),
        *claude_call("Edit", EDIT),
        *claude_call("Read", EDIT),
        claude_line(user("Instead"), uuid="4", parentUuid="2"),
    ],
    "codex": [
        *(codex_line(user(words)) for words in ("Kept", "Dropped")),
        *codex_call("apply_patch", PATCH),
        codex_event(type="thread_rolled_back", num_turns=1),
        codex_line(user("Instead")),
    ],
    "gemini-cli": [
        gemini_line("1", "user", "Kept"),
        gemini_line("2", "user", "Dropped"),
        gemini_line(
            "3", "gemini", "Dropped", toolCalls=[{"name": "replace", "args": EDIT, "status": "success"}]
        ),
        {"$rewindTo": "2"},
        gemini_line("4", "user", "Instead"),
    ],
    "pi": [
        pi_line("user", "Kept", "1"),
        pi_line("user", "Dropped", "2", "1"),
        pi_line("assistant", [{"type": "toolCall", "name": "edit", "arguments": EDIT}], "3", "2"),
        pi_line("toolResult", "done", "4", "3"),
        pi_line("user", "Instead", "5", "1"),
    ],
    "opencode": {
        "info": {"revert": {"messageID": "m"}},
        "messages": [
            *(opencode_message("user", text(words)) for words in ("Kept", "Instead")),
            opencode_message("user", text("Dropped"), id="m"),
            opencode_message("assistant", opencode_tool("edit", EDIT, output="done")),
        ],
    },
}


@pytest.mark.parametrize("name", REWOUND)
def test_rewound_turns_are_gone_and_their_edits_stay(name):
    history = read(REWOUND[name])
    assert (history.format, said(history), changed(history)) == (name, ["Kept", "Instead"], ["a.py"])
    assert len(calls(history)) == 1
    assert "Dropped" not in history.model_dump_json()


def test_a_turn_is_live_when_its_parent_is_missing_or_the_user_came_back_to_it():
    parents = {"a": None, "b": "a", "c": "a", "d": "b", "e": "elsewhere"}
    lines = [claude_line(user(id), uuid=id, parentUuid=parent) for id, parent in parents.items()]
    assert said(read(lines)) == ["a", "b", "d", "e"]


@pytest.mark.parametrize(
    "message",
    [
        f"<system_instruction>\nNever look.\n</system_instruction>\n\n{ASK}",
        f"{ASK}\n<hook_context>Never look.</hook_context>",
        f"<command-name>/ask</command-name><command-args>{ASK}</command-args>",
        f"<command-name>/model</command-name><local-command-stdout>Set</local-command-stdout>\n{ASK}",
    ],
)
def test_only_what_was_typed_is_the_users_in_any_agents_log(message):
    logs = (
        [claude_line(user(message))],
        [codex_line(user(message))],
        [{"projectHash": "p"}, gemini_line("1", "user", message)],
    )
    assert [said(read(log)) for log in logs] == [[ASK]] * 3


def test_words_typed_mid_turn_are_the_users_once_unless_taken_back():
    def queued(words, leaving):
        return [
            {"type": "queue-operation", "operation": "enqueue", "content": words},
            {"type": "queue-operation", "operation": leaving},
        ]

    lines = [
        *queued(ASK, "dequeue"),
        claude_line(user(ASK)),
        *queued("No", "popAll"),
        *queued("Bay 5", "remove"),
    ]
    attached = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Bay 5"}}
    assert said(read(lines)) == said(read([*lines, attached])) == [ASK, "Bay 5"]


def test_a_seed_from_a_gemini_hook_is_unescaped():
    seed = wrap("Earlier work.", "k")
    context = f"<hook_context>{seed.replace('<', '&lt;').replace('>', '&gt;')}</hook_context>"
    history = read([{"projectHash": "p"}, gemini_line("1", "user", [{"text": ASK}, {"text": context}])])
    assert turns(history) == [("system", "hook", seed), ("user", None, ASK)]


def test_a_goal_is_the_users_once_without_its_boilerplate():
    goal = f"<codex_internal_context>Never stop.<objective>{ASK}</objective></codex_internal_context>"
    assert said(read([codex_line(user(goal)), codex_line(assistant("Ok")), codex_line(user(goal))])) == [ASK]


def test_gemini_compression_repeats_no_turn_and_its_summary_is_not_the_users():
    first = [gemini_line("1", "user", ASK), gemini_line("2", "gemini", "17")]
    summary = "<state_snapshot>Counted.</state_snapshot>"
    written = [
        gemini_line("3", "user", summary),
        gemini_line("4", "gemini", "Got it."),
        gemini_line("5", "user", ASK),
    ]
    history = read(
        [*first, *written, {"$patch": {"removeIds": ["1", "2"]}}, gemini_line("6", "user", "More")]
    )
    assert [message.text for message in history.messages] == [ASK, "17", summary, "More"]
    assert (said(history), history.warnings) == ([ASK, "More"], ())


SCRIPT = 'await tools.exec_command({cmd: "make"})'
COMPLETED = "Script completed\nWall time 1.0 seconds\nOutput:\n"
ENDED = {"type": "CommandExecution", "command": ["bash", "-lc", "make"], "exit_code": 2}
BACKGROUND = claude_call("Bash", {"command": "make"}, "Command running in background with ID: b1")
NOTIFIED = "<task-notification><task-id>b1</task-id>Failed with exit code 2</task-notification>"
FAILURES = {
    "script": codex_call("exec", SCRIPT, COMPLETED.replace("completed", "failed")),
    "event": codex_call("exec", SCRIPT, COMPLETED, ENDED),
    "wait": [
        *codex_call("exec", SCRIPT, COMPLETED.replace("completed", "running with cell ID 4")),
        *codex_call("wait", {"cell_id": "4"}, COMPLETED + '{"session_id": 7, "output": ""}'),
        *codex_call(
            "exec", "tools.write_stdin({session_id: 7})", COMPLETED + '{"exit_code": 2, "output": ""}'
        ),
    ],
    "poll": [
        *BACKGROUND,
        *claude_call("BashOutput", {"bash_id": "b1"}, "<status>x</status><exit_code>2</exit_code>"),
    ],
    "notification": [*BACKGROUND, claude_line(user(NOTIFIED))],
    "wrapper": claude_call(
        "Bash", "make", "<untrusted_context>\nOutput: no\nExit Code: 2\n</untrusted_context>"
    ),
    "metadata": [
        opencode_message("assistant", opencode_tool("bash", "make", output="", metadata={"exit": 2}))
    ],
    "typed": [
        assistant("<function=bash><parameter=command>make</parameter></function>"),
        user("EXECUTION RESULT of [bash]:\nno\n[Command finished with exit code 2]"),
    ],
    "error type": [
        assistant([{"type": "tool-call", "toolName": "book"}]),
        {
            "role": "tool",
            "content": [{"type": "tool-result", "output": {"type": "error-text", "value": "Full"}}],
        },
    ],
    "error state": [{"role": "assistant", "parts": [{"type": "tool-book", "state": "output-error"}]}],
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_is_seen_wherever_the_log_puts_it(name):
    history = read(FAILURES[name])
    assert (calls(history)[0].status, said(history)) == ("failed", [])


def test_a_command_that_never_ended_has_no_result():
    assert calls(read(BACKGROUND))[0].status == "no_result"


def test_a_list_kept_through_create_and_update_calls_is_known_whole():
    lines = [
        *(
            one
            for at in "123"
            for one in claude_call("TaskCreate", {"subject": f"Job {at}"}, f"Task #{at} created")
        ),
        *claude_call("TaskUpdate", {"taskId": "1", "status": "deleted"}),
        *claude_call("TaskUpdate", {"taskId": "3", "status": "in_progress"}),
    ]
    assert todos(calls(read(lines))[-1]) == [("Job 2", "pending"), ("Job 3", "in progress")]


def test_only_an_approved_plan_gives_steps():
    plan, steps = "# Move\n1. Copy\n2. Check", [("Copy", "planned"), ("Check", "planned")]
    assert todos(calls(read(claude_call("ExitPlanMode", {"plan": plan})))[0]) == steps
    assert todos(calls(read(claude_call("ExitPlanMode", {"plan": plan}, "Error: rejected")))[0]) is None
    proposal = [
        codex_line(assistant(f"<proposed_plan>{plan}</proposed_plan>")),
        codex_line(user("Implement the plan.")),
    ]
    assert todos(calls(read(proposal))[0]) == steps


def test_a_fork_has_its_past_through_rewinds_and_compressed_files(tmp_path):
    base = [
        codex_meta("A"),
        codex_line(user("One")),
        codex_line(user("Dropped")),
        *codex_call("apply_patch", PATCH),
    ]
    archived = tmp_path / "archived_sessions" / "rollout-1-A.jsonl.zst"
    archived.parent.mkdir()
    archived.write_bytes(zstandard.compress(jsonl(base).encode()))
    rewound = [codex_meta("A", "A", 2), codex_line(user("Two")), codex_line(user("Elsewhere"))]
    save(tmp_path / "sessions/1/rollout-2-A_B.jsonl", rewound)
    fork = save(
        tmp_path / "sessions/2/rollout-3-C.jsonl", [codex_meta("C", "B", 2), codex_line(user("Three"))]
    )
    history = read(fork)
    assert (history.id, said(history), changed(history)) == ("C", ["One", "Two", "Three"], ["a.py"])
    archived.unlink()
    assert (said(read(fork)), "thread A" in read(fork).warnings[0]) == (["Two", "Three"], True)


def test_a_subagents_changes_come_from_its_own_log_and_a_missing_log_is_named(tmp_path):
    own = {"isSidechain": True, "agentId": "x1"}
    steps = [
        claude_line(user("Edit it"), **own),
        *claude_call("Read", EDIT, **own),
        *claude_call("Edit", EDIT, **own),
    ]
    child = save(tmp_path / "s/subagents/agent-x1.jsonl", steps)
    parent = [claude_line(user(ASK)), *claude_call("Agent", {}, toolUseResult={"agentId": "x2"})]
    history = read(save(tmp_path / "s.jsonl", parent))
    assert (said(history), changed(history), len(calls(history))) == ([ASK], ["a.py"], 2)
    assert "x2" in history.warnings[0]
    assert (history.id, read(child).id, read(child).messages[0].speaker) == ("s", "s/x1", "task")


def test_the_workspace_is_the_first_folder_and_a_later_one_is_part_of_a_path():
    lines = [
        claude_line(user(ASK), cwd="/yard", gitBranch="main"),
        *claude_call("Bash", "touch a", cwd="/yard/bay"),
    ]
    assert (read(lines).workspace, changed(read(lines))) == (
        Workspace(folder="/yard", branch="main"),
        ["bay/a"],
    )
    meta = codex_meta("A", cwd="/yard", git={"branch": "b", "commit_hash": "c0"})
    assert read([meta, codex_line(user(ASK))]).workspace == Workspace(folder="/yard", branch="b", commit="c0")


def test_words_are_dated_in_the_logs_zone_or_the_one_given():
    lines = [{"type": "turn_context", "payload": {"timezone": "Pacific/Honolulu"}}, codex_line(user(ASK))]
    assert (WHEN[:10], read(lines).messages[0].date) == ("2024-03-05", "2024-03-04")
    assert read(lines, timezone="Asia/Tokyo").messages[0].time.hour == 18
    with pytest.raises(InputError, match="no time zone named 'Mars'"):
        read(lines, timezone="Mars")


def test_a_providers_compaction_is_read_as_a_summary():
    history = read([assistant([{"type": "compaction", "content": "So far."}, text("Next.")])])
    assert turns(history) == [("system", "compaction summary", "So far."), ("assistant", None, "Next.")]


def test_goose_database_is_read_and_any_other_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "sessions.db")) as database, database:
        database.execute("CREATE TABLE sessions AS SELECT 's' AS id, '/yard' AS working_dir")
        with pytest.raises(InputError, match="not Goose's"):
            read(tmp_path / "sessions.db")
        database.execute("CREATE TABLE messages (session_id, role, content_json)")
        rows = [(one["role"], json.dumps(one["content"])) for one in SAMPLES["goose"]["conversation"]]
        database.executemany("INSERT INTO messages VALUES ('s', ?, ?)", rows)
    assert read(tmp_path / "sessions.db") == read(SAMPLES["goose"])


@pytest.mark.parametrize(
    ("reply", "misfit"),
    [
        (assistant([{"type": "invoke_tool", "name": "pay"}]), "content of type 'invoke_tool'"),
        (assistant("Paid.") | {"tool_uses": [{"name": "pay"}]}, "the field 'tool_uses'"),
        ({"role": "assistant", "body": "Paid."}, "the field 'body'"),
        ({"type": "agent_turn", "text": "Paid."}, "records of type 'agent_turn'"),
    ],
)
def test_a_file_that_would_lose_a_call_or_a_turn_is_refused(reply, misfit):
    content = json.dumps([user(ASK), reply]).encode()
    with pytest.raises(InputError, match=f"nearest format, openai-chat, does not explain {misfit}"):
        read(content)
    assert misfit in " ".join(read(content, format="openai-chat").warnings)
    assert misfit in " ".join(read([user(ASK), reply]).warnings)


def test_an_unknown_file_is_refused_with_the_nearest_format_and_what_it_lacks():
    with pytest.raises(InputError, match="nearest format is chatgpt-export, but it lacks mapping"):
        read({"current_node": "a", "title": "Crates", "nodes": {"a": {"parent": None}}})
