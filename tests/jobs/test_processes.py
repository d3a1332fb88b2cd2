"""Real processes that are killed, stopped or run side by side."""

import json
import signal
from pathlib import Path

import pytest

from handoff import Store, nightly
from tests.support.fleet import NotingModel, calls, fleet, start, statuses, stored, wait_for, write
from tests.support.scripted import word


@pytest.fixture
def stuck():
    """Start a run, and wait until it has done all but one call of 0.jsonl, which stays in flight."""
    processes = []

    def begin(db):
        write(Path(fleet(3), "0.jsonl"), 50, exchanges=12)
        Path("hold").write_text(word(61))
        process = start("logs", "--db", db, "--episode-tokens", "300", "--out", "out")
        processes.append(process)
        with Store(db) as store:
            database = store._access.database

            def is_stuck():
                with database.read() as connection:
                    kept = connection.exec_driver_sql("SELECT count(*) FROM handoff_replies").scalar()
                    written = connection.exec_driver_sql("SELECT key FROM handoff_marks").scalars().all()
                others_are_done = sum(key.startswith("out/") for key in written) == 2
                return calls("held") and others_are_done and 0 < kept == len(calls("answered")) - 4

            wait_for(is_stuck, process)
        return process

    yield begin
    for process in processes:
        process.kill()
        process.communicate()


def finished(db):
    """Another run, in this process, which is quicker to start."""
    report = nightly("logs", db=db, model=NotingModel(), episode_tokens=300, out="out")
    assert report.ok
    return statuses(report)


def assert_all_is_done_once(db):
    assert stored(db) == {"0.jsonl": (32, 0), "1.jsonl": (8, 0), "2.jsonl": (8, 0)}
    assert len(list(Path("out").iterdir())) == 3
    assert len(calls("answered")) == len(set(calls("answered")))
    assert set(calls("held")) < set(calls("answered"))


def test_after_a_kill_the_next_run_repeats_only_the_call_in_flight(db_url, stuck):
    process = stuck(db_url)
    process.kill()
    process.communicate()
    Path("hold").unlink()
    assert finished(db_url) == {"0.jsonl": "updated"}
    assert_all_is_done_once(db_url)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_a_signal_stops_the_run_without_waiting_for_the_model(stuck, number):
    process = stuck("memory.db")
    process.send_signal(number)
    out, err = process.communicate(timeout=120)
    report = json.loads(out)
    assert (process.returncode, report["agents"][0]["status"]) == (128 + number, "waiting")
    assert report["totals"]["calls"] == len(calls("answered"))
    assert err.endswith(f"Stopped by {number.name}. The next run goes on from here.\n")
    Path("hold").unlink()
    assert finished("memory.db")["0.jsonl"] == "updated"
    assert_all_is_done_once("memory.db")


def test_an_overlapping_run_skips_the_agent_that_the_first_holds(db_url, stuck):
    first = stuck(db_url)
    assert finished(db_url) == {"0.jsonl": "skipped"}
    Path("hold").unlink()
    first.communicate(timeout=120)
    assert first.returncode == 0
    assert_all_is_done_once(db_url)


def test_two_runs_that_race_store_and_summarize_everything_once(db_url):
    fleet(30)
    processes = [start("logs", "--db", db_url) for _ in range(2)]
    totals = [json.loads(process.communicate(timeout=120)[0])["totals"] for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert [sum(one[key] for one in totals) for key in ("added", "summarized", "calls")] == [240, 240, 60]
    assert list(stored(db_url).values()) == [(8, 0)] * 30
