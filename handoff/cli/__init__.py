"""The ``handoff`` command."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

from handoff.cli import (
    amend,
    block,
    check,
    control,
    doctor,
    env_file,
    export,
    hook,
    look,
    mcp,
    memory,
    nightly,
    seed,
    sessions,
    setup,
    switch,
    worker,
)
from handoff.cli.help import CommandsByJob, PlainCommand
from handoff.cli.output import say
from handoff.errors import HandoffError, HandoffWarning, InputError

app = typer.Typer(
    cls=CommandsByJob,
    help="Move an AI agent's context to another agent, as plain text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _add_commands(job: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        name = "continue" if command is switch.continue_session else None  # A keyword of Python.
        kind = hook.ForgivingCommand if command is hook.hook else PlainCommand
        app.command(name, cls=kind, rich_help_panel=job)(command)


_MEMORY = "Keep a lasting memory"

_add_commands("Hand work over", export.export, seed.seed, seed.inject, amend.amend)
_add_commands("Look inside", look.read, look.show, look.expand, look.search, check.check)
_add_commands(
    "Work with coding agents", sessions.sessions, switch.continue_session, setup.setup, hook.hook, mcp.mcp
)
_add_commands("Check the set-up", doctor.doctor)
_add_commands("Run a fleet", nightly.nightly, worker.worker, memory.digest, control.agents)
_add_commands(_MEMORY, memory.ingest, memory.resume, memory.recall, memory.episodes)
_add_commands(_MEMORY, control.log, control.forget, control.replay)
app.add_typer(block.app, name="block", rich_help_panel=_MEMORY)  # typer lists a group last.


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("handoff-context"))
        raise typer.Exit


@app.callback()
def _read_global_options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    settings_file: env_file.EnvFile = None,
) -> None:
    if settings_file:
        context.with_resource(env_file.use_env_file(settings_file))


def main(arguments: list[str] | None = None) -> None:
    """Run a command. An error becomes a line or two on stderr, and exit code 2 (bad input) or 1."""
    gc.set_threshold(50_000)  # By default, the search for cycles slows imports and large histories.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", HandoffWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            app(arguments, prog_name="handoff")
    except HandoffError as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except Exception as error:
        if os.environ.get("HANDOFF_DEBUG"):
            raise
        say(f"Error: unexpected {type(error).__name__}: {error}\nSet HANDOFF_DEBUG=1 for a traceback.")
        sys.exit(1)
