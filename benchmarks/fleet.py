"""A fleet's nights, through the real ``handoff nightly`` and a scripted model on loopback.

    python -m benchmarks.fleet [--agents 5000] [--latency 2] [--concurrency 56] [--db URL] [--save FILE]

It runs a first night, a second with 1% of the agents changed, an idle night, and then a first night
for a tenth of the fleet, to compare peak memory, and again under a rate limit that binds.
The exit code is 1 if a target is missed.

One process does all the work, so one core bounds the calls a second that it can keep up with:
compare cpu_seconds with seconds before you raise the concurrency or lower the latency.
"""

import argparse
import json
import os
import platform
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import select

from benchmarks.loopback import Loopback, Script
from benchmarks.stores import empty_store
from handoff.api.store import Store
from handoff.jobs.walk import SETTLING_SECONDS
from handoff.memory.db.database import Database
from handoff.memory.db.schema import events, streams
from handoff.memory.log.events import decode
from handoff.memory.names import digest

DAYS = 1
EXCHANGES_A_DAY = 4
_FIRST_DAY = datetime(2025, 3, 3, 9, tzinfo=UTC)
_THINGS = ("invoice", "delivery", "booking", "refund", "contract", "licence", "repair", "order", "renewal")
_STATES = ("is delayed", "was approved", "needs a signature", "went out today", "is on hold", "was doubled")
_STEPS = ("call the supplier", "check the ledger", "write to the customer", "ask the warehouse", "wait a day")


def agent_name(number: int) -> str:
    return f"team-{number // 100:03}/agent-{number:06}.jsonl"


def add_day(folder: Path, number: int, day: int) -> None:
    """Append a day to an agent's transcript. No two days are alike, so no two prompts should be."""
    choose, lines = random.Random(f"{number} {day}").choice, []
    for exchange in range(EXCHANGES_A_DAY):
        case = f"{choose(_THINGS)} CS-{number}-{day}{exchange}"
        turns = {
            "user": f"What has become of {case}? The last that I heard is that it {choose(_STATES)}.",
            "assistant": f"I looked up {case}. It {choose(_STATES)}, and the {choose(_THINGS)} that goes "
            f"with it {choose(_STATES)}. I will {choose(_STEPS)} first, and then {choose(_STEPS)}.",
        }
        at = _FIRST_DAY + timedelta(days=day, minutes=exchange)
        lines += [
            {"role": role, "content": text, "timestamp": at.isoformat()} for role, text in turns.items()
        ]
    path = folder / agent_name(number)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)


def build_fleet(folder: Path, agents: int, days: int = DAYS) -> None:
    """Each day is one episode. A night adds one call for each agent's brief."""
    for number in range(agents):
        for day in range(days):
            add_day(folder, number, day)


def summaries(db: str) -> dict[str, str]:
    """A hash of each agent's summaries and briefs, to compare two stores."""
    found: dict[str, str] = {}
    for name, data in _logged(db, "summary", "brief"):
        found[name] = digest(found.get(name), data.get("node") or data["briefs"])
    return found


def audit(db: str, folder: Path) -> dict[str, int]:
    """Each line of a transcript must be stored once and be in one episode. Each agent needs a brief."""
    lines = {
        path.relative_to(folder).as_posix(): path.read_text().count("\n") for path in folder.rglob("*.jsonl")
    }
    covered: dict[str, Counter[int]] = {name: Counter() for name in lines}
    for name, data in _logged(db, "summary"):
        covered.setdefault(name, Counter()).update(data["messages"])
    briefed = {name for name, _ in _logged(db, "brief")}
    with Store(db) as store:
        stored = {one.name: one.messages for one in store.agents()}
    return {
        "agents_lost": sum(len(covered[name]) < lines[name] or name not in briefed for name in lines),
        "agents_doubled": sum(
            max(count, covered.get(name, Counter()).total()) > lines.get(name, 0)
            for name, count in stored.items()
        ),
    }


def _logged(db: str, *kinds: str) -> Iterator[tuple[str, dict[str, Any]]]:
    query = select(streams.c.name, events.c.data).join(streams).where(events.c.kind.in_(kinds))
    database = Database(db)
    with database.read() as connection:
        yield from ((row.name, decode(row.data)) for row in connection.execute(query.order_by(events.c.id)))
    database.close()


