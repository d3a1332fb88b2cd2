"""What the coding agents' logs say about edits, commands and the person who steers them."""

import json

import pytest

from handoff.calls import command, files_written
from handoff.formats import read
from tests.formats.samples import (
    assistant,
    calling,
    calls,
    claude_line,
    codex_line,
    openai_call,
    tool,
    turns,
    user,
)

SESSION = "# aider chat started at 2024-03-05 09:30:00\n\n> Aider v0.5  \n> Git repo: .git  \n\n"
REJECTED = (
    "The user doesn't want to proceed with this tool use. "
    "To tell you how to proceed, the user said:\nUse tabs."
)


def edits(history):
    return [(path, call.status) for call in calls(history) for path in files_written(call)]


def asked(history):
    return [message.text for message in history.messages if message.role == "user"]


def screen(output, open_file):
    return user(f"{output}\n(Open file: {open_file})\n(Current directory: /w)\nbash-$")


def action(line):
    return assistant(line) | {"action": line}


def atif(*steps):
    return {"schema_version": "ATIF-v1.5", "steps": [{"source": "user", "message": "Go."}, *steps]}


def test_a_swe_agent_edit_changes_the_file_that_is_open():
    history = [
        user("Fix it."),
        *(action("create try.py"), screen("", "/w/try.py")),
        *(action('open "src/a b.py" 9'), screen("", "/w/src/a b.py")),
        *(action("edit 1:2\nif a > b.c\nend_of_edit"), screen("Your edit was not applied", "/w/src/a b.py")),
        *(calling(openai_call(name="insert", arguments={"text": "x"})), tool("Done.")),
        *(action("str_replace_editor view /w/c.py"), user("OBSERVATION:\n1 x")),
        *(action("str_replace_editor insert /w/c.py --new_str y"), user("OBSERVATION:\nError: no line")),
    ]
    assert edits(read({"trajectory": [], "history": history})) == [
        ("try.py", "ok"),
        ("src/a b.py", "failed"),
        ("src/a b.py", "ok"),
        ("/w/c.py", "failed"),
    ]


def test_one_screen_answers_a_batch_of_terminus_commands():
    batch = [
        {"tool_call_id": keys, "function_name": "bash_command", "arguments": {"keystrokes": keys}}
        for keys in ("cd w\n", "ls\n")
    ]
    step = {"source": "agent", "tool_calls": batch, "observation": {"results": [{"content": "a.py"}]}}
    assert [(command(call), call.status, call.result) for call in calls(read(atif(step)))] == [
        ("cd w", "ok", ""),
        ("ls", "ok", "a.py"),
    ]


@pytest.mark.parametrize(
    "reply",
    [
        json.dumps({"commands": [{"keystrokes": 'echo "x" > a.py\n'}]}),
        '<commands><keystrokes duration="1">echo "x" > a.py\n</keystrokes></commands>',
        '<function=execute_bash>\n<parameter=command>echo "x" > a.py</parameter>\n</function>',
    ],
)
def test_a_command_in_a_replys_text_counts_once_it_was_answered(reply):
    step = {"source": "agent", "message": reply, "observation": {"results": [{"content": "$"}]}}
    assert [command(call) for call in calls(read(atif(step)))] == ['echo "x" > a.py']
    assert calls(read(atif(step | {"observation": None}))) == []


NOT_RUN = tool('{"returncode": -1}') | {"extra": {"exception_info": "action was not executed"}}
WRITING = calling(openai_call(name="bash", arguments={"command": "echo x > a.py"}))


@pytest.mark.parametrize("turn", [[assistant("```bash\necho x > a.py\n```")], [WRITING, NOT_RUN]])
def test_a_command_rejected_in_mini_swe_agent_failed_and_the_reason_is_the_users(turn):
    no = user("Commands not executed. The user rejected your commands with the following message: Use tabs.")
    history = read({"trajectory_format": "mini-swe-agent-1.1", "messages": [user("Go."), *turn, no]})
    assert (edits(history), asked(history)) == ([("a.py", "failed")], ["Go.", "Use tabs."])


def test_mini_swe_agents_submission_is_the_result_of_its_last_command():
    messages = [user("Go."), WRITING, NOT_RUN, {"role": "exit", "content": "+x"}]
    history = read({"trajectory_format": "mini-swe-agent-1.1", "messages": messages})
    assert [(call.status, call.result) for call in calls(history)] == [("ok", "+x")]


