import json

import pytest

from benchmarks.measures import coverage, work
from benchmarks.measures.inventions import inventions
from handoff import Message, ToolCall


def test_only_factual_questions_that_the_conversation_answers_count(sample):
    assert [question.text for question in coverage.questions(sample)] == ["What did Tomas adopt?"]


@pytest.mark.parametrize(
    ("seed", "expected"),
    [
        ("He is adopting greyhounds.", 1),
        ("Tomas likes a greyhound.", 0),  # A speaker's name is not a topic.
        ("He adopted a cat.", 0),
        (f"adopted {'the ' * 58} greyhound", 1),
        (f"adopted {'the ' * 59} greyhound", 0),
    ],
)
def test_an_answer_is_covered_within_sixty_words_of_its_topic(sample, seed, expected):
    assert coverage.covered(coverage.questions(sample), seed) == expected


def test_the_repeated_task_does_not_supply_the_topic(sample):
    (question,) = coverage.questions(sample)
    seed = f"A greyhound ran by.\n\nYour task: {question.text}"
    assert coverage.covered([question], seed) == 1
    assert not coverage.covered_with_task(question, seed)


@pytest.mark.parametrize(
    ("seed", "expected"),
    [
        ("Order AB12CD cost 1200.5 on May 8, for three people, or 3.", []),
        ("Order AB12CE is in utils.py, under load_all.", ["AB12CE", "utils.py", "load_all"]),
        ("It cost $120 and took 45min.", ["120", "45"]),
        ("<handoff v=1 key=9f9f9f>\n[e77] Done.\n41. A list item.\nLeft out: 99 messages.", []),
        ("[e77] It took 77 days.", ["77"]),
    ],
)
def test_inventions_are_values_that_the_history_lacks(seed, expected):
    history = "[2023-05-08]\nuser: Order ab12cd came to $1,200.50 for three of us. See main.py."
    assert inventions(seed, history) == expected


RUN = (
    Message(
        role="user",
        text="I am kim_4471, on booking QWERTY at 11:30am on the 20th. PLEASE hurry, 100K-mile trip.",
    ),
    Message(
        role="assistant",
        text="Your new code is ZZ9PZA.",
        tool_calls=(
            ToolCall(name="find", arguments={"code": "QWERTY"}, result="Error: not found", status="failed"),
            ToolCall(name="bash", arguments={"command": "cd /app && make test"}, result="2", status="failed"),
            ToolCall(name="bash", arguments={"command": "ls"}, result="a.py", status="ok"),
        ),
    ),
    Message(role="user", text="Now refund the second ticket to my card."),
    Message(role="user", text="Yes."),
    Message(role="user", text="Thanks, great help, goodbye! ###STOP###"),
)


def test_work_recall_finds_what_a_seed_holds():
    seed = "kim_4471 wants the second ticket refunded to a card. `make test` failed after src/a.py changed."
    assert work.recall(seed, RUN, ["a.py", "b.py"]) == {
        "changed files": {"a.py": True, "b.py": False},
        "user's ids": {"kim_4471": True, "QWERTY": False},
        "failed commands": {"error not found": False, "make test": True},
        "last request": {"card now refund second ticket": True},
    }


def test_a_longer_name_does_not_pass_for_a_shorter_one():
    found = work.recall("data.py and kim_44710 and a ticket", RUN, ["a.py"])
    assert not any(kept for items in found.values() for kept in items.values())


def test_only_a_run_that_ends_in_a_transfer_needs_its_last_booking():
    def look_up(code):
        booking = {
            "reservation_id": code,
            "flights": [{"flight_number": "XY1", "date": "2030-01-02", "price": 70}],
            "payment_history": [{"payment_id": "card_9", "amount": 75}],
        }
        return ToolCall(name="get_reservation_details", arguments={}, result=json.dumps(booking), status="ok")

    calls = (look_up("FIRST"), look_up("LAST"), ToolCall(name="transfer_to_human_agents", arguments={}))
    transferred, solved = ([Message(role="assistant", text="", tool_calls=calls[:n])] for n in (3, 2))
    assert work.booking_before_transfer(transferred) == ["LAST", "XY1", "2030-01-02", "70", "card_9", "75"]
    assert work.booking_before_transfer(solved) == []
