"""Results go to stdout, and everything else to stderr."""

import json
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from handoff.document import Usage
from handoff.files import FileKind, check_writable, write_atomically
from handoff.seed.compose import Seed
from handoff.wrapper import printable

STANDARD_OUTPUT = "-"
_QUIET_SECONDS = 10


def result(text: str) -> None:
    print(text, end="" if text.endswith("\n") else "\n", flush=True)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def write_output(output: str, text: str, kind: FileKind, keep: str) -> None:
    """Send ``text`` where ``-o`` says. It replaces only a file of its ``kind``, and never ``keep``."""
    if output == STANDARD_OUTPUT:
        result(text)
    else:
        check_writable(Path(output), keep=keep)
        write_atomically(Path(output), text, kind)


def print_seed(seed: Seed, as_json: bool, warned: Iterable[str] = (), usage: Usage | None = None) -> None:
    if not as_json:
        result(seed.text)
        return
    fields = {"seed": seed.text, "tokens": seed.tokens, "omitted": dict(seed.omitted)}
    fields["warnings"] = list(dict.fromkeys(warned))
    result(json.dumps(fields | {"usage": dict(usage)} if usage else fields))


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """The warnings that are shown meanwhile. They still go to stderr."""
    shown: list[str] = []
    show = warnings.showwarning

    def show_and_collect(message: Warning | str, *details: Any, **named: Any) -> None:
        shown.append(str(message))
        show(message, *details, **named)

    warnings.showwarning = show_and_collect
    try:
        yield shown
    finally:
        warnings.showwarning = show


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
