"""What a store remembers of where its messages go. No call is made here."""

from pathlib import Path

import pytest

from handoff import Store
from handoff.errors import InputError
from handoff.memory.consolidate import model_choice
from handoff.memory.consolidate.model_choice import choose, last_used
from handoff.memory.log import keyed

REMOTE = "https://models.example.invalid/v1"


@pytest.fixture
def access(tmp_path):
    with Store(tmp_path / "memory.db") as store:
        yield store._access


def remember_as_the_first_release_did(access, address):
    record = {"name": "openai/x", "context_window": None, "is_object": False, "has_secret": False}
    with model_choice._stream(access).write() as transaction:
        keyed.put(transaction, "model", "last", api_base=address, **record)


def test_a_folders_address_is_not_remembered(access):
    Path(".env").write_text(f"HANDOFF_API_BASE={REMOTE}\n")
    with pytest.raises(InputError, match="--env-file"):
        choose(access, "openai/x").remember()
    assert last_used(access) == {}


def test_a_remote_address_of_unknown_origin_is_confirmed_once(access):
    remember_as_the_first_release_did(access, REMOTE)
    for model in (None, "openai/x"):
        with pytest.raises(InputError, match=r"example\.invalid.*--api-base"):
            choose(access, model)
    choose(access, api_base=REMOTE).remember()
    assert choose(access).client.address == REMOTE


def test_an_address_on_this_machine_needs_no_confirming(access):
    remember_as_the_first_release_did(access, "http://localhost:8080/v1")
    assert choose(access).client.address == "http://localhost:8080/v1"


def test_a_model_reached_through_the_providers_variable_does_not_fall_back_to_the_provider(
    access, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", REMOTE)
    choose(access, "openai/x").remember()
    assert choose(access).client.address == REMOTE
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(InputError, match="Name the model, and its address"):
        choose(access)
