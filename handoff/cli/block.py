"""``handoff block``."""

from typing import Annotated

import typer
from typer import Argument, Option

from handoff.cli import options
from handoff.cli.help import PlainCommand
from handoff.cli.output import result
from handoff.cli.stored import known_agent, open_store
from handoff.errors import InputError
from handoff.wrapper import printable

app = typer.Typer(help="Read and edit a stored agent's memory blocks.", no_args_is_help=True)

Key = Annotated[str, Argument(metavar="KEY", help="persona, a person's id, or another name.")]
Text = Annotated[str, Argument(metavar="TEXT")]
Shared = Annotated[
    bool | None,
    Option(
        "--shared/--private", help="Show it to every audience, or only to the person whose id is its key."
    ),
]
Limit = Annotated[int | None, Option(help="The most characters that it may hold.  [default: 5000]")]


@app.command(cls=PlainCommand)
def get(agent: options.AgentName, key: Key, db: options.Db = None) -> None:
    """Print a block."""
    with known_agent(db, agent) as stored:
        if not (text := stored.blocks[key].get()):
            raise InputError(
                f"{agent} has no block {key!r}. It has: {', '.join(list(stored.blocks)[:20]) or 'none'}."
            )
    result(printable(text))


@app.command("set", cls=PlainCommand)
def set_(
    agent: options.AgentName,
    key: Key,
    text: Text,
    shared: Shared = None,
    limit: Limit = None,
    db: options.Db = None,
) -> None:
    """Write a whole block."""
    with open_store(db, may_create=True) as store:
        store.agent(agent).blocks[key].set(text, shared=shared, limit=limit)


@app.command(cls=PlainCommand)
def append(
    agent: options.AgentName,
    key: Key,
    text: Text,
    shared: Shared = None,
    limit: Limit = None,
    db: options.Db = None,
) -> None:
    """Add a line to a block."""
    with open_store(db, may_create=True) as store:
        store.agent(agent).blocks[key].append(text, shared=shared, limit=limit)


@app.command(cls=PlainCommand)
def replace(
    agent: options.AgentName,
    key: Key,
    old: Annotated[str, Argument(metavar="OLD")],
    new: Annotated[str, Argument(metavar="NEW")],
    db: options.Db = None,
) -> None:
    """Replace the one place where OLD stands in a block."""
    with known_agent(db, agent) as stored:
        stored.blocks[key].replace(old, new)
