import json

from benchmarks import recall_speed


def test_each_query_is_timed_on_one_agent_and_on_all(capsys, monkeypatch):
    monkeypatch.setattr(recall_speed, "ROUNDS", 1)
    recall_speed.main(["--agents", "2"])
    rows = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [row["query"] for row in rows] == list(recall_speed.QUERIES)
    assert all(row["ms_of_one"] > 0 and row["ratio"] > 0 for row in rows)
