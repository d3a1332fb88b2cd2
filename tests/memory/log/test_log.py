"""The event log, replay and the access policy."""

from datetime import UTC, datetime

import pytest
from sqlalchemy import delete, select

from handoff import AccessError, Store
from handoff.memory.db import schema
from tests.support.scripted import ScriptedModel, chat, exported, user
from tests.support.stored import consolidated, noting, said, write_log


def views(store):
    with store._access.database.read() as connection:
        return [
            sorted(connection.execute(select(table)), key=str) for table in (schema.streams, *schema.VIEWS)
        ]


def test_each_write_is_an_event_with_its_author_time_and_topic(store):
    before = datetime.now(UTC)
    store.agent("a/b").append(said("Hello."), participants=["john", "ana"])
    store.acting_as("ops").agent("a/b").blocks["persona"].set("Kind.")
    events = store.agent("a/b").log()
    assert [(event.author, event.kind, event.topic) for event in events] == [
        *[("owner", "message", "agents/a%2Fb/with/ana,john")] * 2,
        ("ops", "block", "agents/a%2Fb/blocks/persona"),
    ]
    assert before <= events[0].time <= events[2].time <= datetime.now(UTC)
    assert store.agent("a/b").log(after=events[0].id, limit=1) == events[1:2]


@pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")
def test_replay_makes_every_view_again_with_no_model(store):
    floyd = store.agent("floyd", timezone="Europe/Oslo", team="bar")
    floyd.append([user("Never serve gin."), *chat(70), *said("I keep bees.")], participants=["john"])
    floyd.append(
        [*chat(9), user("I like darts.", speaker="ana"), *chat(9, start=9)], participants=["ana", "john"]
    )
    floyd.ingest(write_log("log.jsonl", chat(8)))
    consolidated(floyd, noting)
    floyd.ingest(exported(chat(30, start=200), pins=["Be brief."]))
    consolidated(floyd, name="newer", rebuild=True)
    floyd.forget("ana")
    floyd.skills.save("keg", "Swap it.")
    floyd.whiteboard.claim(floyd.whiteboard.add_task("Order limes.").id)
    before = views(store), floyd.resume(task="bees"), floyd.recall("bees")
    assert all(before[0])

    with store._access.database.write() as connection:
        for table in schema.VIEWS:
            connection.execute(delete(table))
    assert floyd.recall("bees") == []
    store.replay()
    assert (views(store), floyd.resume(task="bees"), floyd.recall("bees")) == before


ACTS = {
    "append": lambda store: store.agent("floyd").append(said("Hi.")),
    "ingest": lambda store: store.agent("floyd").ingest(chat(1)),
    "import": lambda store: store.agent("floyd").ingest(exported(chat(1))),
    "consolidate": lambda store: store.agent("floyd").consolidate(
        model=ScriptedModel(AssertionError("It was called."))
    ),
    "settings": lambda store: store.agent("floyd", timezone="Asia/Tokyo"),
    "block set": lambda store: store.agent("floyd").blocks["john"].set("x"),
    "block replace": lambda store: store.agent("floyd").blocks["john"].replace("wine", "x"),
    "skill save": lambda store: store.agent("floyd").skills.save("a", "b"),
    "short-term set": lambda store: store.agent("floyd").short_term.set("x"),
    "task": lambda store: store.whiteboard("bar").add_task("x"),
    "claim": lambda store: store.whiteboard("bar").claim(1),
    "forget": lambda store: store.agent("floyd").forget(),
    "forget a person": lambda store: store.agent("floyd").forget("john"),
    "replay": lambda store: store.replay(),
}
READS = {
    "resume": lambda store: store.agent("floyd").resume(),
    "recall": lambda store: store.agent("floyd").recall("wine"),
    "episodes": lambda store: store.agent("floyd").episodes(),
    "history": lambda store: store.agent("floyd").history(),
    "export": lambda store: store.agent("floyd").export(),
    "log": lambda store: store.agent("floyd").log(),
    "block": lambda store: store.agent("floyd").blocks["john"].get(),
    "block history": lambda store: store.agent("floyd").blocks["john"].history(),
    "blocks": lambda store: list(store.agent("floyd").blocks),
    "skills": lambda store: store.agent("floyd").skills.find("wine"),
    "short-term": lambda store: store.agent("floyd").short_term.get(),
    "whiteboard": lambda store: store.whiteboard("bar").items(),
}


@pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")
def test_the_policy_guards_every_read_and_write(db_url):
    def policy(principal, action, topic):
        return principal == "owner" or (principal, action) == ("auditor", "read")

    with Store(db_url, policy=policy) as store:
        floyd = store.agent("floyd")
        floyd.append(chat(10), participants=["john"])
        floyd.blocks["john"].set("Likes wine.")
        store.whiteboard("bar").add_task("Order limes.")
        before = views(store)
        for name, act in (ACTS | READS).items():
            for principal in ("auditor", "stranger"):
                if principal == "auditor" and name in READS:
                    assert act(store.acting_as(principal)) == act(store)
                    continue
                with pytest.raises(AccessError, match=principal):
                    act(store.acting_as(principal))
        assert views(store) == before
        assert (len(store.agents()), store.acting_as("stranger").agents()) == (1, [])


@pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")
def test_a_wide_read_leaves_out_the_topics_that_the_policy_denies(db_url, floyd):
    floyd.append([user("Never mention the quokka.")], participants=["ana"])
    floyd.blocks["ana"].set("Has a quokka.")
    floyd.short_term.set("Feeding the quokka.", participants=["ana"])
    floyd.append([user("Hello.")], participants=["ben"])
    with Store(db_url, policy=lambda principal, action, topic: not topic.endswith("/ana")) as store:
        guarded = store.agent("floyd")
        seen = str(
            [guarded.resume().text, guarded.log(), guarded.recall("quokka"), guarded.export().to_json()]
        )
    assert "Hello." in seen
    assert "quokka" not in seen


def test_the_roster_counts_only_the_messages_that_the_policy_lets_be_read(db_url, floyd):
    floyd.append(chat(3), participants=["ana"])
    floyd.append(chat(1), participants=["ben"])
    with Store(db_url, policy=lambda principal, action, topic: not topic.endswith("/ana")) as store:
        assert [(one.messages, one.unsummarized) for one in store.agents()] == [(2, 2)]


@pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")
def test_an_export_hides_the_owners_drops_from_whoever_may_not_read_the_owners_topic(db_url, floyd):
    floyd.append([user("Hello.")], participants=["ben"])
    floyd.amend(drop=["quokka"])
    with Store(db_url, policy=lambda principal, action, topic: not topic.endswith("/owner")) as store:
        assert "quokka" not in store.agent("floyd").export().to_json()
