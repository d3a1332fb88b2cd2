"""What code does for a small model."""

from datetime import datetime

import pytest

from handoff.memory.learn.lesson import Utterance
from tests.memory.learn.kit import LIMA, OSLO, learned, said
from tests.support.scripted import ScriptedModel


def agreeable():
    """A small model that takes everything for a fact and agrees to every question."""
    return ScriptedModel(lambda p: "home" if "Which topic" in p else "city" if "a city" in p else "Yes.")


def quoted(*messages, block=""):
    return learned(agreeable(), [said(day, text) for day, text in enumerate(messages, 1)], block, small=True)


@pytest.mark.parametrize("calls", [[[OSLO, LIMA]], [[OSLO], [LIMA]], [[LIMA], [OSLO]]])
def test_a_small_model_ends_with_the_correction_in_any_order(calls):
    block = ""
    for messages in calls:
        block = learned(agreeable(), messages, block, small=True)
    assert sorted(block.split("\n")) == [
        '- 2026-03-01 "I have a cat." [m1]',
        '- 2026-03-09 "I moved to Lima." [m9]',
    ]


def test_the_hour_orders_a_backfill_from_the_same_day():
    block = '- 2026-03-09 "I moved to Lima." [m1]'
    morning = Utterance(2, datetime(2026, 3, 9, 8), "I live in Oslo.")
    assert learned(agreeable(), [morning], block, small=True, when={1: datetime(2026, 3, 9, 20)}) == block


def test_undated_messages_are_ordered_as_they_were_stored():
    messages = [Utterance(1, None, "I live in Oslo."), Utterance(2, None, "I moved to Lima.")]
    assert learned(agreeable(), messages, small=True) == '- "I moved to Lima." [m2]'


def test_a_restated_fact_stays_single_and_outranks_a_backfill():
    block = learned(agreeable(), [said(20, "I still live in Oslo.")], quoted("I live in Oslo."), small=True)
    assert learned(agreeable(), [LIMA], block, small=True) == '- 2026-03-20 "I still live in Oslo." [m20]'


def test_restating_hand_written_text_changes_nothing():
    assert quoted("I'm a nurse.", block="John is a nurse.") == "John is a nurse."


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("John likes wine. He is a nurse.", "He is a nurse."),
        ("John likes wine and is a nurse.", "John is a nurse."),
        ("John is a nurse and likes wine.", "John is a nurse."),
        ("- Likes wine\n- Nurse", "- Nurse"),
        ("John likes wine and cheese.", None),
        ("His wife is Mary. She likes wine.", None),
        ("Sparkles likes wine.", None),
        ("John sells wine.", None),
    ],
)
def test_a_correction_takes_only_its_own_clause_from_hand_written_text(before, after):
    block = quoted("I’ve gone off wine, Guinness for me now", block=before)
    assert block.split("\n- 2026")[0] == (after or before)
    assert "Guinness" in block


def test_a_backfill_never_removes_hand_written_text():
    block = "John likes wine.\n- 2026-03-09 Has a cat. [m9]"
    assert quoted("I don't like wine.", block=block).startswith(block)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I live in Oslo.", "I don't like Oslo."),
        ("I live in Oslo.", "My sister moved to Rome."),
        ("I live in Oslo.", "In 2010, I moved to Rome."),
        ("I live in Oslo.", "When I travel, I live in Rome."),
        ("I live in Oslo.", "I might move to Rome."),
        ("I live in Oslo.", "I haven't moved to Rome."),
        ("I live in Oslo.", 'The form says "I live in Rome".'),
        ("I live in Oslo.", "Tom said I moved to Rome."),
        ("I live in Oslo.", "I heard Tom quit and moved to Rome."),
        ("I live in Oslo.", "I have a sister who lives in Rome."),
        ("I live in Oslo.", "I miss living in Rome."),
        ("I live in Oslo.", "I nearly moved to Rome."),
        ("I run marathons.", "I finally quit smoking."),
        ("I have a dog.", "I have a parrot now."),
        ("I have a dog.", "I don't like dogs."),
        ("I love tea.", "I didn't drink tea today."),
        ("I work at Bosch.", "I work at Siemens too."),
        ("I work at Bosch.", "I also work at Siemens."),
        ("My name is John.", "My cat's name is Tom."),
        ("I am a nurse.", "I was a nurse."),
    ],
)
def test_a_small_model_that_agrees_to_everything_cannot_delete_an_unrelated_fact(first, second):
    assert first in quoted(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I work at Bosch.", "I work for Oxfam now."),
        ("I live in Oslo.", "Last month I moved to Lima."),
        ("I smoke.", "I quit smoking because of my heart."),
        ("I don't eat fish.", "I love fish."),
        ("My cat's name is Tom.", "My cat's name is Tim."),
    ],
)
def test_code_finds_corrections_for_a_small_model(first, second):
    assert quoted(first, second) == f'- 2026-03-02 "{second}" [m2]'


def test_a_move_to_what_the_model_knows_is_no_place_keeps_the_home():
    model = ScriptedModel(lambda p: "home" if "Which topic" in p else "No." if "Postgres" in p else "Yes.")
    assert "Oslo" in learned(model, [OSLO, said(9, "We moved to Postgres.")], small=True)


@pytest.mark.parametrize(
    "sentence",
    [
        "I don't smoke, drink wine or gamble.",
        "I keep old things, like my bowl.",
        "I like books and plays by Ibsen.",
        "I asked Tom to come and live in Rome.",
    ],
)
def test_a_sentence_is_not_split_where_that_would_change_its_meaning(sentence):
    assert quoted(sentence) == f'- 2026-03-01 "{sentence}" [m1]'


def test_a_correction_is_kept_though_the_model_takes_it_for_small_talk():
    model = ScriptedModel(lambda prompt: "conversation" if "Which topic" in prompt else "No.")
    block = learned(model, [said(1, "I quit the flute. I agree.")], "Plays flute", small=True)
    assert block == '- 2026-03-01 "I quit the flute." [m1]'
