"""Which agent and participants a run gives to each conversation, as files move and paths are used again."""

import shutil
from pathlib import Path

import pytest

from handoff import Store, nightly
from tests.memory.ingest.test_identity import JOHN, MARY, write_export
from tests.support.fleet import stored
from tests.support.scripted import ScriptedModel, chat
from tests.support.stored import texts, write_log


@pytest.fixture(autouse=True)
def logs():
    for folder in ("logs/ann", "logs/archive"):
        Path(folder).mkdir(parents=True)


def night(**options):
    report = nightly("logs", model=ScriptedModel(), **options)
    assert report.ok, report
    return report.totals.added


@pytest.mark.parametrize(("agent_from", "agent"), [("file", "ann/a.jsonl"), ("dir", "ann")])
def test_a_moved_log_stays_with_its_agent(db_url, agent_from, agent):
    write_log("logs/ann/a.jsonl", chat(4))
    night(db=db_url, agent_from=agent_from)
    write_log(shutil.move("logs/ann/a.jsonl", "logs/archive/old.jsonl"), chat(5))
    assert night(db=db_url, agent_from=agent_from) == 2
    assert stored(db_url) == {agent: (10, 0)}


def test_a_rotated_log_gives_the_next_customer_an_agent_of_their_own():
    write_log("logs/chat.jsonl", JOHN)
    night()
    shutil.move("logs/chat.jsonl", "logs/chat.1.jsonl")
    write_log("logs/chat.jsonl", MARY)
    assert night() == 4
    write_log("logs/chat.jsonl", [*MARY, *chat(1)])
    assert night() == 2
    assert stored() == {"chat.jsonl": (4, 0), "chat.jsonl#1": (6, 0)}


def test_an_export_in_another_order_keeps_each_conversation_with_its_agent():
    write_export("logs/all.jsonl", [JOHN, MARY, chat(4)])
    night()
    with Store() as store:
        store.agent("all.jsonl#1").forget()
    write_export("logs/all.jsonl", [chat(4, start=20), chat(5), MARY, JOHN])
    assert night() == 10
    assert stored() == {"all.jsonl": (4, 0), "all.jsonl#1": (8, 0), "all.jsonl#2": (10, 0)}


def test_a_renamed_log_does_not_bring_a_forgotten_agent_back(db_url):
    write_log("logs/a.jsonl", chat(4))
    night(db=db_url)
    with Store(db_url) as store:
        store.agent("a.jsonl").forget()
    shutil.move("logs/a.jsonl", "logs/archive/b.jsonl")
    assert (night(db=db_url), stored(db_url)) == (0, {})


def test_participants_can_come_from_a_files_name_and_be_forgotten_by_it():
    write_log("logs/ann/john.jsonl", JOHN), write_log("logs/ann/mary.jsonl", MARY)
    night(agent_from="dir", participants=["{stem}"])
    with Store() as store:
        assert texts(store.agent("ann"), audience=["john"]) == [message.text for message in JOHN]
        assert store.forget("mary").messages == 4
    assert night(agent_from="dir", participants=["{stem}"]) == 0
