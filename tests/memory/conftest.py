import pytest

from handoff import Store


@pytest.fixture
def store(db_url):
    with Store(db_url) as opened:
        yield opened


@pytest.fixture
def floyd(store):
    return store.agent("floyd")
