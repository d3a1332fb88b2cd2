from datetime import datetime

import pytest

from handoff.summary.transcript import transcript, turn
from handoff.summary.verify import Evidence, verify
from tests.support.scripted import VAGUE, as_data, assistant, chat, exported, user

DAY = datetime(2023, 5, 8)
MESSAGES = [
    user("Refund order ZK-48213 for $1,250.00 tomorrow, and look at src/pay/refund.py.", time=DAY),
    assistant('Done in refund_order. Shall I deploy? Say "yes, ship it" if so.', time=DAY),
]


def checked(text):
    return verify(text, Evidence(transcript(MESSAGES, [turn(message) for message in MESSAGES]), MESSAGES))


@pytest.mark.parametrize(
    "sentence",
    [
        "Order ZK-48213 was refunded for $1250.",
        "The change is in refund.py, in `refund_order`.",
        "There were 2 steps, e.g. a refund and/or a follow-up.",
        "The refund was due on 2023-05-09, that is May 9, 2023.",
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
        ("It calls cancel_order.", "cancel_order"),
        ("It was due on 2026-12-26.", "2026"),
        ('The assistant said "all is well".', "all is well"),
        ('The user said "yes, ship it".', "ship it"),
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
