"""How long a store's ``append`` and ``resume`` take with a short history and with a long one.

The histories are LoCoMo's turns in a seeded order, said by several people over many conversations.
Each size has a database of its own. The sizes take turns, so a busy moment slows them alike.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median

from sqlalchemy import NullPool, create_engine, func, select

from benchmarks import data
from benchmarks.meter import timed
from benchmarks.scripted import Scripted
from benchmarks.stores import empty_store
from handoff import Agent, HandoffError, InputError, Message, Store
from handoff.memory.db.address import locate
from handoff.memory.faults import as_store_errors

CIRCLES = (("ada",), ("ben",), ("cleo",), ("dev",), ("ada", "ben"))
CONVERSATION = 100  # Messages.
ROUNDS = 11
DIMENSIONS = 384  # Those of all-MiniLM-L6-v2.
_START = datetime(2024, 1, 1, 9, tzinfo=UTC)


@dataclass(frozen=True)
class Talk:
    """Real sentences, so that words are as common and as rare as they are in life."""

    lines: Sequence[str]
    tasks: Sequence[str]

    @classmethod
    def load(cls, folder: Path) -> "Talk":
        cases = data.conversations(folder / "corpus")
        lines = [message.text for case in cases for message in case.messages()]
        tasks = [one["question"] for case in cases for one in case.sample()["qa"]]
        return cls(lines, random.Random(0).choices(tasks, k=ROUNDS + 1))

    def conversation(self, number: int, length: int = CONVERSATION) -> list[Message]:
        """The same number gives the same messages, so a longer history starts with every shorter one."""
        chance, people = random.Random(number), CIRCLES[number % len(CIRCLES)]
        return [
            Message(
                role="assistant" if place % 2 else "user",
                speaker=None if place % 2 else chance.choice(people),
                time=_START + timedelta(days=number, minutes=place),
                text=chance.choice(self.lines) + f" It is ticket TK-{number}-{place}." * (place % 20 == 0),
            )
            for place in range(length)
        ]

    def fill(self, agent: Agent, size: int) -> None:
        for number in range(size // CONVERSATION):
            people = CIRCLES[number % len(CIRCLES)]
            agent.ingest(self.conversation(number), conversation=f"chat {number}", participants=people)

    def operations(self) -> dict[str, Callable[[Agent, int], object]]:
        """Each takes the number of its round. ``append`` is last, as it changes what the others read."""

        def append(agent: Agent, turn: int) -> None:
            said = random.Random(turn).sample(self.lines, 2)
            exchange = [Message(role="user", text=said[0]), Message(role="assistant", text=said[1])]
            agent.append(exchange, conversation="today", participants=CIRCLES[0])

        return {
            "resume": lambda agent, _: agent.resume(),
            "resume_task": lambda agent, turn: agent.resume(task=self.tasks[turn]),
            "resume_audience": lambda agent, _: agent.resume(audience=CIRCLES[0]),
            "resume_both": lambda agent, turn: agent.resume(task=self.tasks[turn], audience=CIRCLES[0]),
            "append": append,
        }


class Unremarkable(Scripted):
    """Finds no lasting fact about anyone. Its vague prose would be refused and asked for again."""

    async def complete(self, messages: list[dict[str, str]], max_tokens: int) -> str:
        is_about_facts = messages[-1]["content"].rstrip().endswith("write: none")
        return "none" if is_about_facts else await super().complete(messages, max_tokens)


class RandomVectors:
    """A scripted embedder. An exact comparison costs the same whatever the vectors mean."""

    name = "scripted"

    def embed(self, texts: list[str]) -> list[list[float]]:
        return [[chance.random() - 0.5 for _ in range(DIMENSIONS)] for chance in map(random.Random, texts)]


@contextmanager
def _database(server: str | None) -> Iterator[tuple[str, Callable[[], int]]]:
    """An empty database, and a function that gives its size in bytes."""

    def size() -> int:
        if server is None:
            return sum(path.stat().st_size for path in Path(folder).iterdir())
        with create_engine(locate(address), poolclass=NullPool).connect() as connection:
            return int(connection.scalar(select(func.pg_database_size(func.current_database()))) or 0)

    with (
        tempfile.TemporaryDirectory() as folder,
        as_store_errors("given by --postgres"),
        empty_store(Path(folder), server) as address,
    ):
        yield address, size


def _compare(operation: Callable[[Agent, int], object], agents: dict[int, Agent]) -> dict[str, float]:
    """Median times. Other work disturbs the CPU ratio less, but that leaves out a server's time."""
    walls: dict[int, list[float]] = {size: [] for size in agents}
    cpus: dict[int, list[float]] = {size: [] for size in agents}
    for turn in range(ROUNDS + 1):
        for size, agent in agents.items():
            wall_start, cpu_start = time.perf_counter(), time.process_time()
            operation(agent, turn)
            walls[size].append(time.perf_counter() - wall_start)
            cpus[size].append(time.process_time() - cpu_start)
    # The first round only warms up.
    wall, cpu = ({size: median(times[size][1:]) for size in agents} for times in (walls, cpus))
    short, long = min(agents), max(agents)
    row = {f"ms_at_{size}": round(seconds * 1000, 1) for size, seconds in wall.items()}
    return row | {"ratio": round(wall[long] / wall[short], 2), "cpu_ratio": round(cpu[long] / cpu[short], 2)}


def measure(
    talk: Talk, sizes: Sequence[int], server: str | None, with_vectors: bool
) -> Iterator[tuple[list[str], dict[str, float]]]:
    """Each row of figures, with its stage and name."""

    def consolidate(agent: Agent, _: int) -> None:
        agent.consolidate(model=Unremarkable(200_000, writes_to_length=True))

    stages = [("ingested", talk.fill, None), ("consolidated", consolidate, None)]
    if with_vectors:
        stages.append(("embedded", consolidate, RandomVectors()))
    with ExitStack() as stack:
        databases = {size: stack.enter_context(_database(server)) for size in sizes}
        for stage, prepare, embedder in stages:
            agents = {}
            for size, (address, count_bytes) in databases.items():
                agents[size] = stack.enter_context(Store(address, embedder=embedder)).agent("floyd")
                _, cost = timed(partial(prepare, agents[size], size))
                yield [stage, f"load_{size}"], cost | {"database_mb": round(count_bytes() / 1e6, 1)}
            for name, operation in talk.operations().items():
                yield [stage, name], _compare(operation, agents)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory_speed", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds corpus/locomo/*.json")
    parser.add_argument("--postgres", metavar="URL", help="make databases on this server, in place of SQLite")
    parser.add_argument("--vectors", action="store_true", help="add a stage with scripted vectors")
    parser.add_argument("--sizes", type=int, nargs=2, default=(1_000, 100_000), metavar="MESSAGES")
    options = parser.parse_args(arguments)
    try:
        if any(size < CONVERSATION or size % CONVERSATION for size in options.sizes):
            raise InputError(f"Each size must be a multiple of {CONVERSATION} messages.")
        for (stage, name), row in measure(
            Talk.load(options.data), sorted(set(options.sizes)), options.postgres, options.vectors
        ):
            print(json.dumps({"stage": stage, "call": name} | row), flush=True)
    except HandoffError as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
