"""The systems under test, by name. A peer's package is imported only when that peer runs."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from benchmarks.data import Case
from benchmarks.meter import timed
from benchmarks.systems.base import Output, Setup
from handoff import tokens
from handoff.loop import run_sync


@dataclass(frozen=True)
class System:
    title: str
    kind: Literal["handoff", "peer", "baseline"]
    function: str

    def load(self) -> Callable[[Case, Setup], Output]:
        module, name = self.function.split(":")
        run: Callable[[Case, Setup], Output] = getattr(import_module(f"{__name__}.{module}"), name)
        return run


SYSTEMS = {
    "handoff": System("handoff", "handoff", "own:whole"),
    "langchain": System("LangChain middleware", "peer", "langchain_middleware:default"),
    "langchain-plain": System("LangChain, plain prompt + tail", "peer", "langchain_middleware:plain"),
    "langmem": System("langmem", "peer", "langmem_rolling:default"),
    "langmem-plain": System("langmem, plain prompt + tail", "peer", "langmem_rolling:plain"),
    "tree": System("TreeSummarize", "peer", "tree_summarize:default"),
    "tree-plain": System("TreeSummarize, plain prompt + tail", "peer", "tree_summarize:plain"),
    "handoff-no-model": System("handoff without model text", "baseline", "own:without_model_text"),
    "last": System("Last N tokens", "baseline", "baselines:last"),
    "masked": System("Old tool output masked", "baseline", "baselines:masked"),
    "empty": System("Empty seed", "baseline", "baselines:empty"),
}


def timed_run(name: str, case: Case, setup: Setup) -> tuple[Output, dict[str, float]]:
    """Imports, the tokenizer and the model are loaded before the clock starts."""
    run = SYSTEMS[name].load()
    import_module("handoff.summary.pipeline")
    import_module("handoff.formats")
    tokens.count("")
    run_sync(setup.client().prepare())
    if setup.api_base:  # litellm imports more at its first request.
        run_sync(setup.client().complete([{"role": "user", "content": "Say OK."}], 8))
    return timed(lambda: run(case, setup))
