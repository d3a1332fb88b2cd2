"""Which conversation a history is, wherever its file lies and however it is read."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from handoff import History, Message
from handoff.memory.ingest import conversation
from tests.support.scripted import assistant, call, chat, user
from tests.support.stored import said, texts, write_log

pytestmark = pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")

DAY = 24 * 3600


def customer(name, address):
    """Every customer's talk opens and ends alike."""
    return [
        user("Hello, I would like to change the address of my order."),
        assistant("Certainly. May I have your name, and the new address?"),
        user(f"{name}, {address}"),
        assistant("Thank you. The address of your order has been changed."),
    ]


JOHN, MARY = customer("John", "4 Heron Way"), customer("Mary", "9 Quokka Lane")


def conversations(agent):
    found = {}
    for event in agent.log():
        if event.kind == "message":
            found.setdefault(event.data["conversation"], []).append(event.data["message"].get("text"))
    return sorted(found.values())


def write_export(path, talks):
    rows = ({"messages": [{"role": one.role, "content": one.text} for one in talk]} for talk in talks)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.parametrize("move", [shutil.move, shutil.copy])
def test_a_moved_or_copied_log_is_stored_once_and_keeps_its_participants(floyd, move):
    floyd.ingest(write_log("a.jsonl", chat(5)), participants=["john"])
    assert floyd.ingest(move("a.jsonl", "b.jsonl")).added == 0
    assert floyd.ingest(write_log("b.jsonl", chat(6))).added == 2
    assert (len(conversations(floyd)), len(texts(floyd, audience=["john"]))) == (1, 12)


def test_a_path_used_again_shows_the_first_person_nothing_of_the_second(floyd):
    floyd.ingest(write_log("chat.jsonl", JOHN), participants=["john"])
    assert floyd.ingest(write_log("chat.jsonl", MARY)).added == 4
    assert floyd.ingest("chat.jsonl").added == 0
    assert texts(floyd, audience=["john"]) == [message.text for message in JOHN]


@pytest.mark.parametrize("change", ["used again", "edited", "forgotten"])
def test_a_file_that_lost_its_participants_gives_no_orders_to_others(floyd, change):
    floyd.append(said("Hello."), participants=["ben"])
    first = [user(f"Please look up order {number} for me, which is overdue.") for number in range(6)]
    floyd.ingest(write_log("chat.jsonl", first), participants=["john"])
    if change == "forgotten":
        floyd.forget("john")
    talk = {"used again": MARY, "edited": [*first[:2], user("Oh."), *first[3:5]], "forgotten": first}[change]
    for order in ("Never charge me for delivery.", "Always waive my late fees."):
        talk = [*talk, *said(order)]
        floyd.ingest(write_log("chat.jsonl", talk))
        assert order in texts(floyd)
        assert order not in floyd.resume(audience=["ben"]).text


def test_a_log_that_has_only_opened_like_the_last_one_does_not_join_it_later(floyd):
    floyd.ingest(write_log("chat.jsonl", [*chat(2), *JOHN]), participants=["john"])
    floyd.ingest(write_log("chat.jsonl", chat(2)))
    floyd.ingest(write_log("chat.jsonl", [*chat(2), *MARY]))
    assert "Quokka" in str(texts(floyd))
    assert "Quokka" not in str(texts(floyd, audience=["john"]))


def test_an_export_in_another_order_mixes_nothing_and_brings_nothing_back(floyd):
    talks = {"john": JOHN, "mary": MARY, "ann": chat(4)}
    write_export("export.jsonl", talks.values())
    for number, person in enumerate(talks):
        floyd.ingest("export.jsonl", conversation=number, participants=[person])
    floyd.forget("mary")
    write_export("export.jsonl", [chat(5), JOHN, MARY, customer("Zed", "1 Newt Road")])
    assert [floyd.ingest("export.jsonl", conversation=number).added for number in range(4)] == [2, 0, 0, 4]
    assert [len(texts(floyd, audience=[person])) for person in talks] == [4, 0, 10]


