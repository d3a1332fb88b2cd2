"""Starting a coding agent with a seed."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from handoff.errors import HandoffError, InputError
from handoff.hosts.base import LONGEST_ARGUMENT, Host

_LONGEST_COMMAND = 900_000  # macOS takes 1 MiB of arguments and variables together.
_RECORD = re.compile(r"^<handoff v=\d.*?^</handoff>", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Launch:
    command: list[str]
    prompt: str
    uses_stdin: bool


def escape_mentions(host: Host, seed: str, task: str | None) -> str:
    """``seed``, such that no ``@path`` attaches a file. The task is the user's own, and stays as it is."""
    if host.mention is None:
        return seed
    record = seed.removesuffix(task or "")
    return host.mention.sub(r"\\@", record) + seed[len(record) :]


def restore_mentions(host: Host, text: str) -> str:
    """``text``, with the seeds in it as they were before ``escape_mentions``."""
    if host.mention is None or "\\@" not in text:
        return text
    return _RECORD.sub(lambda record: record[0].replace("\\@", "@"), text)


def plan_launch(host: Host, prompt: str, given: Sequence[str], has_terminal: bool) -> Launch | None:
    """How to hand over ``prompt`` whole, or None if it is too long for that."""
    if (arguments := host.stdin_arguments(given, has_terminal)) is not None:
        fits = len(prompt.encode()) <= host.longest_input
        return Launch([host.name, *arguments], prompt, uses_stdin=True) if fits else None
    arguments = host.prompt_arguments(given, prompt)
    sizes = [len(os.fsencode(argument)) for argument in arguments]
    fits = max(sizes) <= LONGEST_ARGUMENT and sum(sizes) <= _LONGEST_COMMAND
    return Launch([host.name, *arguments], prompt, uses_stdin=False) if fits else None


def find_program(host: Host) -> Path:
    program = shutil.which(host.name)
    if program is None:
        raise InputError(f"{host.name} is not on PATH. Install it, or choose another tool with --in.")
    return Path(program).absolute()


def start_program(program: Path, launch: Launch, folder: Path, variables: Mapping[str, str]) -> NoReturn:
    """Become the coding agent, which so gets the terminal, the signals and the exit code."""
    if program.suffix.lower() in (".cmd", ".bat") and not launch.uses_stdin:
        raise InputError(
            f"{program} is a batch file, whose shell would run a seed's words. Paste the output of --dry-run."
        )
    try:
        os.chdir(folder)
        variables = {**variables, "PWD": str(folder)}
        if launch.uses_stdin:
            with tempfile.TemporaryFile() as file:  # It has no name, and goes when the program ends.
                file.write(launch.prompt.encode())
                file.seek(0)
                os.dup2(file.fileno(), 0)
        if os.name != "posix":  # There, exec would return to the shell at once.
            sys.exit(subprocess.call([str(program), *launch.command[1:]], env=variables))
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the tool would inherit that.
        os.execve(program, launch.command, variables)
    except OSError as error:
        raise HandoffError(f"Cannot start {program} in {folder}: {error.strerror}. Try --dry-run.") from error
