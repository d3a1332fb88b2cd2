import json
import platform

from benchmarks import results


def test_a_run_without_a_peer_installed_keeps_the_version_behind_its_rows(tmp_path):
    path = tmp_path / "results.json"
    path.write_text(json.dumps({"machine": {"versions": {"absent-peer": "1.2", "python": "3.0"}}}))
    results.record(path, ["speed"], {"seconds": 1})
    versions = results.load(path)["machine"]["versions"]
    assert (versions["absent-peer"], versions["python"]) == ("1.2", platform.python_version())
