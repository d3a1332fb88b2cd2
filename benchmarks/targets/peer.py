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


def _time_system(is_peer: bool, case: Case, warm_up: Case) -> tuple[float, int]:
    """Median seconds, and calls. A short history goes first, so that no import is timed."""
    run = _count_peer_calls if is_peer else _count_handoff_calls
    run(warm_up, Scripted())
    runs = [timed(lambda: run(case, Scripted(latency=1.0))) for _ in range(REPEATS)]
    return median(cost["wall_s"] for _, cost in runs), runs[0][0]


def measure_peer(bench: Bench) -> Figures:
    """200k tokens with an 8k window, 1 s a call and 16 at once, beside TreeSummarize."""
    cases = bench.write_chat(SIZE), bench.write_chat(SIZE // 20)
    theirs, their_calls = in_new_process(_time_system, True, *cases)
    ours, our_calls = in_new_process(_time_system, False, *cases)
    result = f"{ours:.1f} s in {our_calls} calls; TreeSummarize {theirs:.1f} s in {their_calls}"
    yield Figure("200k tokens, 8k window, 1 s a call, 16 at once", result, "no slower", ours <= theirs)
