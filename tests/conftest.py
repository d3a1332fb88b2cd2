import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

pytest.register_assert_rewrite("tests.support")

FOR_TESTS = {
    "HANDOFF_CORPUS",
    "HANDOFF_MODELS",
    "HANDOFF_REQUIRE_ALL",
    "HANDOFF_TEST_HOSTS",
    "HANDOFF_TEST_LOCAL",
    "HANDOFF_TEST_POSTGRES",
    "HANDOFF_TEST_STUDIO",
    "HANDOFF_TEST_TEMPORAL",
}


@pytest.fixture(autouse=True)
def temporary_home(tmp_path, monkeypatch):
    """Keep tests away from the user's cache, settings and keys."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")) or (
            name.startswith("HANDOFF_") and name not in FOR_TESTS
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HANDOFF_HOME", str(tmp_path / "handoff-home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "configuration"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def corpus():
    from tests.support.needs import missing

    folder = os.environ.get("HANDOFF_CORPUS")
    if not folder:
        missing("set HANDOFF_CORPUS to the absolute path of a folder of real histories with an EXPECTED.json")
    return Path(folder)


@pytest.fixture
def postgres_url():
    from tests.support.servers import fresh_database

    with fresh_database() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def db_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path}/memory.db"


@pytest.fixture(scope="session")
def temporal_address():
    """Every test shares this server, so each needs its own task queue and workflow ids."""
    from tests.support.needs import need
    from tests.support.servers import address

    need("temporalio", "temporal")
    return address("HANDOFF_TEST_TEMPORAL")
