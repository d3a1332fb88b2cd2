"""Running the command in this process."""

import contextlib
import io
from dataclasses import dataclass

import pytest

from handoff.cli import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return Outcome(stop.value.code or 0, out.getvalue(), err.getvalue())
