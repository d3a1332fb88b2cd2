"""A fleet's first night with this code, and with another checkout of handoff."""

from pathlib import Path

from benchmarks import fleet
from benchmarks.loopback import Loopback, Script
from benchmarks.targets.bench import Bench, Figure, Figures
from handoff import HandoffError, InputError

AGENTS = 500
_SCRIPT = Script(latency=2.0, error_rate=0.05)


def _run_first_night(folder: Path, db: Path, checkout: Path) -> dict[str, float]:
    with Loopback(_SCRIPT) as server:
        night = fleet.night(server, str(db), [str(folder), "--concurrency", "56"], checkout)
    if night["exit_code"]:
        raise HandoffError(f"The night failed in {checkout}: {night['totals']}")
    return {name: night[name] for name in ("seconds", "cpu_seconds")} | {
        "calls": night["server"]["successes"]
    }


def measure_fleet(bench: Bench) -> Figures:
    """A first night of 500 agents, beside the checkout that --against names."""
    if not bench.other_checkout or not (bench.other_checkout / "handoff").is_dir():
        raise InputError("fleet needs --against, with the folder of another checkout of handoff.")
    folder = bench.scratch / "fleet"
    fleet.build_fleet(folder, AGENTS)
    ours = _run_first_night(folder, bench.scratch / "ours.db", Path(__file__).parents[2])
    theirs = _run_first_night(folder, bench.scratch / "theirs.db", bench.other_checkout)
    shown = "{seconds:.0f} s, {cpu_seconds:.0f} s of CPU, {calls:,} calls".format_map
    result = f"{shown(ours)}; the other {shown(theirs)}"
    yield Figure(
        f"A first night of {AGENTS} agents", result, "no slower", ours["seconds"] <= theirs["seconds"]
    )
