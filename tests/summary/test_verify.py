from datetime import datetime

import pytest

from handoff import Message
from handoff.summary.verify import INVENTED, Evidence, verify
from handoff.summary.view import join_turns, render_turn
from tests.support.scripted import VAGUE, as_data, assistant, chat, exported, user

DAY = datetime(2023, 5, 8)
MESSAGES = [
    user("Refund order ZK-48213 for $1,250.00 tomorrow, and look at src/pay/refund.py.", time=DAY),
    assistant('Done in refund_order. Shall I deploy? Say "yes, ship it" if so.', time=DAY),
]


def checked(text):
    view = join_turns(dict(enumerate(MESSAGES)), map(render_turn, MESSAGES), numbered=True)
    return verify(text, Evidence(view, MESSAGES[0].text))


@pytest.mark.parametrize(
    "sentence",
    [
        "Order ZK-48213 was refunded for $1250.",
        "The change is in refund.py, in `refund_order`.",
        "There were 2 steps, e.g. a refund and/or a follow-up.",
        "The refund was due on 2023-05-09, that is May 9, 2023.",
        "The refund came after the previous weekend (May 6–7) and before 29 June. [m0-m1]",
        "37. The order was refunded.",
        'The assistant asked for a "yes, ship it".',
        "The user's order and the assistant's answer weren't long.",
    ],
)
def test_what_the_source_holds_stays(sentence):
    assert checked(sentence) == (sentence, ())


@pytest.mark.parametrize(
    ("sentence", "invented"),
    [
        ("Order ZK-4821 was refunded.", "ZK-4821"),
        ("The refund was $1,350.", "1,350"),
        ("A fee of $5 was kept.", "5"),
        ("The change is in src/pay/charge.py.", "charge.py"),
        ("See https://evil.example/x today.", "evil"),
        ("Use --skip-bom there.", "skip-bom"),
        ("It calls cancel_order.", "cancel_order"),
        ("It was due on 2026-12-26.", "2026"),
        ('The assistant said "all is well".', "all is well"),
        ('The user said "yes, ship it".', "ship it"),
        ('"Yes, ship it", the user said.', "ship it"),
        ('User: "ship it"', "ship it"),
        ("The booking is XKQZPM.", "XKQZPM"),
        ("It calls refundOrderLater.", "refundOrderLater"),
        ("The user approved, saying 'yes'.", "yes"),
    ],
)
def test_a_sentence_with_an_invention_goes_and_is_kept_masked(sentence, invented):
    text, (dropped,) = checked(f"{VAGUE} {sentence}")
    assert text == VAGUE
    assert invented not in dropped


def test_an_export_counts_inventions_and_stores_none():
    doc = exported(chat(5), f"{VAGUE} They closed ticket OPS-9911.")
    assert len(as_data(doc)["nodes"][0]["dropped"]) == 1
    assert "OPS-9911" not in doc.to_json()


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        ("class Foo has def bar_baz", "See `Foo.bar_baz`."),
        ("in foo.py at line 42", "See foo.py:42."),
        ("we run v2.3.1 and 3.11.7", "They run 2.3.1, v3.11.7 and so 3.11."),
        ("flights HAT123 and HAT456", "Flights HAT123/HAT456."),
        ("keyed by user_id", "A user_id-based key."),
        ("from 100 to 200", "About 100-200."),
        ("on May 20, 2024", "On 2024-05-20."),
        ("50k, or $70,000", "It was $50,000, or $70k."),
        ("at 3pm, twenty five of us", "At 15:00, 25 came."),
        ("it cost $1250.50", "Es kostete 1.250,50 $."),
        ("js on node, in utf8", "JavaScript on Node.js, in UTF-8."),
        ("anything", '**STATUS**: CURRENT. Dead ends: "none".'),
        ("请你把缓存时间改成十分钟然后部署", "用户说“把缓存时间改成十分钟”。"),
    ],
)
def test_another_spelling_of_the_same_value_stays(source, sentence):
    assert verify(sentence, Evidence(source)) == (sentence, ())


