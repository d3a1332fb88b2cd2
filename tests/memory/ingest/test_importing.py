"""From a stored agent to a Handoff, and back."""

import re
import warnings

import pytest

from handoff import HandoffWarning, InputError, Store, export, load, merge
from tests.support.scripted import ROOT, ScriptedModel, as_data, chat, exported, user
from tests.support.stored import consolidated, nodes, noting, said, telling, texts, write_log


@pytest.fixture
def lived(floyd):
    floyd.blocks["persona"].set("I am Floyd.")
    floyd.append([*chat(80), *said("I keep bees."), *said("Never serve me gin.")], participants=["john"])
    floyd.append([*chat(20, start=80), *said("I breed newts.")], participants=["sparkles"])
    consolidated(floyd, noting)
    return floyd


def test_an_export_is_a_whole_document_whose_facts_point_at_its_messages(lived):
    lived.export().save("floyd.json")
    doc = load("floyd.json")
    seed = doc.seed(2000).text
    assert all(text in seed for text in ("I am Floyd.", "Never serve me gin.", "A brief went from"))
    assert "I breed newts." in doc.expand(re.search(r"newts\. \[(m\d+)\]", seed)[1])


def test_extracts_stand_in_for_what_is_not_summarized(floyd):
    with pytest.raises(InputError, match="no agent"):
        floyd.export()
    floyd.append(chat(200))
    with pytest.warns(HandoffWarning, match="400 messages not yet summarized"):
        doc = floyd.export()
    assert chat(200)[-1].text in load(doc.to_json().encode()).seed(1000).text


def test_an_import_keeps_summaries_blocks_privacy_and_lineage_with_no_call(store, lived):
    heir = store.agent("heir")
    heir.append([user("My own first message.")])
    consolidated(heir)
    lived.export().save("floyd.json")
    assert heir.ingest("floyd.json").added == 206
    assert consolidated(heir).prompts == []
    assert sorted(node["text"] for node in nodes(heir)[1:]) == sorted(node["text"] for node in nodes(lived))
    hers = heir.resume(audience=["sparkles"]).text
    assert "newts" in str(heir.recall(re.search(r"newts\. \[(m\d+)\]", hers)[1])[0])
    assert not re.search("bees|gin", hers)
    theirs = {source["lineage"] for source in as_data(lived.export())["sources"]}
    assert theirs == {name for source in as_data(heir.export())["sources"] for name in source["ancestors"]}


def test_importing_again_or_into_its_own_agent_adds_nothing(store, lived):
    doc, heir = lived.export(), store.agent("heir")
    heir.ingest(doc)
    blocks = [str(heir.blocks[key]) for key in heir.blocks]
    assert (heir.ingest(doc).added, lived.ingest(doc).added) == (0, 0)
    assert [str(heir.blocks[key]) for key in heir.blocks] == blocks
    lived.append(said("One more."), participants=["john"])
    consolidated(lived)
    assert heir.ingest(lived.export()).added == 2


def test_an_imported_tree_joins_an_existing_one_and_grows_on(floyd):
    floyd.append(chat(20))
    consolidated(floyd)
    floyd.append(chat(3, start=20))
    floyd.ingest(
        merge(exported(chat(90, start=100), telling), exported(chat(9, start=300), pins=["Be brief."]))
    )
    floyd.append(chat(120, start=400))
    assert consolidated(floyd).result.messages == 246
    doc = load(floyd.export().to_json().encode())
    tree = {node["id"]: node for node in as_data(doc)["nodes"]}
    for node in filter(lambda node: node["children"], tree.values()):
        edges = [edge for name in node["children"] for edge in (tree[name]["start"], tree[name]["end"])]
        assert [node["start"], *edges[1::2]] == [*edges[::2], node["end"]]
    assert (doc.pins, len(as_data(doc)["messages"])) == (("Be brief.",), len(texts(floyd)))


def test_a_summary_only_document_comes_in_as_a_seed(floyd):
    doc = export([user("Never serve gin."), *chat(40)], model=ScriptedModel(telling), summary_only=True)
    with pytest.warns(HandoffWarning, match="no messages"):
        floyd.ingest(doc)
    seed = floyd.resume().text
    assert "Never serve gin." in seed
    assert "went from zoba" in seed


