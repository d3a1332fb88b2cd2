"""Real histories, against facts that were derived from them independently."""

import json

import pytest

from handoff.calls import command, files_written
from handoff.formats import read

FORMAT_OF = {
    "pydantic-ai/otel-messages.json": "otel",
    "openclaw/synthetic-tool-call.jsonl": "pi",
    "cline/synthetic-api_conversation_history.json": "anthropic",
}
SEARCHES_WITH_NO_MATCH = {"pi/theme-port-v1.jsonl": 1}  # The agent flags these as errors.
FOLDERS = (
    *(
        "aider",
        "anthropic",
        "atif",
        "autogen",
        "chatgpt-export",
        "claude-ai",
        "claude-code",
        "codex",
        "gemini",
    ),
    *("gemini-cli", "langchain", "letta", "locomo", "mini-swe-agent", "openai-chat", "openai-responses"),
    *("openhands", "pydantic-ai", "qmsum", "sharegpt", "swe-agent", "text"),
)


@pytest.mark.parametrize("folder", FOLDERS)
def test_real_files_read_as_expected(corpus, folder):
    everything = json.loads((corpus / "EXPECTED.json").read_text(encoding="utf-8"))
    files = {name: facts for name, facts in everything.items() if name.startswith(f"{folder}/")}
    assert files
    for name, facts in files.items():
        history = read(corpus / name, conversation=0)
        asked = [message.text for message in history.messages if message.role == "user"]
        replies = [
            message.text for message in history.messages if message.role == "assistant" and message.text
        ]
        calls = [call for message in history.messages for call in message.tool_calls]
        assert history.format == FORMAT_OF.get(name, folder), name
        assert not any("unknown" in warning for warning in history.warnings), name
        if folder == "qmsum":  # Its fact is the first long turn.
            assert any(facts["first_user_text"] in text for text in asked), name
        elif "first_user_text" in facts:
            assert facts["first_user_text"] in asked[0], name
        if "last_assistant_text" in facts:
            assert facts["last_assistant_text"].lstrip("\ue203") in replies[-1], name
        if "tool_calls" in facts and "terminus" not in name:  # Its count leaves out calls typed as text.
            assert len(calls) == facts["tool_calls"], name
        for changed in facts.get("files_changed", ()):
            assert any(path.endswith(changed) for call in calls for path in files_written(call)), name


def test_real_files_of_further_agents_read_as_expected(corpus):
    everything = json.loads((corpus / "EXPECTED-MORE.json").read_text(encoding="utf-8"))
    assert everything
    for name, facts in everything.items():
        history, folder = read(corpus / name, conversation=0), name.partition("/")[0]
        asked = [message.text for message in history.messages if message.role == "user"]
        replies = [one.text for one in history.messages if one.role == "assistant" and one.text]
        statuses = [call.status for message in history.messages for call in message.tool_calls]
        assert (history.format, history.warnings) == (FORMAT_OF.get(name, folder), ()), name
        assert facts["first_user"] in asked[0], name
        assert facts["last_assistant"] in replies[-1], name
        failures = facts["failed_calls"] - SEARCHES_WITH_NO_MATCH.get(name, 0)
        assert (len(statuses), statuses.count("failed")) == (facts["tool_calls"], failures), name


def test_logs_of_the_real_programs_show_the_edit_and_the_failure(corpus):
    logs = sorted((corpus / "scripted").iterdir())
    assert logs
    for log in logs:
        history = read(log)
        calls = [call for message in history.messages for call in message.tool_calls]
        assert (history.warnings, history.workspace.folder) == ((), "/home/dev/project"), log.name
        assert [path.rpartition("/")[2] for call in calls for path in files_written(call)] == ["greet.py"]
        assert [command(call) for call in calls if call.status != "ok"] == ["python3 -B check.py"], log.name
        assert history.id