def night(
    server: Loopback, db: str, arguments: Sequence[str], checkout: Path | None = None
) -> dict[str, Any]:
    """One run of the command, timed from before Python starts until after it ends.

    Started in another ``checkout``, Python runs the handoff that is there.
    """
    command = [sys.executable, "-m", "handoff", "nightly", "--json", "--model", server.model]
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    with tempfile.TemporaryFile() as output:
        started = time.monotonic()
        process = subprocess.Popen(
            [*command, "--api-base", server.url, *arguments],
            stdout=output,
            cwd=checkout,
            env=environment | {"HANDOFF_DB": db},
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        totals = json.load(output)["totals"]
    served = server.stats(reset=True)
    del served["answered"]
    return {
        "exit_code": process.returncode,
        "seconds": round(seconds, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mib": round(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), 1),
        "totals": totals,
        "server": served,
    }


def measure(
    folder: Path, agents: int, days: int, concurrency: int, script: Script, postgres: str | None
) -> dict[str, Any]:
    fleet, small, nights = folder / "fleet", folder / "small", {}
    build_fleet(fleet, agents, days)
    build_fleet(small, max(agents // 10, 1), days)
    time.sleep(SETTLING_SECONDS)  # Files younger than this would all be opened again on the second night.
    limit = ["--concurrency", str(concurrency)]
    with Loopback(script) as server:
        with empty_store(folder, postgres) as db:
            nights["first"] = night(server, db, [str(fleet), *limit])
            for number in range(0, agents, 100):
                add_day(fleet, number, days)
            nights["second"] = night(server, db, [str(fleet), *limit])
            nights["idle"] = night(server, db, [str(fleet), *limit])
            faults = audit(db, fleet)
        with empty_store(folder, postgres) as db:
            nights["small"] = night(server, db, [str(small), *limit])
    # The limit above is what the concurrency allows. This one binds, and the command is not told of it.
    with (
        Loopback(replace(script, rpm=max(script.rpm * 3 // 8, 1))) as server,
        empty_store(folder, postgres) as db,
    ):
        nights["limited"] = night(server, db, [str(small), *limit])
        faults = {name: count + audit(db, small)[name] for name, count in faults.items()}
    first = nights["first"]
    served, ceiling = first["server"], concurrency / script.latency
    figures = faults | {
        "prompts_answered_twice": sum(one["server"]["doubled"] for one in nights.values()),
        # Only replies count, so the scripted errors alone keep this below 1 - error_rate.
        "throughput_share": round(served["successes"] / first["seconds"] / ceiling, 3),
        "cpu_ms_an_agent": round(1000 * first["cpu_seconds"] / agents, 1),
        "second_night_share": round(nights["second"]["server"]["successes"] / served["successes"], 4),
        "idle_night_requests": nights["idle"]["server"]["requests"],
        "limited_night_429s": nights["limited"]["server"]["rate_limited"],
        "memory_ratio": round(first["peak_mib"] / nights["small"]["peak_mib"], 2),
    }
    met = {
        "every night ends well": not any(one["exit_code"] for one in nights.values()),
        "none lost or doubled": not any(faults.values()) and not figures["prompts_answered_twice"],
        "concurrency holds": served["peak_in_flight"] <= concurrency,
        "throughput is 80% or more": figures["throughput_share"] >= 0.8,
        "a second night makes at most 2% of the calls": figures["second_night_share"] <= 0.02,
        "an idle night makes none": not figures["idle_night_requests"],
        "memory is within 1.5 times": figures["memory_ratio"] <= 1.5,
    }
    return {"figures": figures, "met": met, "nights": nights}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--agents", type=int, default=5000)
    parser.add_argument("--days", type=int, default=DAYS, help="in each transcript, of 8 messages each")
    parser.add_argument("--latency", type=float, default=2.0, help="seconds a reply takes")
    parser.add_argument("--concurrency", type=int, default=56)
    parser.add_argument("--rpm", type=int, help="the server's limit. default: what the concurrency allows")
    parser.add_argument("--error-rate", type=float, default=0.05)
    parser.add_argument(
        "--db", metavar="URL", help="a PostgreSQL server to make databases on. default: SQLite"
    )
    parser.add_argument("--save", type=Path, metavar="FILE", help="also write the JSON here")
    given = parser.parse_args()
    rpm = given.rpm or int(60 * given.concurrency / given.latency)
    script = Script(latency=given.latency, rpm=rpm, error_rate=given.error_rate)
    setup = {"agents": given.agents, "concurrency": given.concurrency, "latency": given.latency, "rpm": rpm}
    setup |= {
        "days": given.days,
        "error_rate": given.error_rate,
        "store": "postgresql" if given.db else "sqlite",
    }
    setup |= {"cores": os.cpu_count(), "machine": platform.machine(), "python": platform.python_version()}
    with tempfile.TemporaryDirectory() as folder:
        found = {"setup": setup} | measure(
            Path(folder), given.agents, given.days, given.concurrency, script, given.db
        )
    text = json.dumps(found, indent=2) + "\n"
    print(text, end="")
    if given.save:
        given.save.write_text(text, encoding="utf-8")
    sys.exit(0 if all(found["met"].values()) else 1)


if __name__ == "__main__":
    main()