def test_a_commands_output_in_aider_is_not_the_models_reply():
    log = f"{SESSION}#### /test make  \n> one\ntwo\n  \nthree  \n\n> A quote.\n\nIt broke.\n"
    assert turns(read(log.encode())) == [
        ("system", "command", "/test make"),
        ("system", "aider", "one\ntwo\n\nthree"),
        ("assistant", None, "> A quote.\n\nIt broke."),
    ]


def test_a_question_that_aider_logs_twice_is_asked_once():
    log = f"{SESSION}#### /ask Why?  \n\n####  Why?  \n\nBecause.\n\n#### Why?  \n"
    assert [text for _, _, text in turns(read(log.encode()))] == ["Why?", "Because.", "Why?"]


def test_aiders_missed_edits_and_shell_commands_are_calls():
    output = (
        "## SearchReplaceNoExactMatch: This SEARCH block failed to exactly match lines in b.py",
        "Applied edit to a.py",
        "Run shell command? (Y)es/(N)o [Yes]: y",
        "Running make",
    )
    log = f"{SESSION}#### Go.  \n\nHere.\n\n" + "".join(f"> {line}  \n" for line in output)
    history = read(log.encode())
    assert edits(history) == [("a.py", "ok"), ("b.py", "failed")]
    assert command(calls(history)[-1]) == "make"


def claude_result(content, is_error=False, **fields):
    use = {"type": "tool_use", "id": "c1", "name": "Edit", "input": {"file_path": "a.py"}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": content, "is_error": is_error}
    return read([claude_line(assistant([use])), claude_line(user([result]), **fields)])


def test_a_reason_for_rejecting_a_claude_code_call_is_the_users():
    history = claude_result(f"{REJECTED}\n\nNote: The user's next message may hold more.", is_error=True)
    assert (edits(history), asked(history)) == ([("a.py", "failed")], ["Use tabs."])


def test_output_that_only_quotes_a_rejection_is_not_the_users():
    assert asked(claude_result(REJECTED)) == asked(claude_result(f"Exit code 1\n{REJECTED}", True)) == []


def test_an_answer_to_claude_codes_question_is_the_users():
    history = claude_result("Answered.", toolUseResult={"questions": [], "answers": {"Which?": "SQLite"}})
    assert asked(history) == ["SQLite (asked: Which?)"]


def test_another_agents_message_is_a_notice():
    queued = {"type": "queued_command", "prompt": "Done.", "origin": {"kind": "peer"}}
    logs = (
        [claude_line(user("Done."), origin={"kind": "peer"}), {"type": "file-history-delta"}],
        [{"type": "attachment", "sessionId": "s", "attachment": queued}],
        [
            codex_line({"type": "reasoning"}),
            {"type": "world_state", "payload": {}},
            {"type": "inter_agent_communication", "payload": {"content": "Done."}},
        ],
    )
    for history in map(read, logs):
        assert (turns(history), history.warnings) == ([("system", "subagent", "Done.")], ())


def test_a_call_that_openhands_only_hosts_is_read_once():
    event = {"kind": "ACPToolCallEvent", "source": "agent", "tool_call_id": "c1", "tool_kind": "edit"}
    events = [
        event | {"status": status, "raw_input": {"path": "a.py"}} for status in ("pending", "completed")
    ]
    assert edits(read({"items": events})) == [("a.py", "ok")]


def test_auto_gpts_parallel_commands_are_all_read():
    tools = [{"name": "write_file", "arguments": {"filename": name}} for name in ("a.py", "b.py")]
    episode = {"action": {"use_tool": tools[0], "use_tools": tools}, "result": {"status": "success"}}
    history = read({"ai_profile": {"ai_name": "Ed"}, "history": {"episodes": [episode]}})
    assert [path for path, _ in edits(history)] == ["a.py", "b.py"]


def test_a_chat_with_an_ai_profile_of_its_own_is_not_auto_gpt():
    assert asked(read({"ai_profile": {"id": 7}, "messages": [user("Go.")]})) == ["Go."]


def test_a_reason_for_denying_a_letta_call_is_the_users():
    denial = {"role": "approval", "approve": False, "denial_reason": "Not on Fridays."}
    assert asked(read({"core_memory": [], "messages": [denial]})) == ["Not on Fridays."]
