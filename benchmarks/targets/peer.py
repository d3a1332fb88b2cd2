"""handoff beside LlamaIndex's ``TreeSummarize``, with a small window and a slow scripted model."""

from statistics import median

from benchmarks.data import Case
from benchmarks.meter import in_new_process, timed
from benchmarks.scripted import Scripted
from benchmarks.targets.bench import Bench, Figure, Figures

SIZE = 200_000
AT_ONCE = 16
REPEATS = 3


def _count_handoff_calls(case: Case, model: Scripted) -> int:
    return case.export(model, concurrency=AT_ONCE).usage.calls


def _count_peer_calls(case: Case, model: Scripted) -> int:
    from benchmarks.targets.tree_summarize import summarize  # It needs requirements.txt.

    return summarize(case, model, AT_ONCE)


def _time_system(is_peer: bool, case: Case, warm_up: Case) -> tuple[float, str]:
    """Median seconds, and the figures in words. A short history goes first, so no import is timed."""
    run = _count_peer_calls if is_peer else _count_handoff_calls
    run(warm_up, Scripted())
    runs = [timed(lambda: run(case, Scripted(latency=1.0))) for _ in range(REPEATS)]
    wall, cpu = (median(cost[name] for _, cost in runs) for name in ("wall_s", "cpu_s"))
    return wall, f"{wall:.1f} s, {cpu:.1f} s of CPU, {runs[0][0]} calls"


def measure_peer(bench: Bench) -> Figures:
    """200k tokens with an 8k window, 1 s a call and 16 at once, beside TreeSummarize."""
    cases = bench.write_chat(SIZE), bench.write_chat(SIZE // 20)
    theirs, their_figures = in_new_process(_time_system, True, *cases)
    ours, our_figures = in_new_process(_time_system, False, *cases)
    result = f"{our_figures}; TreeSummarize {their_figures}"
    yield Figure("200k tokens, 8k window, 1 s a call, 16 at once", result, "no slower", ours <= theirs)
