"""What code does with a large model's answers."""

import re

import pytest

from handoff.errors import ContextOverflowError
from handoff.memory.learn.lesson import Utterance
from handoff.models.base import Reply
from handoff.models.cache import ReplyCache
from handoff.summary.estimate import Estimator
from tests.memory.learn.kit import LIMA, OSLO, learned, patch_for, said
from tests.support.scripted import VAGUE, ScriptedModel, in_turn, word
from tests.support.stored import noting

IN_OSLO, IN_LIMA = "- 2026-03-01 Lives in Oslo. [m1]", "- 2026-03-09 Lives in Lima. [m9]"
CAT = "- 2026-03-01 Has a cat. [m1]"


def test_one_call_adds_a_fact_and_drops_only_what_it_outdates():
    model = ScriptedModel("3: Lives in Lima. (replaces 1)")
    assert learned(model, [LIMA], f"{IN_OSLO}\n{CAT}") == f"{CAT}\n{IN_LIMA}"
    assert len(model.prompts) == 1


def test_a_backfill_is_shown_before_newer_facts_and_cannot_replace_them():
    model = ScriptedModel("1: Has a cat. (replaces 2)")
    assert learned(model, [OSLO], IN_LIMA) == f"{IN_LIMA}\n{CAT}"
    assert model.sent.index("Oslo") < model.sent.index("Lima")


def test_a_backfill_removes_no_hand_written_text():
    model = ScriptedModel("2: Lives in Oslo. (replaces 1)\n1 becomes: nothing")
    assert learned(model, [OSLO], f"Lives in Rome.\n{IN_LIMA}").startswith("Lives in Rome.")


@pytest.mark.parametrize(
    ("remainder", "left"),
    [
        ("2 becomes: John keeps bees.", "A nurse. John keeps bees."),
        ("2 becomes: nothing", "A nurse."),
        ("", None),
        ("2 becomes: John keeps wasps.", None),
        ("1 becomes: nothing", None),
    ],
)
def test_hand_written_text_loses_only_the_words_that_a_model_takes_out(remainder, left):
    block = "A nurse. John lives in Oslo and keeps bees."
    model = ScriptedModel(f"3: Lives in Lima. (replaces 2)\n{remainder}")
    assert learned(model, [LIMA], block) == f"{left or block}\n{IN_LIMA}"


def test_a_fact_that_stays_true_in_part_keeps_its_date_and_message():
    model = ScriptedModel("2: Lives in Lima. (replaces 1)\n1 becomes: Has a cat.")
    assert learned(model, [LIMA], "- 2026-03-01 Has a cat in Oslo. [m1]") == f"{CAT}\n{IN_LIMA}"


def test_a_fact_that_is_said_again_stays_single_under_its_later_date():
    again = learned(ScriptedModel("2: Has a cat."), [said(5, "I have a cat.")], CAT)
    assert again == "- 2026-03-05 Has a cat. [m5]"
    assert learned(ScriptedModel("1: Has a cat."), [OSLO], again) == again


@pytest.mark.parametrize(
    ("message", "asked", "fact"),
    [
        ("I've gone off wine, Guinness for me now", "", "No longer likes wine."),
        ("I've gone off wine, Guinness for me now", "", "Prefers Guinness."),
        ("I don't eat meat, fish or eggs.", "", "Does not eat eggs."),
        ("I like cats but not dogs.", "", "Likes cats."),
        ("I have a peanut allergy.", "", "Is allergic to peanuts."),
        ("I'm a nurse at St Olav's.", "", "Works as a nurse at St Olav's."),
        ("My sister lives in Rome. She is a vet.", "", "Sister is a vet."),
        ("My wife and I live in Rome.", "", "Lives in Rome."),
        ("I'm diabetic, what can I eat?", "", "Is diabetic."),
        ("Please call me Jo.", "", "Wants to be called Jo."),
        ("Keep answers short, please.", "", "Prefers short answers."),
        ("Lima.", "Where do you live?", "Lives in Lima."),
        ("No.", "Do you smoke?", "Does not smoke."),
        ("Tengo dos gatos.", "", "Tiene dos gatos."),
        ("我住在北京。", "", "住在北京。"),
    ],
)
def test_a_fact_that_its_message_supports_is_kept(message, asked, fact):
    assert learned(ScriptedModel(f"1: {fact}"), [said(1, message, asked)]) == f"- 2026-03-01 {fact} [m1]"


@pytest.mark.parametrize(
    ("message", "fact"),
    [
        ("I live in Oslo.", "Lives in Lima."),
        ("I live in Oslo.", VAGUE),
        ("I have 2 cats.", "Has 3 cats."),
        ("I like cats.", "Likes dogs."),
        ("My email is jo@example.com.", "Has the email john@example.org."),
    ],
)
def test_a_fact_that_only_the_notes_or_nothing_supports_is_left_out_and_replaces_none(message, fact):
    patch, _ = patch_for(ScriptedModel(f"2: {fact} (replaces 1)"), [said(5, message, notes=fact)], CAT)
    assert not (patch.added or patch.edits)
    assert patch.warnings == ("Left out 1 fact about John that no message supports.",)


def test_a_fact_that_cites_the_wrong_message_is_left_out():
    model = ScriptedModel("1: Lives in Lima.\n0: Lives in Lima.\n3: Lives in Lima.")
    assert learned(model, [OSLO, LIMA]) == ""


def test_the_half_line_of_a_cut_off_reply_is_not_a_fact():
    assert learned(ScriptedModel(Reply("1: Has a cat.\n1: Lives in Oslo", cut_off=True)), [OSLO]) == CAT


def test_equal_words_are_answered_from_the_cache_whatever_their_id_and_time(tmp_path):
    model, cache = ScriptedModel("1: Lives in Lima."), ReplyCache(tmp_path / "replies.sqlite")
    patch_for(model, [LIMA], cache=cache)
    assert learned(model, [said(20, LIMA.text)], cache=cache) == "- 2026-03-20 Lives in Lima. [m20]"
    assert len(model.prompts) == 1
    cache.close()


def test_many_messages_are_batched_and_the_last_can_correct_the_first():
    texts = ["I live in Oslo.", *(f"I keep {word(n)}." for n in range(200)), "I now live in Lima."]
    model = ScriptedModel(noting, context_window=4000)
    patch, _ = patch_for(model, [Utterance(number, None, text) for number, text in enumerate(texts)])
    assert [(fact.message, fact.text) for fact in patch.added] == list(enumerate(texts))[1:]
    assert 1 < len(model.prompts) < 10
    assert max(len(re.findall("[(]fact[)]", prompt)) for prompt in model.prompts) < 150


def test_a_batch_that_overflows_is_halved():
    model = ScriptedModel(in_turn(ContextOverflowError("long"), "1: Has a cat.", "2: Lives in Lima."))
    assert learned(model, [OSLO, LIMA]) == f"{CAT}\n{IN_LIMA}"


def test_a_dry_run_counts_the_call_and_makes_none():
    model = ScriptedModel()
    _, estimator = patch_for(model, [OSLO, LIMA], kind=Estimator)
    assert (estimator.calls, model.prompts) == (1, [])
