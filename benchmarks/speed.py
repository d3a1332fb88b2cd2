"""The speed cases that need no real model. The embedded model's timing comes from ``fidelity``."""

import json
import math
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from statistics import median
from unittest import mock

from handoff.seed.index import Index

import handoff
from benchmarks import scripted
from benchmarks.data import Case, chosen, conversations
from benchmarks.meter import in_new_process, timed
from benchmarks.results import Row
from benchmarks.synthetic import write_history
from benchmarks.systems import own, timed_run
from benchmarks.systems.base import Setup
from handoff import tokens
from tests.support.wire import OpenAIServer, Request

Rows = Iterator[tuple[str, Row]]

PARALLEL_SYSTEMS = ("handoff", "langchain", "langmem", "tree")
_AT_ONCE = 16
_LATENCY = 1.0
_TASK_SEEDS = 100
_INSTANT = Setup(model=scripted.NAME)


@dataclass
class Bench:
    data: Path
    scratch: Path
    systems: Sequence[str]
    repeats: int

    @cached_property
    def lines(self) -> list[str]:
        cases = chosen(conversations(self.data), None)
        return [message.text for case in cases for message in case.messages()]

    def history(self, size: int) -> Case:
        return write_history(self.scratch / f"history-{size}.json", self.lines, size)


def _medians(timings: Sequence[dict[str, float]]) -> Row:
    return {name: median(timing[name] for timing in timings) for name in timings[0]} | {"runs": len(timings)}


def _floor(document: bytes) -> float:
    """The time of each layer's calls in full rounds, one layer after another."""
    layers = Counter(node["layer"] for node in json.loads(document)["nodes"] if node["origin"] == "model")
    return sum(math.ceil(calls / _AT_ONCE) for calls in layers.values()) * _LATENCY


def _reply(request: Request) -> str:
    return scripted.vague_reply(request.prompt, request.max_tokens or 500)


def parallel(bench: Bench) -> Rows:
    """200k tokens through a scripted loopback server, which takes a second a call."""
    case = bench.history(200_000)
    with OpenAIServer(_reply, _LATENCY) as server:  # type: ignore[no-untyped-call]
        setup = Setup(server.model, server.url, _AT_ONCE)
        for name in bench.systems:
            runs = [in_new_process(timed_run, name, case, setup) for _ in range(bench.repeats)]
            output = runs[0][0]
            row = _medians([timing for _, timing in runs]) | {"calls": output.calls}
            yield name, row | ({"floor_s": _floor(output.document)} if output.document else {})


def sent(bench: Bench) -> Rows:
    """Prompt tokens against the tokens of the messages, with their tool calls and results."""
    for agent in ("claude-code", "codex"):
        for path in sorted(bench.data.glob(f"{agent}/*")):
            case = Case(f"{agent}/{path.name}", path)
            texts = [message.text for message in case.messages()]
            for call in (call for message in case.messages() for call in message.tool_calls):
                texts += [call.arguments_text, call.result or ""]
            usage = own.export(case, _INSTANT).usage
            yield case.name, {"sent": usage.input_tokens, "history": sum(map(tokens.count, texts))}


def incremental(bench: Bench) -> Rows:
    """Calls for a history, for the same history again, and after 1% is appended."""
    setup = replace(_INSTANT, reuse=True)
    for size in (20_000, 200_000):
        with mock.patch.dict(os.environ, HANDOFF_HOME=str(bench.scratch / f"home-{size}")):
            sizes = {"first": size, "unchanged": size, "appended": size * 101 // 100}
            calls = {name: own.export(bench.history(n), setup).usage.calls for name, n in sizes.items()}
        yield str(size), calls


def scale(bench: Bench) -> Rows:
    """An export and a seed, with a scripted model that answers at once."""
    for size in (100_000, 1_000_000):
        case = bench.history(size)
        runs = [in_new_process(timed_run, "handoff", case, _INSTANT) for _ in range(bench.repeats)]
        yield str(size), _medians([timing for _, timing in runs])


def seed(bench: Bench) -> Rows:
    """The whole ``handoff seed`` command on a 100k-token document, and task seeds in one process."""
    path = bench.scratch / "document.json"
    own.export(bench.history(100_000), _INSTANT).save(path)
    tasks = bench.lines[:_TASK_SEEDS]
    command = ["-m", "handoff", "seed", str(path)]
    commands = {"plain": command, "task": [*command, "--task", tasks[0]], "litellm": ["-c", "import litellm"]}
    walls: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(bench.repeats + 1):
        for name, arguments in commands.items():
            run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
            walls[name].append(timed(run)[1]["wall_s"])
    # The first round is left out: it may have compiled the modules.
    yield "command", {f"{name}_s": median(times[1:]) for name, times in walls.items()}

    doc = handoff.load(path)
    with ExitStack() as stack:
        parts = [part for part in vars(Index).values() if isinstance(part, cached_property)]
        builds = [stack.enter_context(mock.patch.object(part, "func", wraps=part.func)) for part in parts]
        times = [timed(partial(doc.seed, task=task))[1]["wall_s"] for task in tasks]
    row = {"seeds": len(tasks), "first_s": times[0], "later_s": median(times[1:])}
    yield "tasks", row | {"index_builds": max(build.call_count for build in builds)}


CASES: dict[str, Callable[[Bench], Rows]] = {
    case.__name__: case for case in (parallel, sent, incremental, scale, seed)
}
