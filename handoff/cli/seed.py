"""``handoff seed`` and ``handoff inject``."""

import json
import stat
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from handoff import api
from handoff.cli import options
from handoff.cli.output import STANDARD_OUTPUT, collect_warnings, print_seed, say, write_output
from handoff.errors import InputError
from handoff.seed.compose import Seed
from handoff.settings import seed_budget


def seed(
    docs: Annotated[list[str], Argument(metavar="DOC...", help="Saved documents. Several are merged.")],
    budget: options.Budget = None,
    task: options.Task = None,
    key: options.Key = None,
    include_system: options.IncludeSystem = False,
    templates: options.Templates = None,
    as_json: options.SeedJson = False,
) -> None:
    """Print a seed from saved documents. No model is called."""
    with collect_warnings() as warned:
        doc = api.merge(*map(api.load, docs))
        cut = doc.seed(seed_budget(budget), task, key=key, include_system=include_system, templates=templates)
    print_seed(cut, as_json, [*doc.warnings, *warned])


def inject(
    doc: options.Doc,
    into: Annotated[
        str, Option(metavar="FILE", help="The next agent's messages or saved state. It may be a new file.")
    ],
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="Write here, which may be FILE; - is stdout.")
    ] = STANDARD_OUTPUT,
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
    if _is_new(into):
        text = _start_file(cut, into, format)
        if output != into:
            say(f"{into} holds no messages yet, so the seed starts a new list.")
    else:
        text = api.inject(cut, into, format=format)
    write_output(output, text, "other", keep=doc)


def _is_new(target: str) -> bool:
    from handoff.hosts import is_ref

    if target == "-" or is_ref(target):
        return False
    try:
        status = Path(target).expanduser().stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return stat.S_ISREG(status.st_mode) and not status.st_size


def _start_file(cut: Seed, name: str, format: str | None) -> str:
    messages = api.inject(cut, [], format=format)
    if name.endswith(".jsonl"):
        return "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in messages)
    return json.dumps(messages, ensure_ascii=False, indent=1) + "\n"
