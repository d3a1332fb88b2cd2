"""A store that an earlier release wrote, with every kind of event. Never edit or write the file again."""

import shutil
from pathlib import Path

import pytest

from handoff import HandoffWarning, Store
from handoff.search.words import terms
from tests.support.scripted import chat
from tests.support.stored import consolidated, said


@pytest.fixture(params=sorted(Path(__file__).parent.glob("schema-*.db")), ids=lambda path: path.name)
def store(request):
    with Store(shutil.copy(request.param, "copy.db")) as opened:
        yield opened


@pytest.mark.parametrize("is_replayed", [False, True])
def test_it_opens_whole(store, is_replayed):
    if is_replayed:
        store.replay()
    floyd = store.agent("floyd")
    assert len(floyd.history().messages) == 64
    assert floyd.blocks["john"].get() == "- 2026-03-01 I keep bees. [m3]"
    assert [period.name for period in floyd.episodes(audience=["john"])] == ["2026-03-01", "2026-03-02"]
    assert floyd.recall("newts")[0].text == "I breed newts."
    seed = floyd.resume(task="change a keg").text
    kept = [
        "I am Floyd.",
        "Sign as Ops.",
        "Never serve me gin.",
        "In Leeds",
        "Counting the stock.",
        "Shut the gas",
    ]
    assert [text for text in [*kept, "claimed by floyd: Order limes."] if text not in seed] == []
    assert "newts" not in floyd.resume(audience=["john"]).text


def test_it_still_knows_what_it_has_read_and_forgotten_and_grows_on(store):
    floyd = store.agent("floyd")
    assert floyd.ingest(chat(3, start=50), conversation="log").added == 2
    with pytest.warns(HandoffWarning, match="2 forgotten messages"):
        assert floyd.ingest(said("I owe money to the quokka fund."), conversation="gone").added == 0
    assert consolidated(floyd).result.messages == 8


def test_its_index_is_made_again_with_the_stems_of_today(store):
    floyd = store.agent("floyd")
    found = [(text, floyd.recall(text, limit=100)) for text in {one.text for one in floyd.history().messages}]
    assert [text for text, memories in found if terms(text) and not memories] == []
    with store._access.database.read() as connection:
        migrated = connection.exec_driver_sql("SELECT rowid, terms FROM handoff_words").all()
    store.replay()
    with store._access.database.read() as connection:
        assert migrated == connection.exec_driver_sql("SELECT rowid, terms FROM handoff_words").all()


@pytest.mark.parametrize("is_replayed", [False, True])
@pytest.mark.parametrize("schema", ["0004", "0005"])
def test_the_briefs_ledger_and_amendments_of_later_schemas_open_whole(schema, is_replayed):
    with Store(shutil.copy(Path(__file__).with_name(f"schema-{schema}.db"), "copy.db")) as store:
        if is_replayed:
            store.replay()
        seed = store.agent("nova").resume(budget=2000).text
    kept = [
        "Sign as Nova.",
        "john (their wish)",
        "The brief has it",
        "src/first.py",
        "RF13x",
        "Write the lexer",
    ]
    assert [text for text in kept if text not in seed] == []
    assert "5433" not in seed
    assert ("branch tokens" in seed) == (schema == "0005")
