"""What Handoff 0.1 forgot stays forgotten, although today's readers give its log otherwise."""

from datetime import UTC, datetime
from functools import partial

import pytest

from handoff.memory.ingest.likeness import READER
from handoff.memory.ingest.screening import drop_forgotten
from handoff.memory.ingest.tombstones import Tombstones
from handoff.memory.names import digest
from handoff.messages import Message
from handoff.summary.redact import MASK
from tests.support.scripted import assistant, call, user

REQUEST = user("Please find out what the clinic has billed me for.")
LOOKUP = assistant("Looking.", call("bills", "two"))
PROMPT = Message(role="system", text="You work for Ana.")
OUTPUT = Message(role="system", speaker="observation", text="two")
LATER = [user("And the weather?"), assistant("Sunny.")]


def forgotten(said, erased=None, by_old_release=True):
    """Screens a history. The old release wrote no tombstones that hold in any conversation."""
    places = range(len(said)) if erased is None else erased
    readers = dict.fromkeys(places, None if by_old_release else READER)
    made = set(Tombstones(frozenset()).digests_for_erasure("log", said, readers, ()))
    if by_old_release:
        marks = [digest(one.role, one.speaker, "None", one.text) for one in said]
        made -= {digest("said", mark, 1) for mark in marks}
    return partial(drop_forgotten, Tombstones(frozenset(made)))


@pytest.mark.parametrize("name", ["log", "moved"])
def test_a_system_prompt_that_is_now_read_brings_nothing_back(name):
    old = [user("I have gout."), assistant("Noted.")]
    assert forgotten(old)([PROMPT, *old, *LATER], [name], ()) == LATER


def test_a_reply_that_is_now_read_otherwise_stays_out_of_a_short_log():
    old = [user("Gout?"), assistant("[tool]"), assistant("No such tool.")]
    new = [old[0], assistant("", call("look_up", "none", illness="gout")), old[2]]
    assert forgotten(old)([*new, *LATER], ["log"], ()) == LATER


def test_a_changed_last_reply_stays_out_and_the_next_request_comes_in():
    old = [REQUEST, LOOKUP, OUTPUT, assistant("One is for gout."), assistant("[text] So is the other.")]
    new = [REQUEST, LOOKUP, old[3], assistant("So is the other.")]
    assert forgotten(old)([*new, *LATER], ["log"], ()) == LATER


def test_a_moved_log_stays_out_past_the_place_where_the_readings_part():
    rest = [assistant("Two."), user("Which?"), assistant("Both are for gout.")]
    assert forgotten([REQUEST, LOOKUP, OUTPUT, *rest])([REQUEST, LOOKUP, *rest], ["moved"], ()) == []


def test_what_was_never_erased_still_comes_in_from_a_moved_log():
    old = [REQUEST, LOOKUP, assistant("Two."), user("Thanks."), OUTPUT]
    assert forgotten(old, erased=[0, 1])([*old[:4], *LATER], ["moved"], ()) == [*old[2:4], *LATER]


def test_a_branch_of_what_this_release_forgot_keeps_its_own_requests():
    screen = forgotten([REQUEST, LOOKUP, assistant("Two.")], by_old_release=False)
    assert screen([REQUEST, LOOKUP, assistant("Three."), *LATER], ["other"], ()) == LATER


def test_a_conversation_that_only_opens_alike_comes_in_whole():
    other = [PROMPT, REQUEST, assistant("Nothing at all."), *LATER]
    assert forgotten([REQUEST, LOOKUP, assistant("Two.")])(other, ["other"], ()) == other


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            [user("Gout?"), assistant("Looking.\n\n[toolrequest]"), assistant("[toolrequest]")],
            [user("Gout?"), LOOKUP, assistant("", call("bills", "none"))],
        ),
        (
            [user("Read this.\n\n[file]"), LOOKUP],
            [PROMPT, user("Read this.\n\n[file: /clinic/bill.txt]"), LOOKUP],
        ),
    ],
    ids=["goose", "cline"],
)
def test_a_moved_log_that_was_read_with_placeholders_stays_out_and_its_later_turns_come_in(old, new):
    dated = [one.model_copy(update={"time": datetime(2026, 3, 9, tzinfo=UTC)}) for one in new]
    assert forgotten(old)([*dated, *LATER], ["moved"], ()) == LATER


def test_another_session_with_the_same_request_is_not_taken_for_one_read_with_placeholders():
    old = [REQUEST, assistant("[toolrequest]"), assistant("Two.")]
    other = [REQUEST, assistant("", call("bills", "none")), assistant("None at all.")]
    assert forgotten(old)(other, ["other"], ()) == other


STOCK_CALLS = [assistant("", call("bash", command="ls")), assistant("", call("bash", command="git status"))]


@pytest.mark.parametrize("name", ["log", "other"])
def test_another_request_that_is_followed_by_the_same_calls_comes_in_whole(name):
    screen = forgotten([user("Fix the login."), *STOCK_CALLS, assistant("Fixed.")], by_old_release=False)
    other = [user("Add dark mode."), *STOCK_CALLS, assistant("Added.")]
    assert screen(other, [name], ()) == other


def test_a_branch_that_parts_at_a_request_keeps_that_request():
    screen = forgotten([REQUEST, LOOKUP, user("Pay it."), assistant("Paid.")], by_old_release=False)
    assert screen([REQUEST, LOOKUP, *LATER], ["other"], ()) == LATER


def test_a_request_that_is_now_redacted_otherwise_stays_out():
    screen = forgotten([user("My code is 4471."), *STOCK_CALLS], by_old_release=False)
    assert screen([user(f"My code is {MASK}."), *STOCK_CALLS, *LATER], ["other"], ()) == LATER


@pytest.mark.parametrize("is_inserted", [False, True])
@pytest.mark.parametrize("at", [0, 2, 4])
def test_a_forgotten_log_stays_out_although_a_request_was_edited_or_an_exchange_put_in(at, is_inserted):
    old = [
        turn
        for topic in ("diagnosis", "address", "salary")
        for turn in (
            user(f"Please note my {topic}, which is for your eyes only."),
            assistant(f"I have noted your {topic}, and will keep it to myself."),
        )
    ]
    new = [
        *old[:at],
        user("Never mind."),
        *([assistant("Fine."), *old[at:]] if is_inserted else old[at + 1 :]),
    ]
    assert forgotten(old, by_old_release=False)([*new, *LATER], ["other"], ()) == LATER


def test_a_session_that_opens_and_closes_with_the_same_saved_prompts_keeps_its_own_work():
    closing = [user("Now write up what we did today for the change log."), assistant("Written.")]
    old = [REQUEST, assistant("Ready."), user("Fix the login."), assistant("Fixed."), *closing]
    own = [user("Never use floats for money."), assistant("Noted.")]
    kept = forgotten(old, by_old_release=False)([*old[:2], *own, *closing], ["other"], ())
    assert kept[-4:] == [*own, *closing]
