"""What can be chosen to forget, and the places beside an agent's log that it reaches."""

import json
import shutil
import sqlite3
import warnings
from pathlib import Path

import pytest

from handoff import HandoffWarning, InputError, Store, nightly, settings
from handoff.models.cache import ReplyCache
from tests.memory.forget.test_erasure import SECRET, held, leaking
from tests.support.command import run
from tests.support.scripted import ScriptedModel, chat, exported
from tests.support.stored import consolidated, noting, said, texts, write_log

pytestmark = pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")


def test_one_conversation_goes_with_its_summaries_and_learned_facts(store, floyd):
    floyd.append([*chat(9), *said("I keep bees.")], conversation="monday", participants=["ana"])
    floyd.append([*chat(9, 20), *said(SECRET)], conversation="tuesday", participants=["ana"])
    floyd.short_term.set("Calling the quokkafund.")
    consolidated(floyd, leaking)
    assert floyd.forget(conversation="tuesday").messages == 20
    assert "quokka" not in held(store)
    assert "I keep bees." in floyd.blocks["ana"].get()
    consolidated(floyd, leaking)
    assert [(one.messages, one.unsummarized) for one in store.agents()] == [(20, 0)]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_conversation_can_be_named_by_its_file(floyd, is_deleted):
    floyd.ingest(write_log("a.jsonl", chat(3)))
    floyd.ingest(write_log("b.jsonl", chat(3, start=10)))
    shutil.move("a.jsonl", "moved.jsonl")
    assert floyd.forget(conversation="a.jsonl" if is_deleted else "moved.jsonl").messages == 6
    assert (floyd.ingest("moved.jsonl").added, len(texts(floyd))) == (0, 6)


def test_everything_before_a_date_goes_by_the_agents_own_midnight(store):
    floyd = store.agent("floyd", timezone="Asia/Tokyo")
    talk = [*said(SECRET, "2026-03-08T14:59+00:00"), *said("I keep bees.", "2026-03-08T15:01+00:00")]
    floyd.ingest(talk, participants=["ana"])
    consolidated(floyd, leaking)
    assert floyd.forget(before="2026-03-09").messages == 2
    assert floyd.ingest(talk, participants=["ana"]).added == 0
    assert "quokka" not in held(store)
    assert texts(floyd) == ["I keep bees.", "I see."]


def test_a_person_goes_from_every_agent(db_url, store):
    for name, person in (("one", "ana"), ("two", "ana"), ("three", "ben")):
        store.agent(name).append(said(SECRET if person == "ana" else "Hello."), participants=[person])
    done = run("forget", "--person", "ana", "--yes", "--db", str(db_url))
    assert (done.code, "4 messages" in done.out, "from 2 agents" in done.out) == (0, True, True)
    assert "quokka" not in held(store)
    assert [one.name for one in store.agents()] == ["three"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["floyd", "--person", "anna"], "floyd has nothing of anna"),
        (["--conversation", "friday"], "no agent has anything in the conversation friday"),
        (["floyd", "--before", "2001-01-01"], "from before 2001-01-01"),
        (["floyd", "--before", "last week"], "not a date"),
        ([], "Say what to forget"),
    ],
)
def test_a_forget_that_matches_nothing_fails_and_says_why(arguments, reason):
    with Store("memory.db") as store:
        store.agent("floyd").append(said(SECRET), participants=["ana"])
        done = run("forget", *arguments, "--yes", "--db", "memory.db")
        assert (done.code, reason in done.err) == (2, True)
        assert len(store.agent("floyd").log()) == 2
        with pytest.raises(InputError, match="Say what"):
            store.forget()


@pytest.mark.parametrize(("person", "left"), [("ana", [1, 4, 5]), (None, [4, 5])])
def test_the_whiteboard_loses_what_names_or_quotes_them(store, person, left):
    floyd, other = store.agent("floyd", team="bar"), store.agent("other", team="bar")
    floyd.append(said(SECRET), participants=["ana"])
    floyd.whiteboard.add_task("Order limes.")
    floyd.whiteboard.add_task("Ring the quokkafund.")
    floyd.whiteboard.add_decision("Ana gets no more credit.")
    other.whiteboard.add_task("Count the glasses.")
    floyd.whiteboard.finish(other.whiteboard.add_task("Find the debtor.").id, "She owes the quokkafund.")
    floyd.forget(person)
    assert "quokka" not in held(store)
    assert [item.id for item in other.whiteboard.items()] == left
    assert other.whiteboard.items()[-1].done


