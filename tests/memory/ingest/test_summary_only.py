"""Importing a document that was saved without its messages, before and after forgetting."""

import shutil
from pathlib import Path

import pytest

from handoff import Handoff, Store, export
from handoff.summary.assemble import without_messages
from tests.memory.forget.test_erasure import SECRET, leaking
from tests.memory.ingest.test_identity import JOHN, MARY
from tests.support.scripted import ScriptedModel, assistant, chat, user
from tests.support.stored import consolidated, said, write_log

pytestmark = pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")

TALK = [*said(SECRET), *chat(20)]


def summarize(source, **options):
    return export(source, model=ScriptedModel(leaking), summary_only=True, **options)


def summarize_agent(agent):
    consolidated(agent, leaking)
    return Handoff(without_messages(agent.export()._document))


def holds(agent, word):
    return word in str(agent.log())


@pytest.mark.parametrize("talk", [TALK[:2], TALK[:20], TALK, [*TALK, *chat(30, start=50)]], ids=len)
def test_a_summary_of_a_forgotten_log_stays_out_whenever_it_was_made(floyd, talk):
    floyd.ingest(write_log("log.jsonl", TALK), participants=["ana"])
    floyd.forget("ana")
    done = floyd.ingest(summarize(write_log("moved.jsonl", talk), name="renamed"))
    assert "cannot be filtered" in done.warnings[0]
    assert not holds(floyd, "quokka")


def test_a_summary_of_appended_messages_or_of_version_1_stays_out(floyd):
    floyd.append(chat(3, start=70))
    floyd.append(said(SECRET))
    floyd.ingest(TALK)
    floyd.forget()
    floyd.ingest(summarize([*said(SECRET), *said("Thanks.")]))
    grown = summarize([*TALK, *chat(30, start=50)])._document
    stateless = tuple(source.model_copy(update={"states": ""}) for source in grown.sources)
    floyd.ingest(Handoff(grown.model_copy(update={"sources": stateless})))
    assert not holds(floyd, "quokka")


def test_a_summary_that_was_imported_and_forgotten_stays_out_when_it_has_grown(floyd):
    floyd.ingest(summarize(TALK))
    assert holds(floyd, "quokka")
    floyd.forget()
    floyd.ingest(summarize([*TALK, *chat(30, start=50)]))
    assert not holds(floyd, "quokka")


def test_a_summary_of_another_history_still_comes_in_although_it_opens_alike(floyd):
    floyd.ingest(JOHN)
    floyd.forget()
    floyd.ingest(summarize([*MARY, *said("Never serve gin."), *chat(20)], pins=["Sign as Ops."]))
    assert [text in floyd.resume().text for text in ("Never serve gin.", "Sign as Ops.")] == [True, True]


@pytest.fixture
def document(floyd):
    floyd.append([*TALK, *said("Never serve me gin.")], participants=["ana"])
    floyd.append([*said("I breed newts."), *chat(20, start=50)], participants=["ben"])
    group = [user("My quokka is ill, and the vet is away.", speaker="ana"), assistant("Oh dear.")]
    floyd.append(group, participants=["ana", "ben"])
    return summarize_agent(floyd)


def test_an_agents_own_summary_brings_back_no_forgotten_words_or_block(floyd, document):
    floyd.forget("ana")
    floyd.ingest(document)
    assert not holds(floyd, "quokka")


@pytest.mark.parametrize("has_messages", [True, False])
def test_an_heir_that_forgot_a_person_takes_only_the_others_summaries(store, floyd, document, has_messages):
    heir = store.agent("heir")
    heir.ingest(floyd.export() if has_messages else document)
    heir.forget("ana")
    assert not holds(heir, "quokka")
    done = heir.ingest(document)
    assert not holds(heir, "quokka")
    assert sum("cannot be filtered" in warning for warning in done.warnings) == 2
    assert "newts" in heir.resume(audience=["ben"]).text


def test_each_persons_summary_comes_in_for_them_alone(store, floyd, document):
    heir = store.agent("heir")
    heir.ingest(document)
    hers, his = (heir.resume(8000, audience=[one]).text for one in ("ana", "ben"))
    assert [word in hers for word in ("quokkafund", "serve me gin", "newts")] == [True, True, False]
    assert [word in his for word in ("quokkafund", "serve me gin", "newts")] == [False, False, True]


def test_what_the_first_release_forgot_does_not_come_back_in_a_summary():
    with Store(shutil.copy(Path(__file__).parents[1] / "schema-0002.db", "copy.db")) as store:
        floyd = store.agent("floyd")
        floyd.ingest(summarize([*said("I owe money to the quokka fund."), *chat(3)]))
        assert not holds(floyd, "quokka")
