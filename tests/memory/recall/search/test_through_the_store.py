from pathlib import Path

import pytest
from sqlalchemy import func, select

from handoff import Store
from handoff.memory.db.database import Database
from handoff.memory.db.schema import vectors
from tests.memory.recall.search.kit import ScriptedEmbedder, user
from tests.support.needs import need
from tests.support.scripted import ScriptedModel

need("numpy", "embeddings")


@pytest.mark.filterwarnings("ignore:.*no usable answer")  # The scripted model finds no facts.
def test_forgetting_a_person_takes_their_terms_and_vectors_and_keeps_the_rest(db_url):
    with Store(db_url, embedder=ScriptedEmbedder()) as store:
        floyd = store.agent("floyd")
        floyd.append([user("I drink stout in Quokkaville.")], conversation="a", participants=["john"])
        floyd.append([user("I walk my terrier.")], conversation="b", participants=["sparkles"])
        floyd.consolidate(model=ScriptedModel())
        assert [memory.label for memory in floyd.recall("beverage")] == ["m1"]
        floyd.forget("john")
        assert floyd.recall("beverage") == floyd.recall("quokkaville stout") == []
        assert [memory.label for memory in floyd.recall("pet")] == ["m2"]
    database = Database(db_url)
    with database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(vectors)) == 1
    database.close()
    assert not any(b"uokkavill" in path.read_bytes() for path in Path().glob("memory.db*") if path.is_file())