def test_the_reply_cache_and_that_sessions_hook_files_go():
    for name, talk in {
        "hers": said(SECRET, reply="Oh."),
        "other": [*chat(2), *said("Go on.", reply="Oh.")],
    }.items():
        (folder := settings.home() / "hooks" / name).mkdir(parents=True)
        exported(talk).save(folder / "session.handoff.json")
    (cache := ReplyCache()).put("key", "Someone owes the quokkafund money.")
    with Store() as store:
        store.agent("floyd").append(said(SECRET, reply="Oh."), participants=["ana"])
        store.forget("ana")
    files = [path for path in settings.home().rglob("*") if path.is_file()]
    assert [path for path in files if b"quokka" in path.read_bytes()] == []
    assert (settings.home() / "hooks/other/session.handoff.json") in files
    cache.close()


def test_out_documents_go_at_once_and_a_restored_one_at_the_next_run(store, floyd):
    floyd.append(said(SECRET), participants=["ana"])
    floyd.append(said("I keep bees."), participants=["ben"])
    nightly(db=store, out="monday", model=ScriptedModel())
    shutil.copytree("monday", "tuesday", copy_function=shutil.copy2)
    floyd.forget("ana")
    assert list(Path("monday").iterdir()) == []
    nightly(db=store, out="tuesday", model=ScriptedModel())
    [written] = [path.read_text() for path in Path("tuesday").iterdir()]
    assert ("bees" in written, "quokka" in written) == (True, False)


def test_a_forget_that_waits_for_a_reader_says_so():
    with Store("memory.db") as store:
        store.agent("floyd").append(said(SECRET))
        reader = sqlite3.connect("memory.db", isolation_level=None, check_same_thread=False)
        reader.executescript("BEGIN; SELECT count(*) FROM handoff_events;")
        with warnings.catch_warnings():
            warnings.simplefilter("always", HandoffWarning)
            told = []
            warnings.showwarning = lambda message, *_: (told.append(str(message)), reader.close())
            store.agent("floyd").forget()
        assert ["still reading" in message for message in told] == [True]
        assert "quokka" not in held(store)


def test_a_dropped_text_goes_with_the_only_messages_that_held_it(store, floyd):
    floyd.append(said(f"{SECRET} I keep bees."), participants=["ana"])
    floyd.append(said("I keep bees."), participants=["ben"])
    floyd.amend(drop=["quokkafund", "bees"])
    floyd.forget("ana")
    assert "quokka" not in held(store)
    assert "bees" not in floyd.resume().text


def test_a_seed_in_an_old_log_counts_from_when_it_was_said(store, floyd):
    seed = exported([*said(SECRET), *chat(3)], pins=["Ring the quokkafund."]).seed()
    floyd.ingest([*said(str(seed), "2026-01-05"), *said("I keep bees.", "2026-03-09")])
    assert "quokka" in floyd.resume().text
    floyd.forget(before="2026-03-01")
    assert "quokka" not in held(store)
    assert texts(floyd) == ["I keep bees.", "I see."]


def test_an_imported_fact_that_was_removed_by_hand_goes_from_the_blocks_history(store):
    with Store("source.db") as elsewhere:
        source, heir = elsewhere.agent("source"), store.agent("heir")
        for text, day in (("I breed quokkas.", "2026-01-05"), ("I keep bees.", "2026-03-09")):
            source.append(said(text, day), participants=["ana"])
            consolidated(source, noting)
            heir.ingest(source.export())
            heir.blocks["ana"].set("")
    heir.forget(before="2026-03-01")
    assert "quokka" not in str(heir.blocks["ana"].history())


@pytest.mark.parametrize("is_by_path", [True, False])
def test_a_file_of_several_conversations_is_forgotten_whole(store, is_by_path):
    (folder := Path("logs")).mkdir()
    talks = ({"messages": [{"role": "user", "content": f"Question {number}?"}]} for number in range(3))
    (folder / "runs.jsonl").write_text("".join(json.dumps(talk) + "\n" for talk in talks))
    nightly(folder, db=store, model="none")
    assert store.forget(conversation="logs/runs.jsonl" if is_by_path else "runs.jsonl").messages == 3
