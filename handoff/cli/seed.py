"""``handoff seed`` and ``handoff inject``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from handoff import api
from handoff.cli import options
from handoff.cli.output import result
from handoff.errors import InputError
from handoff.files import check_writable, write_atomically
from handoff.settings import seed_budget


def seed(
    docs: Annotated[list[str], Argument(metavar="DOC...", help="Saved documents. Several are merged.")],
    budget: options.Budget = None,
    task: options.Task = None,
    key: options.Key = None,
    include_system: options.IncludeSystem = False,
    templates: options.Templates = None,
) -> None:
    """Print a seed from saved documents. No model is called."""
    doc = api.merge(*map(api.load, docs))
    result(
        doc.seed(seed_budget(budget), task, key=key, include_system=include_system, templates=templates).text
    )


def inject(
    doc: options.Doc,
    into: Annotated[str, Option(metavar="FILE", help="The next agent's messages or saved state.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT", help="Write here, which may be FILE, and not to stdout."),
    ] = None,
    budget: options.Budget = None,
    task: options.Task = None,
    key: options.Key = None,
    include_system: options.IncludeSystem = False,
    templates: options.Templates = None,
    format: options.Format = None,
) -> None:
    """Place a seed in another agent's file, in that file's own format."""
    if doc == into == "-":
        raise InputError("DOC and --into cannot both be standard input. Give a file for one of them.")
    cut = api.load(doc).seed(
        seed_budget(budget), task, key=key, include_system=include_system, templates=templates
    )
    text = api.inject(cut, into, format=format)
    if output:
        check_writable(output, keep=doc)
        write_atomically(output, text)
    else:
        result(text)