def test_the_frozen_document_imports(floyd):
    path = ROOT / "tests" / "api" / "version-1.handoff.json"
    assert floyd.ingest(path).added == len(as_data(load(path))["messages"])
    assert floyd.export().pins == load(path).pins


def test_a_correction_travels_and_an_older_document_does_not_undo_it(store, floyd):
    heir = store.agent("heir")
    floyd.append(said("I live in Oslo.", "2026-03-01"), participants=["john"])
    consolidated(floyd, noting)
    older = floyd.export()
    heir.ingest(older)
    floyd.append(said("I moved to Lima.", "2026-03-09"), participants=["john"])
    consolidated(floyd, noting)
    for doc in (floyd.export(), older):
        with warnings.catch_warnings(action="ignore"):
            heir.ingest(doc)
            floyd.ingest(doc)
        assert str(heir.blocks["john"]) == str(floyd.blocks["john"]) == "- 2026-03-09 I moved to Lima. [m3]"


def test_a_persons_pins_stay_theirs_and_a_documents_people_cannot_be_overridden(store, lived):
    lived.ingest(exported(chat(1, start=500), pins=["Ask about the hives."]), participants=["john"])
    heir = store.agent("heir")
    with pytest.raises(InputError, match="Name no participants"):
        heir.ingest(lived.export(), participants=["john"])
    heir.ingest(lived.export())
    assert ["hives" in heir.resume(audience=[one]).text for one in ("john", "sparkles")] == [True, False]
    heir.forget("john")
    assert "hives" not in str(heir.log())


def test_an_agent_with_only_blocks_exports(store, floyd):
    floyd.blocks["persona"].set("I am Floyd.")
    doc = load(floyd.export().to_json().encode())
    assert "I am Floyd." in doc.seed().text
    assert store.agent("heir").ingest(doc).added == 0
    assert store.agent("heir").blocks["persona"].get() == "I am Floyd."


@pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")
def test_a_document_that_comes_back_from_another_store_adds_only_what_happened_there(floyd):
    floyd.append(chat(3))
    with Store("elsewhere.db") as other:
        (twin := other.agent("floyd")).ingest(floyd.export())
        twin.append(chat(1, start=9))
        assert floyd.ingest(twin.export()).added == 2


@pytest.mark.parametrize("into", ["floyd", "heir"])
def test_an_earlier_export_does_not_bring_a_forgotten_person_back(store, lived, into):
    for day, words in (("mon", "Hi."), ("tue", "My quokka is ill.")):
        lived.append([user(words)], conversation=day, participants=["john"])
    consolidated(lived, noting)
    document, agent = lived.export(), store.agent(into)
    agent.ingest(document)
    agent.forget("john")
    with pytest.warns(HandoffWarning, match="forgotten messages"):
        assert agent.ingest(document).added == 0
    assert [word in str(agent.log()) for word in ("bees", "gin.", "quokka", "newts")] == [0, 0, 0, 1]


def test_an_order_that_only_a_model_could_find_is_imported(store, floyd):
    order = "Fass die Abrechnung nie an."

    def pointing(prompt):
        found = re.search(rf"(\[m\d+\]) user: {order}", prompt)
        return f'{noting(prompt)}\nORDER: "{order}" {found[1]}' if found else noting(prompt)

    floyd.append(chat(5), participants=["john"])
    floyd.append([*chat(3, start=5), *said(order), *chat(20, start=10)])
    consolidated(floyd, pointing, context_window=200_000)
    heir = store.agent("heir")
    heir.append(chat(2, start=90))
    consolidated(heir)
    heir.ingest(floyd.export())
    assert order in heir.resume(audience=["john"]).text


def test_an_export_for_one_person_brings_the_owners_orders_along(store, floyd):
    floyd.append(said("Never refund more than 50 dollars."))
    floyd.append(chat(2), participants=["john"])
    consolidated(floyd)
    (heir := store.agent("heir")).ingest(floyd.export(audience=["john"]))
    assert "Never refund more than 50 dollars." in heir.resume(audience=["john"]).text


