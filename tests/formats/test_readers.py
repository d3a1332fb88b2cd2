import json
from datetime import datetime

import pytest

from handoff.formats import read, registry
from handoff.wrapper import wrap
from tests.formats.samples import (
    API_KEY,
    ASK,
    LOOPGPT,
    OUTPUT,
    REPLY,
    SAMPLES,
    TOOL_RESULT,
    TOOL_USE,
    WITH_A_CALL,
    assistant,
    calls,
    claude_line,
    codex_line,
    encoded,
    text,
    turns,
    user,
)

SEED = wrap("Earlier work.", "k1")


def test_every_format_has_a_sample():
    assert {kind.name for kind in registry.list_formats()} == {name.partition("/")[0] for name in SAMPLES}


@pytest.mark.parametrize("name", SAMPLES)
def test_format_is_detected_and_only_the_person_is_the_user(name):
    history = read(encoded(SAMPLES[name]))
    asked = [message.text for message in history.messages if message.role == "user"]
    replies = [message.text for message in history.messages if message.role == "assistant"]
    assert history.format == name.partition("/")[0]
    if name in ("qmsum", "locomo"):
        assert asked == [ASK, REPLY]
    else:
        assert (asked, replies[-1]) == ([ASK], REPLY)


@pytest.mark.parametrize("name", WITH_A_CALL)
def test_call_holds_its_result(name):
    assert [(call.result, call.status) for call in calls(read(encoded(SAMPLES[name])))] == [(OUTPUT, "ok")]


@pytest.mark.parametrize("name", [name for name, sample in WITH_A_CALL.items() if isinstance(sample, list)])
def test_unknown_record_is_counted_and_changes_nothing(name):
    history = read([*SAMPLES[name], {"type": "hologram"}])
    assert history.messages == read(SAMPLES[name]).messages
    assert "Skipped 1 record" in history.warnings[-1]


def test_claude_code_reply_split_over_lines_is_one_message():
    second = TOOL_USE | {"id": "c2"}
    lines = [
        claude_line(assistant([text("Counting.")]) | {"id": "m"}),
        claude_line(assistant([TOOL_USE]) | {"id": "m"}),
        claude_line(user([TOOL_RESULT])),
        claude_line(assistant([second]) | {"id": "m"}),
    ]
    (message,) = read(lines).messages
    assert (message.text, [call.status for call in message.tool_calls]) == ("Counting.", ["ok", "no_result"])


def test_claude_code_harness_lines_are_not_the_users_words():
    lines = [
        claude_line(user("<command-name>/exit</command-name>")),
        claude_line(user("<local-command-stdout>Bye</local-command-stdout>")),
        claude_line(assistant("No response requested.")),
        claude_line(user("<command-name>/review</command-name><command-args>12</command-args>")),
        claude_line(user("Always be thorough."), isMeta=True),
        claude_line(user("<bash-input>ls</bash-input>")),
        claude_line(user("So far: little."), isCompactSummary=True),
        claude_line(user("Look around."), isSidechain=True),
        claude_line(user([text("<ide_opened_file>a.py</ide_opened_file>"), text(ASK)])),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And bay 5."}},
    ]
    assert turns(read(lines)) == [
        ("system", "command", "/review"),
        ("user", None, "12"),
        ("system", None, "Always be thorough."),
        ("system", "shell", "$ ls"),
        ("system", "compaction summary", "So far: little."),
        ("system", "subagent task", "Look around."),
        ("user", None, ASK),
        ("user", None, "And bay 5."),
    ]


@pytest.mark.parametrize(
    "line",
    [
        {
            "type": "attachment",
            "sessionId": "s",
            "attachment": {"type": "hook_additional_context", "content": [SEED]},
        },
        claude_line(
            user(f"<system-reminder>\nSessionStart hook additional context: {SEED}\n</system-reminder>")
        ),
        codex_line({"role": "developer", "content": [text("Sandbox rules."), text(SEED)]}),
    ],
)
def test_seed_from_a_hook_is_a_system_message_of_its_own(line):
    assert turns(read([line]))[-1] == ("system", "hook", SEED)


