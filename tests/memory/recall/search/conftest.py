import pytest

from handoff.memory.db.database import Database
from tests.memory.recall.search.kit import Searcher


@pytest.fixture
def floyd(db_url):
    database = Database(db_url)
    yield Searcher(database)
    database.close()
