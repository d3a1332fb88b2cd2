import json

import pytest

from handoff import Store, nightly
from tests.support.stored import said


@pytest.fixture
def store(db_url):
    with Store(db_url) as opened:
        yield opened


def test_an_agent_that_held_only_a_forgotten_person_is_gone_and_stays_gone(store, tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    talk = [{"role": "user", "content": "Book a van."}, {"role": "assistant", "content": "Booked."}]
    for person in ("ana", "ben"):
        (logs / f"{person}.json").write_text(json.dumps(talk).replace("van", f"van for {person}"))
    nightly(logs, db=store, model="none", participants=["{stem}"])
    store.forget("ana")
    assert [one.name for one in store.agents()] == ["ben.json"]
    with (logs / "ana.json").open("a") as file:
        file.write("\n")
    assert nightly(logs, db=store, model="none", participants=["{stem}"]).ok
    assert [one.name for one in store.agents()] == ["ben.json"]


def test_a_run_with_no_model_leaves_no_agent_stale_until_its_next_message(store):
    agent = store.agent("bar")
    agent.append(said("Order limes."), participants=["ben"])
    agent.consolidate(model="none")
    assert store.agents()[0].waiting_since is None
    agent.append(said("Order ice."), participants=["ben"])
    [status] = store.agents()
    assert status.consolidated < status.waiting_since <= status.written
