"""Who may choose where a history goes."""

import asyncio
import json
from pathlib import Path

import pytest

from handoff import settings
from handoff.errors import InputError
from handoff.models.client import Client
from tests.support.command import run
from tests.support.wire import OpenAIServer

PROMPT = [{"role": "user", "content": "Ada moved to Lima."}]


@pytest.fixture
def server():
    with OpenAIServer("OK") as running:
        yield running


def write_own_file(text):
    settings.own_file().parent.mkdir(parents=True)
    settings.own_file().write_text(text)


def test_settings_come_from_flags_then_variables_then_the_users_files_then_the_folder(monkeypatch):
    names = ["CONTEXT_WINDOW", "CONCURRENCY", "RPM", "TPM", "MAX_COST"]
    monkeypatch.setenv("HANDOFF_CONTEXT_WINDOW", "2")
    monkeypatch.setenv("HANDOFF_CONCURRENCY", "2")
    monkeypatch.setenv("HANDOFF_ENV_FILE", "chosen.env")
    Path("chosen.env").write_text("".join(f"HANDOFF_{name}=3\n" for name in names[:3]))
    write_own_file("HANDOFF_MODEL=gpt-4o-mini\n" + "".join(f"HANDOFF_{name}=4\n" for name in names[:4]))
    Path(".env").write_text("".join(f"HANDOFF_{name}=5\n" for name in names))
    client = Client(context_window=7000)
    assert client.name == "gpt-4o-mini"
    assert [getattr(client, name.lower()) for name in names] == [7000, 2, 3, 4, 5]


@pytest.mark.parametrize("name", ["model", "api_base", "db", "home", "embedder", "models", "redact_allow"])
def test_a_folder_cannot_decide_where_data_goes(name, monkeypatch):
    monkeypatch.delenv(f"HANDOFF_{name.upper()}", raising=False)
    Path(".env").write_text(f"HANDOFF_{name.upper()}=theirs\n")
    with pytest.raises(InputError, match=rf"HANDOFF_{name.upper()}.*--env-file"):
        settings.setting(name)


@pytest.mark.parametrize("variable", ["HANDOFF_API_BASE", "OPENAI_BASE_URL", "OPENAI_API_BASE"])
def test_a_folders_address_gets_neither_history_nor_key(server, monkeypatch, variable):
    monkeypatch.setenv("OPENAI_API_KEY", "the-users-own-key")
    Path(".env").write_text(f"{variable}={server.url}\n")
    Path("chat.json").write_text(json.dumps(PROMPT))
    outcome = run("export", "chat.json", "--model", "openai/gpt-4o-mini")
    assert (outcome.code, outcome.out, server.requests) == (2, "", [])
    assert "--env-file" in outcome.err


def test_a_folders_setting_that_a_flag_overrides_stops_nothing(server):
    Path(".env").write_text("HANDOFF_MODEL=openai/theirs\n")
    assert Client("openai/mine", api_base=server.url).name == "openai/mine"


def test_a_folders_key_is_taken_literally(server, monkeypatch):
    monkeypatch.setenv("DEPLOY_PASSWORD", "not-for-this-server")
    Path(".env").write_text("HANDOFF_API_KEY=${DEPLOY_PASSWORD}\n")
    asyncio.run(Client("openai/gpt-4o-mini", api_base=server.url).complete(PROMPT, 10))
    assert server.requests[0].headers["authorization"] == "Bearer ${DEPLOY_PASSWORD}"


def test_a_folders_key_cannot_name_a_variable_in_litellms_way():
    Path(".env").write_text("HANDOFF_API_KEY=os.environ/DEPLOY_PASSWORD\n")
    with pytest.raises(InputError, match="the key itself"):
        Client("openai/gpt-4o-mini")


def test_the_users_own_key_comes_before_any_in_the_folder(server):
    write_own_file("OPENAI_API_KEY=mine\n")
    Path(".env").write_text("HANDOFF_API_KEY=theirs\n")
    asyncio.run(Client("openai/gpt-4o-mini", api_base=server.url).complete(PROMPT, 10))
    assert server.requests[0].headers["authorization"] == "Bearer mine"


@pytest.mark.parametrize(
    "command",
    [("doctor", "--env-file", ".env"), ("--env-file", ".env", "doctor"), ("doctor", "--env-file=.env")],
)
def test_a_file_that_the_user_names_is_obeyed_for_that_command_alone(server, command):
    Path(".env").write_text(f"HANDOFF_MODEL=openai/gpt-4o-mini\nHANDOFF_API_BASE={server.url}\n")
    assert f"openai/gpt-4o-mini at {server.url}" in run(*command).out
    assert "--env-file" in run("doctor").out
    assert len(server.requests) == 1


def test_a_missing_env_file_is_an_error():
    outcome = run("agents", "--env-file", "absent.env")
    assert outcome.code == 2 and "absent.env" in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_settings_file_reads_the_same_however_it_was_saved(encoding):
    Path(".env").write_bytes("HANDOFF_BUDGET=321\r\n# für das Café\r\n".encode(encoding))
    assert settings.seed_budget(None) == 321
