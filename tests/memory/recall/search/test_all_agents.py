"""One search over every agent, and the list of agents."""

import pytest

from handoff import InputError, Store
from handoff.memory.recall.search import postings
from tests.support.command import run
from tests.support.scripted import assistant, user
from tests.support.stored import said


@pytest.fixture(autouse=True)
def fleet(store):
    store.agent("bar").append(said("The heron took a fish.", "2026-03-01T10:00+00:00"), participants=["ana"])
    store.agent("bar").append(said("Hi.") + said("Count the glasses, please."), participants=["ben"])
    store.agent("pond").append(said("Herons nest by the pond.", "2026-03-09T10:00+00:00"))
    store.agent("shed").append(said("The herondry is no bird."), participants=["ana", "ben"])


def agents_in(found):
    return sorted(memory.agent for memory in found)


def test_it_names_the_agent_the_date_and_the_message(db_url):
    lines = run("recall", "--all", "heron fish", "--db", str(db_url)).out.splitlines()
    assert lines[0] == "bar [m1] 2026-03-01 ana: The heron took a fish."
    assert lines[1:] == ["pond [m1] 2026-03-09 user: Herons nest by the pond."]


@pytest.mark.parametrize("few_circles", [0, 32])
def test_audiences_dates_the_policy_and_forgetting_hold(db_url, store, monkeypatch, few_circles):
    monkeypatch.setattr(postings, "_FEW_CIRCLES", few_circles)
    assert agents_in(store.recall("heron", audience=["ana"])) == ["bar"]
    assert store.recall("heron", audience=["ana", "ben"]) == []
    assert agents_in(store.recall("heron", since="2026-03-05")) == ["pond"]
    for closed, left in (("/ana", ["pond"]), ("agents/pond", ["bar"])):
        with Store(db_url, policy=lambda _, __, topic, closed=closed: not topic.endswith(closed)) as guarded:
            assert agents_in(guarded.recall("heron")) == left
    store.forget("ana")
    assert agents_in(store.recall("heron")) == ["pond"]


def test_a_common_word_and_a_hostile_query_are_answered(store):
    store.agent("bar").append([turn for n in range(150) for turn in said(f"Red van {n}.")])
    assert len(store.recall("red van \"* :* ' §", limit=5)) == 5
    with pytest.raises(InputError, match="not a time"):
        store.recall("van", since="soon")


def test_the_list_gives_each_a_title_and_a_time_from_what_may_be_seen(store):
    assert [one.title for one in store.agents()][:2] == [
        "Count the glasses, please.",
        "Herons nest by the pond.",
    ]
    bar, shed = store.agents(audience=["ana"])
    assert (bar.title, bar.messages, f"{bar.active:%F}") == ("The heron took a fish.", 2, "2026-03-01")
    assert shed.name == "shed"


def test_a_title_is_found_behind_many_steps_and_is_cut_at_a_word(store):
    request = "Please rename the exporter, and then update every one of its documentation pages."
    store.agent("late").append([*(assistant(f"Step {number}.") for number in range(20)), user(request)])
    assert store.agents()[1].title == "Please rename the exporter, and then update every one of its…"
