import json

import pytest

from benchmarks import memory_speed
from tests.support.needs import need


@pytest.mark.filterwarnings("error::handoff.HandoffWarning")
def test_every_operation_is_timed_at_both_sizes_before_and_after_consolidation(
    data, db_url, tmp_path, monkeypatch
):
    monkeypatch.setattr(memory_speed, "ROUNDS", 1)
    figures = tmp_path / "results.json"
    server = ["--postgres", db_url] if db_url.startswith("postgres") else []
    options = ["--data", str(data), "--results", str(figures), "--sizes", "100", "200"]
    assert memory_speed.main([*options, *server]) == 0
    stages = json.loads(figures.read_text())["memory_speed"]["postgres" if server else "sqlite"]
    assert set(stages) == {"ingested", "consolidated"}
    for rows in stages.values():
        assert rows["load_200"]["database_mb"] > 0
        for name in ("append", "resume", "resume_task", "resume_audience"):
            assert set(rows[name]) == {"ms_at_100", "ms_at_200", "ratio"}


def test_vectors_are_stored_and_their_figures_kept_apart(data, tmp_path, monkeypatch):
    need("numpy", "embeddings")
    monkeypatch.setattr(memory_speed, "ROUNDS", 1)
    figures = tmp_path / "results.json"
    options = ["--data", str(data), "--results", str(figures), "--sizes", "100", "200"]
    assert memory_speed.main(options) == memory_speed.main([*options, "--vectors"]) == 0
    found = json.loads(figures.read_text())["memory_speed"]
    size = {name: stages["consolidated"]["load_200"]["database_mb"] for name, stages in found.items()}
    assert size["sqlite_vectors"] > size["sqlite"]
