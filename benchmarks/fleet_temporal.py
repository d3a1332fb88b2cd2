"""Three Temporal workers, one of them killed for good halfway, against one machine.

    python -m benchmarks.fleet_temporal --temporal ADDRESS --db URL [--agents 1000] > FILE

Both run the real commands on the same transcripts and the same scripted model on loopback.
scripts/servers.py starts the two servers. The exit code is 1 if a target is missed.
"""

import argparse
import asyncio
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.fleet import audit, build_fleet, night, summaries
from benchmarks.loopback import Loopback, Script
from benchmarks.stores import empty_store
from handoff.api.store import Store
from handoff.jobs.temporal.connection import connect

WORKERS = 3
KILL_AT = 0.55  # Just half of 1,000 agents is the end of a page, when a worker may have none.
HISTORY_WARNING = 10_240  # Events. Temporal warns here, and ends a workflow at five times as many.


@contextmanager
def workers(db: str, flags: list[str]) -> Iterator[list[subprocess.Popen[bytes]]]:
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    command = [sys.executable, "-m", "handoff", "worker", *flags]
    started = [subprocess.Popen(command, env=environment | {"HANDOFF_DB": db}) for _ in range(WORKERS)]
    try:
        yield started
    finally:
        for worker in started:
            worker.terminate()
        for worker in started:
            worker.wait()


def shared_night(server: Loopback, db: str, agents: int, flags: list[str], rest: list[str]) -> dict[str, Any]:
    with ThreadPoolExecutor(1) as pool, Store(db) as store, workers(db, flags) as started:
        following, killed_at = pool.submit(night, server, db, flags + rest), None
        while killed_at is None and not following.done():
            time.sleep(0.5)
            if (done := sum(one.consolidated is not None for one in store.agents())) >= agents * KILL_AT:
                started[0].kill()
                killed_at = done
        return following.result() | {"killed_at_agent": killed_at}


async def histories(address: str, task_queue: str) -> list[dict[str, int]]:
    client, found = (await connect(address)).client, []
    async for run in client.list_workflows(f"TaskQueue = '{task_queue}'"):
        events = (await client.get_workflow_handle(run.id, run_id=run.run_id).fetch_history()).events
        starts = [event.activity_task_started_event_attributes for event in events]
        timed_out = sum(event.HasField("activity_task_timed_out_event_attributes") for event in events)
        found.append(
            {
                "events": len(events),
                "bytes": sum(event.ByteSize() for event in events),
                "taken_over": timed_out + sum(start.attempt > 1 for start in starts),
            }
        )
    return found


def measure(folder: Path, given: argparse.Namespace) -> dict[str, Any]:
    fleet, task_queue = folder / "fleet", f"fleet-{uuid.uuid4().hex[:12]}"
    build_fleet(fleet, given.agents)
    flags = ["--temporal", given.temporal, "--task-queue", task_queue]
    rest = [str(fleet), "--concurrency", str(given.concurrency)]
    with Loopback(Script(latency=given.latency, rpm=given.rpm, error_rate=given.error_rate)) as server:
        with empty_store(folder, given.db) as db:
            shared = shared_night(server, db, given.agents, flags, rest)
            faults, theirs = audit(db, fleet), summaries(db)
        with empty_store(folder, None) as db:
            alone, ours = night(server, db, rest), summaries(db)
    runs = asyncio.run(histories(given.temporal, task_queue))
    figures = faults | {
        "agents_with_the_same_summaries": sum(theirs.get(name) == digest for name, digest in ours.items()),
        "agents_taken_over": sum(run["taken_over"] for run in runs),
        "calls": shared["server"]["successes"],
        "calls_repeated": shared["server"]["doubled"],
        "seconds": shared["seconds"],
        "seconds_on_one_machine": alone["seconds"],
        "histories": len(runs),
        "largest_history_events": max(run["events"] for run in runs),
        "largest_history_bytes": max(run["bytes"] for run in runs),
    }
    met = {
        "both runs end well": not (shared["exit_code"] or alone["exit_code"]),
        "the killed worker had work": figures["agents_taken_over"] > 0,
        "none lost or doubled": not any(faults.values()),
        "the same summaries as one machine": figures["agents_with_the_same_summaries"] == given.agents,
        "only calls in flight are repeated": figures["calls_repeated"] <= figures["agents_taken_over"],
        "concurrency holds": shared["server"]["peak_in_flight"] <= given.concurrency,
        "histories stay short": figures["largest_history_events"] < HISTORY_WARNING,
    }
    return {"figures": figures, "met": met, "nights": {"temporal": shared, "one_machine": alone}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--temporal", metavar="ADDRESS", required=True)
    parser.add_argument(
        "--db", metavar="URL", required=True, help="a PostgreSQL server to make a database on"
    )
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--latency", type=float, default=0.5, help="seconds a reply takes")
    parser.add_argument("--concurrency", type=int, default=48)
    parser.add_argument("--rpm", type=int, default=900, help="the server's limit")
    parser.add_argument("--error-rate", type=float, default=0.05)
    given = parser.parse_args()
    setup = {name: getattr(given, name) for name in ("agents", "concurrency", "latency", "rpm", "error_rate")}
    setup |= {"workers": WORKERS, "cores": os.cpu_count(), "python": platform.python_version()}
    with tempfile.TemporaryDirectory() as folder:
        found = {"setup": setup} | measure(Path(folder), given)
    print(json.dumps(found, indent=2))
    sys.exit(0 if all(found["met"].values()) else 1)


if __name__ == "__main__":
    main()
