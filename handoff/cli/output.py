"""Results go to stdout, and everything else to stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from handoff.wrapper import printable

_QUIET_SECONDS = 10


def result(text: str) -> None:
    print(text, end="" if text.endswith("\n") else "\n", flush=True)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:.4f}" if cost else "$0"


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last >= _QUIET_SECONDS:
                last = time.monotonic()
                say(f"Summarized {done} of {total}")

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("Summarizing", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