def test_codex_harness_messages_are_not_the_users_words():
    report = json.dumps({"status": {"completed": "All counted."}})
    contents = [
        "<environment_context>x</environment_context>",
        f"<subagent_notification>{report}</subagent_notification>",
    ]
    assert turns(read([codex_line(user(content)) for content in contents])) == [
        ("system", None, contents[0]),
        ("system", "subagent", "Finished:\nAll counted."),
    ]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("exited with code 0", "ok"),
        ("exited with code 2", "failed"),
        ("running with session ID 7", "no_result"),
    ],
)
def test_codex_command_gets_its_status_from_the_later_poll(ending, status):
    def exchange(name, arguments, state):
        output = f"Chunk ID: a1\nWall time: 1.0 seconds\nProcess {state}\nOutput:\nworking"
        yield codex_line({"type": "function_call", "call_id": name, "name": name, "arguments": arguments})
        yield codex_line({"type": "function_call_output", "call_id": name, "output": output})

    start = exchange("exec_command", '{"cmd": "make"}', "running with session ID 7")
    command, _ = calls(read([*start, *exchange("write_stdin", '{"session_id": 7}', ending)]))
    assert command.status == status
    assert command.result == ("Exit code 2\nworking" if status == "failed" else "working")


def test_hosted_search_is_a_notice_and_cited_text_stays_one_sentence():
    search = {"type": "server_tool_use", "name": "web_search", "input": {"query": "tides"}}
    content = [search, text("High tide is "), text("at six.") | {"citations": [{}]}]
    assert turns(read([assistant(content)])) == [
        ("system", "hosted tool", 'web_search {"query": "tides"}'),
        ("assistant", None, "High tide is at six."),
    ]


def test_newest_reply_of_a_litellm_log_is_kept():
    log = {"messages": [user(ASK)], "response": {"choices": [{"message": assistant(REPLY)}]}}
    assert turns(read(log))[-1] == ("system", "newest model reply", REPLY)


def test_locomo_keeps_session_dates_and_not_the_answers():
    history = read(SAMPLES["locomo"])
    assert [message.time for message in history.messages] == [datetime(2024, 3, 5, 0, 5), None]
    assert "seventeen" not in history.model_dump_json()


def test_letta_memory_blocks_are_notices():
    assert turns(read(SAMPLES["letta"]))[0] == ("system", "memory block: human", "Works nights.")


def test_loopgpt_key_does_not_survive_even_when_echoed():
    history = read(LOOPGPT | {"history": [assistant(f"The key is {API_KEY}.")]})
    assert API_KEY not in history.model_dump_json()
    assert history.messages[-1].text == "The key is [REDACTED]."


def test_aider_edit_is_a_call_and_a_models_heading_is_not_the_user():
    log = SAMPLES["aider"] + "\n#### /ask why?  \n\n#### Reasons\nTwo.\n\n#### /exit  \n"
    history = read(log.encode())
    assert [(call.name, call.arguments, call.status) for call in calls(history)] == [
        ("edit", {"path": "a.py"}, "ok")
    ]
    assert turns(history)[2:] == [("user", None, "why?"), ("assistant", None, "#### Reasons\nTwo.")]


@pytest.mark.parametrize(
    ("opening", "role"), [("What is a pallet?", "user"), ("How can I help?", "assistant")]
)
def test_inverted_autogen_roles_are_told_from_a_greeting(opening, role):
    chat = [
        {"content": opening, "role": "assistant"},
        {"content": "A flat wooden base. " * 5, "role": "user"},
    ]
    history = read(chat)
    assert history.messages[0].role == role
    assert bool(history.warnings) == (role == "user")
    assert read(chat, format="openai-chat").messages[0].role == "assistant"


def test_openhands_command_that_is_still_running_has_no_result():
    *start, running, _ = SAMPLES["openhands"]
    (call,) = calls(read([*start, running | {"extras": {"metadata": {"exit_code": -1}}}]))
    assert (call.result, call.status) == (OUTPUT, "no_result")
