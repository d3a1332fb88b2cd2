"""``handoff hook``. Whatever happens it exits with 0, as a host takes 2 for an order to stop."""

import os
import sys
import threading
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from handoff.cli import options
from handoff.cli.help import PlainCommand
from handoff.cli.output import result, say
from handoff.errors import HandoffWarning
from handoff.settings import ENV_FILE, seed_budget

_OWN_SECONDS = 50  # On top of --wait. Gemini CLI ends a hook after 60, and the others later.
_LARGEST_EVENT = 1 << 24


class ForgivingCommand(PlainCommand):
    """A command whose bad usage is reported, but is no failure."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.Exit:
            raise
        except Exception as error:
            say(f"handoff hook did nothing: {getattr(error, 'format_message', error.__str__)()}")
            raise typer.Exit(0) from None


def hook(
    model: options.Model = None,
    api_base: options.ApiBase = None,
    context_window: options.ContextWindow = None,
    budget: Annotated[
        int | None, Option(min=1, help="The most tokens in the seed.  [default: what the host takes]")
    ] = None,
    pin: Annotated[
        list[str] | None, Option(help="Text to carry through every compaction. Repeatable.")
    ] = None,
    wait: Annotated[
        float, Option(min=0, max=600, help="Seconds that a seed waits for an unfinished export.")
    ] = 5,
) -> None:
    """Carry a coding agent's session through compaction. Reads the hook event on standard input."""

    def answer() -> None:
        try:
            from handoff.integrations.hook import answer_event, parse_event
            from handoff.integrations.hook_job import ModelAndPins

            event = parse_event(sys.stdin.buffer.read(_LARGEST_EVENT))
            _leave_the_project()
            chosen = ModelAndPins(
                model=model, api_base=api_base, context_window=context_window, pins=tuple(pin or ())
            )
            warnings.simplefilter("ignore", HandoffWarning)  # The export's own log has them.
            if output := answer_event(event, chosen, seed_budget(budget), wait):
                result(output)
        except Exception as error:
            say(f"handoff hook did nothing: {error}")

    worker = threading.Thread(target=answer, daemon=True)
    worker.start()
    worker.join(wait + _OWN_SECONDS)
    if worker.is_alive():
        say("handoff hook did nothing: it ran out of time.")
        os._exit(0)  # An orderly exit would wait for standard input.


def _leave_the_project() -> None:
    """A hook runs unasked in any checkout, whose ``.env`` must not choose where the transcript goes."""
    if home := os.environ.get("HANDOFF_HOME"):
        os.environ["HANDOFF_HOME"] = str(Path(home).expanduser().absolute())
    os.chdir(Path.home() if Path.home().is_dir() else Path.cwd().anchor)
    if Path(".env").is_file():
        os.environ.setdefault(ENV_FILE, str(Path(".env").absolute()))
