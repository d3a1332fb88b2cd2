"""Real histories, against facts that were derived from them independently."""

import json

import pytest

from handoff.formats import read

FORMAT_OF = {"pydantic-ai/otel-messages.json": "otel"}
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
            assert facts["last_assistant_text"] in replies[-1], name
        if "tool_calls" in facts:
            assert len(calls) == facts["tool_calls"], name
        for changed in facts.get("files_changed", ()):
            assert any(changed in call.arguments_text for call in calls), name
