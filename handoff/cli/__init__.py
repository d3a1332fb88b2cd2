"""The ``handoff`` command."""

import io
import os
import sys
import warnings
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
from handoff.cli.output import say
from handoff.errors import HandoffError, HandoffWarning, InputError

app = typer.Typer(
    cls=env_file.EnvFileAnywhere,
    help="Move an AI agent's context to another agent, as plain text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    export.export,
    seed.seed,
    seed.inject,
    amend.amend,
    sessions.sessions,
    look.read,
    look.show,
    look.expand,
    look.search,
    check.check,
    memory.ingest,
    memory.resume,
    memory.recall,
    memory.digest,
    memory.episodes,
    control.agents,
    control.log,
    control.forget,
    control.replay,
    nightly.nightly,
    worker.worker,
    setup.setup,
    mcp.mcp,
    doctor.doctor,
):
    app.command()(command)
app.command("continue")(switch.continue_session)
app.command(cls=hook.Forgiving)(hook.hook)
app.add_typer(block.app, name="block")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("handoff-context"))
        raise typer.Exit


@app.callback()
def _options(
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
