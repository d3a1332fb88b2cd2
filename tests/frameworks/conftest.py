import pytest

from tests.frameworks.kit import AgentServer


@pytest.fixture
def server():
    with AgentServer("Noted.") as running:
        yield running