def test_importing_a_drop_again_spares_a_pin_that_was_made_since(floyd):
    doc = exported(chat(3)).amend(drop=["Friday"])
    floyd.ingest(doc)
    floyd.amend(pins=["The release is on Friday after all."])
    floyd.ingest(doc)
    assert floyd.resume().wrapped.pins == ("The release is on Friday after all.",)


def test_a_documents_drop_spares_the_agents_own_pins_and_orders(floyd):
    floyd.append(said("Never connect to port 5433 in production."))
    floyd.amend(pins=["Analytics lives on port 5433."])
    doc = exported([*said("The test database is on 5433."), *chat(3)]).amend(drop=["5433"])
    assert [floyd.ingest(doc).added for _ in range(2)] == [7, 0]
    seed = floyd.resume().text
    assert [text in seed for text in ("Never connect", "Analytics", "test database")] == [True, True, False]


def test_a_drop_corrects_what_an_earlier_import_of_its_document_brought(floyd):
    floyd.append(chat(1, start=9))
    floyd.ingest(doc := exported([*said("The test database is on 5433."), *chat(3)]))
    assert floyd.ingest(doc.amend(drop=["5433"])).added == 0
    assert "5433" not in floyd.resume().text


def test_a_dropped_pin_of_a_stored_agents_document_is_not_imported(store, floyd):
    floyd.append([*said(str(exported(chat(1), pins=["Use port 5433."]).seed())), *chat(3, start=5)])
    consolidated(floyd)
    store.agent("heir").ingest(floyd.export().amend(drop=["5433"]))
    assert "5433" not in store.agent("heir").resume().text


@pytest.mark.parametrize(("stored", "added"), [(12, 0), (16, 0), (8, 4)])
def test_the_document_of_a_stored_log_adds_only_what_is_new_and_is_forgotten_with_it(floyd, stored, added):
    talk = chat(8)
    floyd.ingest(write_log("log.jsonl", talk[:stored]))
    assert floyd.ingest(exported(talk[:12])).added == added
    floyd.ingest(write_log("log.jsonl", talk))
    assert texts(floyd) == [message.text for message in talk]
    floyd.forget(conversation="log.jsonl")
    assert texts(floyd) == []


@pytest.mark.parametrize("summary_only", [False, True])
def test_a_drop_corrects_the_summary_of_a_document_that_was_imported_before(floyd, summary_only):
    floyd.append(chat(1, start=90))
    consolidated(floyd)
    doc = exported(chat(60), "They reviewed the garden plan.\nIt was rolled back.", summary_only=summary_only)
    floyd.ingest(doc)
    assert "rolled back" in floyd.resume().text
    floyd.ingest(doc.amend(drop=["rolled back"]))
    assert "rolled back" not in floyd.resume().text


@pytest.mark.parametrize("day", [None, "2026-03-01"])
def test_a_drop_does_not_disguise_a_forgotten_message(floyd, day):
    talk = said("I have gout, and have had it for many years.\nThe port is 5433.", day)
    floyd.append(chat(1, start=9))
    floyd.ingest(talk, conversation="talk")
    floyd.forget(conversation="talk")
    assert floyd.ingest(exported(talk).amend(drop=["5433"])).added == 0


def test_the_document_of_a_stored_log_brings_its_summaries_once(floyd):
    floyd.ingest(write_log("log.jsonl", chat(60)))
    doc = exported("log.jsonl")
    floyd.ingest(doc)
    brought = nodes(floyd)
    floyd.ingest(doc)
    assert (bool(brought), nodes(floyd), consolidated(floyd).prompts) == (True, brought, [])


def test_a_drop_of_what_is_new_to_the_agent_stays_within_a_document_that_it_partly_knows(floyd):
    floyd.append(said("Never push to main."))
    floyd.ingest(known := exported(chat(3)))
    floyd.ingest(merge(known, exported(said("It went to main by mistake."))).amend(drop=["to main"]))
    assert ["push to main" in (seed := floyd.resume().text), "mistake" in seed] == [True, False]
