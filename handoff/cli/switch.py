"""``handoff continue``."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from handoff import api
from handoff.api.exporting import ExportOptions
from handoff.cli import options
from handoff.cli.output import progress_bar, result, say
from handoff.errors import InputError, MissingExtraError
from handoff.files import find_kind
from handoff.settings import seed_budget, setting
from handoff.wrapper import printable


def continue_session(
    ref: Annotated[str, Argument(metavar="REF", help="A session, such as claude:last, or a file.")],
    tool: Annotated[str, Option("--in", metavar="TOOL", help="claude, codex, gemini or opencode.")],
    arguments: Annotated[
        list[str] | None, Argument(metavar="[-- ARGS...]", help="The tool's own arguments.")
    ] = None,
    task: options.Task = None,
    budget: options.Budget = None,
    pin: Annotated[list[str] | None, Option(help="Text for the seed to carry. Repeatable.")] = None,
    model: options.Model = None,
    api_base: options.ApiBase = None,
    context_window: options.ContextWindow = None,
    concurrency: options.Concurrency = None,
    timeout: Annotated[
        float | None, Option(help="Seconds after which unfinished summaries become extracts.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the command and the seed; start nothing.")
    ] = False,
) -> None:
    """Start a coding agent in a session's folder, with a seed of that session."""
    from handoff.hosts import find_session, is_ref
    from handoff.hosts.launch import find_program, start_program
    from handoff.hosts.registry import find_host
    from handoff.integrations.switch import prepare_launch
    from handoff.seed.compose import check_request

    host, budget = find_host(tool), seed_budget(budget)
    check_request(budget, task, None, pin or ())
    if ref == "-":
        raise InputError("The tool needs standard input for itself. Give a ref or a file.")
    variables = dict(os.environ)  # Before a model's libraries add their own.
    program = None if dry_run else find_program(host)
    session = find_session(ref) if is_ref(ref) else None
    source = session.ref if session else str(Path(ref).expanduser().absolute())
    if not (session or os.path.lexists(source)):
        raise InputError(
            f"{ref} is neither a file nor a ref such as claude:last. List the refs with: handoff sessions"
        )
    settings = ExportOptions(
        model=model,
        api_base=api_base,
        context_window=context_window,
        concurrency=concurrency,
        timeout=timeout,
        pins=pin or (),
    )
    doc = _export_source(source, budget, settings, tool)
    folder = _choose_folder(session.cwd if session else _folder_of_local_log(source, doc))
    launch = prepare_launch(host, doc, source, budget, task, arguments or (), sys.stdin.isatty())

    if program:
        say(f"Starting {tool} in {folder}.")
        start_program(program, launch, folder, variables)
    # The seed follows, so here a name stands for it.
    own = {tool, *(arguments or ()), "exec", "run"}
    words = [shlex.quote(word) if word in own or word.startswith("-") else "SEED" for word in launch.command]
    command = " ".join(words) + (" < SEED" if launch.uses_stdin else "")
    result(printable(f"cd {shlex.quote(str(folder))} && {command}") + f"\n\n{launch.prompt}")


def _folder_of_local_log(source: str, doc: api.Handoff) -> Path | None:
    """A file from elsewhere does not choose where a tool runs."""
    from handoff.hosts import is_session

    workspace = doc._document.sources[-1].workspace
    return Path(workspace.folder) if workspace and workspace.folder and is_session(source) else None


def _choose_folder(folder: Path | None) -> Path:
    if folder and not folder.is_dir():
        say(f"Warning: the session's folder {folder} is gone, so this one is used.")
        return Path.cwd()
    return folder or Path.cwd()


def _export_source(source: str, budget: int, settings: ExportOptions, tool: str) -> api.Handoff:
    if find_kind(Path(source)) == "document":
        return api.load(source).amend(pins=settings["pins"])
    is_chosen = bool(settings["model"] or setting("model"))
    if not is_chosen:
        say(f"Tip: --model cli/{tool} summarizes on your {tool} login, and --model none starts at once.")
    with progress_bar() as settings["progress"]:
        try:
            return api.export(source, budget=budget, **settings)
        except MissingExtraError:
            if is_chosen:
                raise
    say("The embedded model is not installed, so the seed is made with no model.")
    return api.export(source, model="none", pins=settings["pins"])
