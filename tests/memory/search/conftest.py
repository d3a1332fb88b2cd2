import pytest

from handoff.memory.database import Database
from tests.memory.search.kit import Searcher


@pytest.fixture
def floyd(db_url):
    database = Database(db_url)
    yield Searcher(database)
    database.close()
