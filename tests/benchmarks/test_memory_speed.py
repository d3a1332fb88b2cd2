import json

import pytest

from benchmarks import memory_speed
from tests.support.needs import need


@pytest.fixture
def measure(data, capsys, monkeypatch):
    monkeypatch.setattr(memory_speed, "ROUNDS", 1)

    def run(*options):
        assert memory_speed.main(["--data", str(data), "--sizes", "100", "200", *options]) == 0
        rows = map(json.loads, capsys.readouterr().out.splitlines())
        return {(row.pop("stage"), row.pop("call")): row for row in rows}

    return run


@pytest.mark.filterwarnings("error::handoff.HandoffWarning")
def test_every_operation_is_timed_at_both_sizes_before_and_after_consolidation(measure, db_url):
    rows = measure("--postgres", db_url) if db_url.startswith("postgres") else measure()
    for stage in ("ingested", "consolidated"):
        assert rows[stage, "load_200"]["database_mb"] > 0
        for name in ("append", "resume", "resume_task", "resume_audience", "resume_both"):
            assert set(rows[stage, name]) == {"ms_at_100", "ms_at_200", "ratio", "cpu_ratio"}


def test_vectors_are_stored_when_asked_for(measure):
    need("numpy", "embeddings")
    rows = measure("--vectors")
    assert rows["embedded", "load_200"]["database_mb"] > rows["consolidated", "load_200"]["database_mb"]
