"""``handoff amend``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from handoff import api
from handoff.cli import options
from handoff.cli.output import result
from handoff.cli.stored import known_agent
from handoff.errors import InputError


def amend(
    doc: Annotated[str | None, Argument(metavar="[DOC]", help="A saved document.")] = None,
    agent: Annotated[str | None, Option(help="Amend this stored agent, in place of a DOC.")] = None,
    pin: Annotated[
        list[str] | None, Option(help="Text that every seed carries from now on. Repeatable.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(help="Keep lines that hold this text out of seeds. Repeatable.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help="Write here, and leave DOC as it is.")
    ] = None,
    db: options.Db = None,
) -> None:
    """Correct a document or a stored agent. No model is called."""
    if (doc is None) == (agent is None):
        raise InputError('Give either a DOC or --agent, as in: handoff amend work.json --drop "port 5433"')
    if not (pin or drop):
        raise InputError("There is nothing to change. Give --pin or --drop.")
    if agent is not None:
        if output:
            raise InputError("A stored agent is amended where it is. Leave -o out.")
        with known_agent(db, agent) as stored:
            stored.amend(pins=pin or (), drop=drop or ())
        return
    assert doc is not None
    if not output and doc != "-" and not Path(doc).is_file():
        raise InputError(f"{doc} is no file to change. Check the path, or give -o.")
    amended = api.load(doc).amend(pins=pin or (), drop=drop or ())
    if str(output or doc) == "-":
        result(amended.to_json().rstrip())
    else:
        amended.save(output or doc)
