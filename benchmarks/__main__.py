"""The benchmarks' command line."""

import argparse
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import platformdirs

from benchmarks.exam.papers import load_papers
from benchmarks.exam.role import Role
from benchmarks.exam.run import run_exam
from benchmarks.exam.seeds import SeedMaker
from benchmarks.targets import calls, growth, kept, parity, peer, release
from benchmarks.targets.bench import Bench
from handoff import HandoffError, InputError
from handoff.api.exporting import ExportOptions
from handoff.loop import run_sync
from handoff.models.cache import ReplyCache
from handoff.models.client import Client

MEASUREMENTS = {
    "parity": parity.measure_parity,
    "kept": kept.measure_kept,
    "bookings": kept.measure_bookings,
    "siblings": kept.measure_siblings,
    "rounds": calls.measure_rounds,
    "repeats": calls.measure_repeats,
    "growth": growth.measure_growth,
    "heredocs": growth.measure_heredocs,
    "orders": growth.measure_orders,
    "peer": peer.measure_peer,
    "fleet": release.measure_fleet,
}


def _run_exam(options: argparse.Namespace) -> int:
    if bool(options.reader) != bool(options.grader):
        raise InputError("Name both --reader and --grader, or neither, to count only the tasks' strings.")
    papers = load_papers(options.data)
    with closing(ReplyCache(options.work / "replies.sqlite")) as cache:
        writing = {"api_base": options.writer_api_base, "context_window": options.context_window}
        maker = SeedMaker(
            Role(Client(options.writer, **writing), cache),
            ExportOptions(model=options.writer, cache=cache, **writing),
            None if options.write_anchors else options.data / "exam" / "anchor",
        )
        examiners = None
        if options.reader:
            examiners = (
                Role(Client(options.reader, api_base=options.reader_api_base), cache),
                Role(Client(options.grader, api_base=options.grader_api_base), cache),
            )
        print(run_sync(run_exam(papers, maker, examiners, options.work)))
    print(f"The seeds, and the answers that were not right, are in {options.work}.", file=sys.stderr)
    return 0


def _run_targets(options: argparse.Namespace) -> int:
    missed = 0
    print("| Case | Result | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data, Path(scratch), options.against)
        for name in dict.fromkeys(options.names):
            for figure in MEASUREMENTS[name](bench):
                print(figure, flush=True)
                missed += not figure.is_met
    return 1 if missed else 0


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks")
    commands = parser.add_subparsers(required=True)

    exam = commands.add_parser("exam", help="Score seeds by what a reader can answer from them.")
    exam.set_defaults(run=_run_exam)
    for role, job in {"writer": "writes summaries", "reader": "answers", "grader": "grades"}.items():
        exam.add_argument(f"--{role}", required=role == "writer", metavar="MODEL", help=f"the one that {job}")
        exam.add_argument(f"--{role}-api-base", metavar="URL")
    exam.add_argument("--context-window", type=int, metavar="TOKENS", help="the writer's")
    exam.add_argument("--write-anchors", action="store_true", help="ignore those in exam/anchor/")
    work = platformdirs.user_cache_path("handoff-context") / "exam"
    exam.add_argument("--work", type=Path, default=work, metavar="DIR", help="keeps replies and seeds")

    targets = commands.add_parser(
        "targets",
        help="Measure the targets that need no real model. The exit code is 1 if one is missed.",
        epilog="\n".join(f"{name:10}{measure.__doc__}" for name, measure in MEASUREMENTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    targets.set_defaults(run=_run_targets)
    targets.add_argument("names", nargs="+", choices=MEASUREMENTS, metavar="NAME", help="listed below")
    targets.add_argument("--against", type=Path, metavar="DIR", help="another checkout of handoff, for fleet")

    for command in (exam, targets):
        command.add_argument("--data", type=Path, required=True, metavar="DIR", help="has exam/ and corpus/")
    return parser


def main(arguments: list[str] | None = None) -> int:
    options = _build_parser().parse_args(arguments)
    try:
        return int(options.run(options))
    except HandoffError as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except ModuleNotFoundError as error:
        print(f"{error}. Run: pip install -r benchmarks/requirements.txt", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
