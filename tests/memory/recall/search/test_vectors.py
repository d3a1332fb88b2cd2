import uuid

import pytest
from sqlalchemy import delete, func, make_url, select

from handoff import Message
from handoff.errors import AccessError, HandoffWarning, ModelError, RequestRejectedError, StoreError
from handoff.memory.consolidate import embedding
from handoff.memory.db.database import Database
from handoff.memory.db.schema import messages, vectors
from handoff.memory.log import views
from handoff.memory.log.vectors import remove_vectors
from handoff.memory.recall.search import nearest
from tests.memory.recall.search.kit import ScriptedEmbedder, Searcher
from tests.support.needs import need

need("numpy", "embeddings")


def stored(floyd):
    with floyd.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(vectors))


def failing_on(word, error):
    def check(texts):
        if any(word in text for text in texts):
            raise error

    return ScriptedEmbedder(before=check)


def test_meaning_finds_what_words_miss_and_words_find_what_is_not_embedded(floyd):
    embedder = ScriptedEmbedder()
    floyd.say("I drink stout.")
    floyd.say("I walk my terrier.")
    assert floyd.find("beverage", embedder=embedder) == []
    assert floyd.embed(embedder) == 2
    floyd.say("The beverage cart is late.")
    assert floyd.texts("beverage", embedder=embedder) == ["The beverage cart is late.", "I drink stout."]


def test_each_message_is_embedded_once_even_across_a_replay(floyd):
    embedder = ScriptedEmbedder()
    assert floyd.embed(embedder) == 0
    floyd.say(Message(role="system", text="You are a walrus."), "I drink stout.")
    assert floyd.embed(embedder) == 1
    with floyd.stream.write() as transaction:
        views.replay(transaction.connection, transaction.id)
    assert floyd.embed(embedder) == 0
    assert embedder.calls == [["I drink stout."]]
    assert floyd.texts("beverage", embedder=embedder) == ["I drink stout."]


def test_embedders_never_share_vectors(floyd):
    floyd.say("I drink stout.")
    floyd.embed(ScriptedEmbedder("one"))
    assert floyd.find("beverage", embedder=ScriptedEmbedder("two")) == []
    assert floyd.embed(ScriptedEmbedder("two")) == 1
    assert floyd.embed(ScriptedEmbedder("one")) == 0
    wider = ScriptedEmbedder("one")
    wider.topics = (*wider.topics, ("tram",))
    assert floyd.find("beverage", embedder=wider) == []


def test_a_failed_run_keeps_its_finished_batches(floyd):
    floyd.say(*[f"Note {number}." for number in range(embedding.BATCH)], "The last one.")
    with pytest.raises(ModelError, match="raised OSError"):
        floyd.embed(failing_on("last", OSError("down")))
    assert floyd.embed(ScriptedEmbedder()) == 1


def test_a_refused_message_does_not_hold_up_the_others(floyd):
    floyd.say("A note.", "Something taboo.", "I drink stout.")
    with pytest.raises(RequestRejectedError):
        floyd.embed(failing_on("", RequestRejectedError("Nothing is accepted.")))
    picky = failing_on("taboo", RequestRejectedError("Refused."))
    with pytest.warns(HandoffWarning, match="words alone"):
        assert floyd.embed(picky) == 2
    assert floyd.embed(picky) == 0
    assert floyd.texts("beverage", embedder=picky)[0] == "I drink stout."


def test_a_message_erased_during_the_call_gets_no_vector(floyd):
    def erase(_):
        with floyd.stream.write() as transaction:
            transaction.connection.execute(delete(messages))

    floyd.say("I drink stout.")
    assert floyd.embed(ScriptedEmbedder(before=erase)) == stored(floyd) == 0


def test_a_message_revised_during_the_call_gets_the_vector_of_its_new_form(floyd):
    embedder = ScriptedEmbedder(before=lambda texts: "stout" in texts[0] and floyd.revise(1, "My terrier."))
    floyd.say("I drink stout.")
    assert floyd.embed(embedder) == 1
    assert floyd.find("beverage", embedder=embedder) == []
    assert floyd.texts("pet", embedder=embedder) == ["My terrier."]


def test_removing_takes_out_the_vectors_of_every_embedder(floyd):
    floyd.say("I drink stout.", "I walk my terrier.")
    floyd.embed(ScriptedEmbedder("one"))
    floyd.embed(ScriptedEmbedder("two"))
    for numbers, left in (([1], 2), (None, 0)):
        with floyd.stream.write() as transaction:
            ids = numbers and [floyd.id_of(transaction, number) for number in numbers]
            remove_vectors(transaction.connection, transaction.id, ids)
        assert stored(floyd) == left


def test_hidden_messages_are_neither_embedded_nor_found(floyd):
    embedder = ScriptedEmbedder()
    floyd.say("A secret stout.", to=["sparkles"])
    floyd.say("A public stout.", to=["john"])
    assert floyd.embed(embedder, policy=lambda _, __, topic: "sparkles" not in topic) == 1
    assert "secret" not in str(embedder.calls)
    assert floyd.embed(embedder) == 1
    assert floyd.texts("beverage", audience=["john"], embedder=embedder) == ["A public stout."]


def test_a_reader_stores_no_vectors(floyd):
    floyd.say("I drink stout.")
    with pytest.raises(AccessError):
        floyd.embed(ScriptedEmbedder(), policy=lambda _, action, __: action == "read")
    assert stored(floyd) == 0


def test_a_query_is_redacted_and_a_failing_embedder_leaves_the_words(floyd):
    floyd.say("I drink stout.")
    embedder, key = failing_on("", OSError("down")), "sk-ant-api03-" + "a1B2" * 12
    with pytest.warns(HandoffWarning, match="words alone"):
        assert floyd.texts(f"stout {key} \ud800", embedder=embedder) == ["I drink stout."]
    [[sent]] = embedder.calls
    assert key not in sent
    assert sent.startswith("stout")


def test_only_an_embedder_needs_the_right_to_add_pgvector(postgres_url):
    role = f"handoff_test_{uuid.uuid4().hex}"
    with need("psycopg", "postgres").connect(postgres_url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{role}'")
        admin.execute(f"GRANT CREATE ON SCHEMA public TO {role}")
        database = Database(make_url(postgres_url).set(username=role, password=role).render_as_string(False))
        try:
            floyd, embedder = Searcher(database), ScriptedEmbedder()
            floyd.say("I drink stout.")
            with pytest.raises(StoreError, match="CREATE EXTENSION vector"):
                floyd.embed(embedder)
            assert embedder.calls == []
            assert floyd.texts("stout", embedder=embedder) == ["I drink stout."]
            admin.execute("CREATE EXTENSION vector")
            assert floyd.embed(embedder) == 1
        finally:
            database.close()
            admin.execute(f"DROP OWNED BY {role}")
            admin.execute(f"DROP ROLE {role}")


def test_the_shortlist_keeps_the_nearest_of_the_visible_messages(floyd, monkeypatch):
    monkeypatch.setattr(nearest, "_SHORTLIST", 3)
    floyd.say("A stout, please.", to=["ann"])
    floyd.say(*[f"My terrier is {number}." for number in range(20)], to=["ann"])
    floyd.say(*[f"Stout, stout {number}." for number in range(20)], to=["bo"])
    floyd.embed(embedder := ScriptedEmbedder())
    assert floyd.texts("beverage", audience=["ann"], embedder=embedder) == ["A stout, please."]