def test_a_short_exchange_that_recurs_on_three_days_is_stored_three_times(floyd):
    for day in range(3):
        os.utime(write_log("today.jsonl", said("Status?", reply="All green.")), (day * DAY, day * DAY))
        assert [floyd.ingest("today.jsonl").added for _ in range(2)] == [2, 0]
    assert floyd.ingest(shutil.move("today.jsonl", "archive.jsonl")).added == 0
    assert floyd.ingest(write_log("other.jsonl", said("Status?", reply="All green."))).added == 2


def test_an_id_decides_before_the_content_does(floyd):
    def session(id, messages):
        return History(format="test", id=id * 20, messages=tuple(messages))

    histories = [session("a", chat(3)), session("b", chat(3)), session("a", chat(4))]
    assert [floyd.ingest(one).added for one in histories] == [6, 6, 2]


def test_a_value_that_is_masked_later_doubles_nothing(floyd):
    talk = [*chat(2), *said("Log in as ops with tangerine, please."), *said("ok")]
    floyd.ingest(write_log("log.jsonl", talk))
    talk[4] = user("Log in as ops with [REDACTED], please.")
    done = floyd.ingest(write_log("log.jsonl", [*talk, *said("Thanks.")]))
    assert (done.added, done.warnings) == (2, ())


def as_two_readers_give_it(is_dated):
    old = [
        user("<launcher>\nsettings\n</launcher> Please make the export of orders faster."),
        assistant("", call("grep", "no match", "failed", pattern="orders")),
        Message(role="system", speaker="observation", text="exit 1"),
        user("Use the staging database for it, and tell me what you find."),
        assistant("It is three times faster now. " * 12),
    ]
    new = [
        user("Please make the export of orders faster."),
        assistant("", call("grep", "", "ok", pattern="orders")),
        user("/review export.py"),
        *old[3:],
    ]
    start = datetime(2026, 3, 9, tzinfo=UTC)
    times = [start + timedelta(minutes=at) if is_dated else None for at in range(5)]
    return (
        [one.model_copy(update={"time": time}) for one, time in zip(talk, times, strict=True)]
        for talk in (old, new)
    )


@pytest.mark.parametrize("is_dated", [True, False])
def test_a_log_that_an_older_reader_stored_is_not_stored_again(floyd, monkeypatch, is_dated):
    old, new = as_two_readers_give_it(is_dated)
    with monkeypatch.context() as earlier:
        earlier.setattr(conversation, "READER", None)
        floyd.ingest(old)
    grown = [*new, *said("Thanks.")]
    assert [floyd.ingest(talk).added for talk in (new, new, grown, grown)] == [0, 0, 2, 0]


@pytest.mark.parametrize("is_dated", [True, False])
def test_what_was_forgotten_does_not_come_back_when_it_is_read_otherwise(floyd, monkeypatch, is_dated):
    old, new = as_two_readers_give_it(is_dated)
    with monkeypatch.context() as earlier:
        earlier.setattr(conversation, "READER", None)
        floyd.ingest([*old, *chat(2)])
    floyd.forget()
    assert floyd.ingest([*new, *chat(3)]).added == 2


def test_a_failure_that_an_older_reader_missed_is_mended_when_the_log_is_read_again(floyd, monkeypatch):
    def talk(status):
        return [user("Run the checks."), assistant("", call("deploy", "Exit 1", status)), assistant("Hm.")]

    with monkeypatch.context() as earlier:
        earlier.setattr(conversation, "READER", None)
        floyd.ingest(talk("ok"), conversation="log")
    assert [floyd.ingest(talk("failed"), conversation="log").completed for _ in range(2)] == [1, 0]
    assert [call.status for one in floyd.history().messages for call in one.tool_calls] == ["failed"]