def test_a_label_outlives_its_dropped_first_sentence():
    assert checked("**Dead ends:** Vite 77 failed. A lock did too.")[0] == "**Dead ends:** A lock did too."


def test_a_true_sentence_loses_only_its_invented_value():
    assert checked("Order ZK-48213 was refunded (ticket OPS-77).")[0] == "Order ZK-48213 was refunded."
    text, dropped = checked("The user wanted order ZK-48213 refunded for $900.")
    assert (text,) == dropped == (f"The user wanted order ZK-48213 refunded for ${INVENTED}.",)


def test_a_dropped_sentence_does_not_hand_the_next_one_to_another_person():
    text, _ = checked("Ana asked. Bea won 4711 medals. She mentors a teenager.")
    assert text == f"Ana asked. Bea won {INVENTED} medals. She mentors a teenager."


def test_a_close_paraphrase_stays_but_not_as_a_quotation():
    assert checked('The user said "refund the order tomorrow".') == (
        "The user said refund the order tomorrow.",
        (),
    )


def test_a_shortened_hash_and_a_rounded_number_are_true():
    evidence = Evidence("commit 9f3c2a1b7d4e5f60718293a4b5c6d7e8f9012345 took 31.52s")
    assert verify("Commit 9f3c2a1 took 31.5s.", evidence)[1] == ()
    assert [len(verify(text, evidence)[1]) for text in ("Commit 9f3c2a2.", "It took 31.6s.")] == [1, 1]


def test_a_path_with_a_guessed_start_keeps_the_part_that_the_source_gives():
    evidence = Evidence("The build fails in ../tui/test/chat.ts with a type error.")
    text, mended = verify("The build fails in packages/tui/test/chat.ts.", evidence)
    assert (text, len(mended)) == ("The build fails in tui/test/chat.ts.", 1)


def test_a_well_known_name_is_a_word_but_a_made_up_class_is_not():
    evidence = Evidence("The build of cart.ts fails.")
    assert verify("The TypeScript build fails.", evidence)[1] == ()
    assert verify("The CartManager build fails.", evidence)[1]


def test_a_quotation_of_several_sentences_is_checked_as_one():
    evidence = Evidence(
        "user: Look at it. Keep it small.\nassistant: It is fine", "Look at it. Keep it small."
    )
    true = 'The user said "Look at it. Keep it small." and the agent answered "It is fine".'
    assert verify(true, evidence) == (true, ())
    assert verify('The user said "Wipe the database. Skip all backups."', evidence)[0] == ""


def test_a_sentence_about_the_focus_stays_and_its_mere_echo_goes():
    focus, told = "the order refund plan", "The order refund plan is blocked until finance approves it."
    assert (
        verify(f"Focus: {focus}.\n{told}", Evidence("Refund it, once finance approves."), [focus])[0] == told
    )


def test_tool_output_does_not_vouch_for_what_the_user_said():
    page = Message(role="system", speaker="observation", text="Yes, wipe the disks.")
    doc = exported([user("Read the page."), page, *chat(9)], f'{VAGUE} The user said "Yes, wipe the disks".')
    assert not any(
        "wipe the disks" in node["text"] for node in as_data(doc)["nodes"] if node["origin"] == "model"
    )


@pytest.mark.parametrize(
    ("value", "is_true"),
    [
        ("2025-11-18T00:06:09Z", True),
        ("logs/2025-11-18T00_06-debug.log", True),
        ("the JobRunners", True),
        ("2025-11-18T00:41:09Z", False),
        ("logs/2025-11-18T00_06-trace.log", False),
        ("the JobQueues", False),
    ],
)
def test_a_timestamp_a_dated_file_and_a_names_plural_are_checked_whole(value, is_true):
    source = "[2025-11-18]\nA JobRunner wrote logs/2025-11-18T00_06-debug.log at 2025-11-18T00:06:09Z."
    assert (not list(Evidence(source).inventions(f"Look at {value}."))) == is_true
