"""The benchmark's command line."""

import argparse
import sys
import tempfile
from pathlib import Path

import platformdirs

from benchmarks import data, fidelity, report, results, scripted, speed, work
from benchmarks.measures import judge_check
from benchmarks.measures.entailment import DEFAULT_JUDGE, Judge
from benchmarks.store import Store
from benchmarks.systems import SYSTEMS
from benchmarks.systems.base import Setup
from handoff import HandoffError


def _setup(options: argparse.Namespace) -> Setup:
    return Setup(options.model, options.api_base, store=Store(options.work), reuse=not options.uncached)


def _fidelity(options: argparse.Namespace) -> None:
    setup, store = _setup(options), Store(options.work)
    skip = fidelity.SLOW_MEASURES if setup.model == scripted.NAME else options.skip
    scorer = fidelity.Scorer(setup, store, Judge(options.judge, store), skip)
    for case in data.chosen(data.conversations(options.data), options.conversations):
        for name in options.systems:
            results.record(
                options.results, ["fidelity", setup.label, case.name, name], scorer.row(name, case)
            )


def _work(options: argparse.Namespace) -> None:
    setup = _setup(options)
    groups = {"coding": data.coding_runs(options.data), "tau-bench": data.tau_runs(options.data)}
    cases = data.chosen([case for group in groups.values() for case in group], options.conversations)
    if options.conversations:
        groups = {case.name: [case] for case in cases}
    for group in filter(groups.get, groups):
        for name in options.systems:
            row = work.row(name, group, groups[group], setup, Store(options.work))
            results.record(options.results, ["work", setup.label, group, name], row)


def _speed(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bench = speed.Bench(options.data, Path(scratch), options.systems, max(options.repeats, 1))
        for case in options.cases:
            for name, row in speed.CASES[case](bench):
                results.record(options.results, ["speed", case, name], row)


def _judge(options: argparse.Namespace) -> None:
    row = judge_check.check(Judge(options.judge, Store(options.work)).entails)
    results.record(options.results, ["judges", options.judge], row)


def _report(options: argparse.Namespace) -> None:
    figures = results.load(options.results)
    print(report.markdown(figures))
    if options.chart:
        from benchmarks import chart  # Only this needs matplotlib.

        chart.draw(figures, options.chart)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description="handoff beside its peers.")
    commands = parser.add_subparsers(required=True)

    def command(run: object, name: str, purpose: str) -> argparse.ArgumentParser:
        one = commands.add_parser(name, help=purpose, description=purpose)
        one.add_argument("--results", type=Path, default=Path(__file__).with_name("results.json"))
        one.set_defaults(run=run)
        return one

    talks = command(_fidelity, "fidelity", "Score seeds of LoCoMo conversations.")
    runs = command(_work, "work", "Score seeds of coding and tau-bench runs.")
    timings = command(_speed, "speed", "Time the cases that use a scripted model.")
    judge = command(_judge, "judge", "Try the entailment model on sentences known to be true or false.")
    tables = command(_report, "report", "Print the results as Markdown.")

    cache = platformdirs.user_cache_path("handoff-context") / "benchmarks"
    for one in (talks, runs, timings):
        one.add_argument("--data", type=Path, required=True, help="the folder of histories")
    for one in (talks, runs, judge):
        one.add_argument("--work", type=Path, default=cache, help="where replies, labels and seeds are kept")
    for one in (talks, runs):
        one.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
        one.add_argument("--conversations", nargs="+", metavar="NAME", help="default: all")
        one.add_argument("--model", default=Setup.model, help=f"as for handoff export, or {scripted.NAME}")
        one.add_argument("--api-base")
        one.add_argument("--uncached", action="store_true", help="call the model again, for a new timing")
    for one in (talks, judge):
        one.add_argument("--judge", default=DEFAULT_JUDGE, help="the entailment model")
    talks.add_argument("--skip", nargs="+", choices=fidelity.SLOW_MEASURES, default=())
    timings.add_argument("--cases", nargs="+", choices=speed.CASES, default=list(speed.CASES))
    timings.add_argument(
        "--systems", nargs="+", choices=speed.PARALLEL_SYSTEMS, default=speed.PARALLEL_SYSTEMS
    )
    timings.add_argument("--repeats", type=int, default=3)
    tables.add_argument("--chart", type=Path, help="also draw a chart, to this .svg or .png file")
    return parser


def main(arguments: list[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except HandoffError as error:
        sys.exit(str(error))
    except ModuleNotFoundError as error:
        sys.exit(f"{error}. Run: pip install -r benchmarks/requirements.txt")


if __name__ == "__main__":
    main()
