"""How many calls an export makes, in how many rounds, and how much it sends."""

import asyncio
import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from unittest import mock

from benchmarks import data
from benchmarks.loopback import Loopback
from benchmarks.scripted import Scripted, capable_model
from benchmarks.targets.bench import Bench, Figure, Figures
from handoff import tokens
from handoff.models.base import Prompt

SIZE = 200_000
_LONG_LOG_BYTES = 1_000_000


@dataclass
class RoundCounter(Scripted):
    """Holds every call until none has come for ``patience`` seconds, and then answers them as one round."""

    patience: float = 1.5
    rounds: list[int] = field(default_factory=list)  # The calls of each.
    _waiting: list[asyncio.Event] = field(default_factory=list)

    async def complete(self, messages: Prompt, max_tokens: int) -> str:
        self._waiting.append(released := asyncio.Event())
        await asyncio.sleep(self.patience)
        if self._waiting[-1:] == [released]:
            self.rounds.append(len(self._waiting))
            while self._waiting:
                self._waiting.pop().set()
        await released.wait()
        return await super().complete(messages, max_tokens)


def measure_rounds(bench: Bench) -> Figures:
    """Rounds of calls and tokens sent, with a large window and no limit on calls at once."""
    logs = [path for path in sorted(bench.corpus.glob("codex/*")) if path.stat().st_size > _LONG_LOG_BYTES]
    for case in (bench.write_chat(SIZE), *(data.Case(path.stem, path) for path in logs)):
        model = RoundCounter(SIZE, writes_to_length=True)
        sent = case.export(model, concurrency=1000).usage.input_tokens
        view = tokens.count(data.render_view(case.messages()))
        calls = " + ".join(map(str, model.rounds))
        yield Figure(f"Calls in each round: {case.name}", calls, "two rounds", len(model.rounds) <= 2)
        result = f"{sent / view:.2f}× its view of {view:,}"
        yield Figure(f"Tokens sent: {case.name}", result, "2×", sent <= 2 * view)


def _export_unchanged(bench: Bench) -> Figure:
    """The real command, twice, against a scripted server on loopback."""
    with Loopback() as server:
        export = ["export", str(bench.write_chat(SIZE // 10).path), "--json", "--context-window", str(SIZE)]
        command = [sys.executable, "-X", "importtime", "-m", "handoff", *export]
        command += ["--model", server.model, "--api-base", server.url]
        first, again = (subprocess.run(command, check=True, capture_output=True, text=True) for _ in range(2))
    calls = [json.loads(run.stdout)["usage"]["calls"] for run in (first, again)]
    imports = [" litellm.utils\n" in run.stderr for run in (first, again)]
    result = f"{calls[1]} calls, after {calls[0]}; litellm is {'' if imports[1] else 'not '}imported"
    return Figure("An unchanged history", result, "neither", not calls[1] and imports == [True, False])


def measure_repeats(bench: Bench) -> Figures:
    """A second export of the same history, and one after 1% is appended."""
    with mock.patch.dict(os.environ, HANDOFF_HOME=str(bench.scratch / "home")):
        yield _export_unchanged(bench)
        for model in (capable_model(), Scripted(writes_to_length=True)):
            first, later = (
                bench.write_chat(size).export(model, cache=True).usage for size in (SIZE, SIZE * 101 // 100)
            )
            share = later.input_tokens / first.input_tokens
            result = f"{share:.0%} of the tokens, in {later.calls} calls after {first.calls}"
            yield Figure(f"1% appended, window of {model.context_window:,}", result, "25%", share <= 0.25)
