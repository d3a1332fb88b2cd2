"""How long a search of all agents takes, beside a search of one.

Each agent holds one day of the fleet benchmark's transcripts. Their few words are each in a large share
of all messages, and one agent has just eight, which is the hardest case for this ratio.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import fleet
from benchmarks.stores import empty_store
from handoff import Store

ROUNDS = 21
QUERIES = {
    "a rare id": "CS-0-01",
    "one common word": "invoice",
    "three common words": "invoice delayed supplier",
    "a question": "Which refund needs a signature, and did we write to the customer?",
}


def fill_store(store: Store, folder: Path, agents: int) -> None:
    fleet.build_fleet(folder, agents)
    for number in range(agents):
        store.agent(fleet.agent_name(number)).ingest(folder / fleet.agent_name(number))


def _time_call(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def compare_searches(store: Store, agents: int) -> Iterator[dict[str, object]]:
    """Medians over agents that are spread across the store. The two searches take turns."""
    for name, query in QUERIES.items():
        one, everyone = [], []
        for turn in range(ROUNDS):
            number = turn * agents // ROUNDS
            own_query = query.replace("CS-0-", f"CS-{number}-")
            one.append(_time_call(partial(store.agent(fleet.agent_name(number)).recall, own_query)))
            everyone.append(_time_call(partial(store.recall, own_query)))
        times = {"ms_of_one": median(one) * 1000, "ms_of_all": median(everyone) * 1000}
        times["ratio"] = times["ms_of_all"] / times["ms_of_one"]
        yield {"query": name} | {key: round(value, 1) for key, value in times.items()}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall_speed", description=__doc__)
    parser.add_argument("--agents", type=int, default=5000)
    parser.add_argument(
        "--postgres", metavar="URL", help="make a database on this server, in place of SQLite"
    )
    options = parser.parse_args(arguments)
    with (
        tempfile.TemporaryDirectory() as folder,
        empty_store(Path(folder), options.postgres) as address,
        Store(address) as store,
    ):
        fill_store(store, Path(folder) / "fleet", options.agents)
        for row in compare_searches(store, options.agents):
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
