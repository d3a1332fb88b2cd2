"""``handoff mcp``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from handoff.cli import options
from handoff.errors import InputError
from handoff.settings import seed_budget


def mcp(
    docs: Annotated[
        list[Path] | None, Argument(metavar="[DOC]...", help="Saved documents. Several are merged.")
    ] = None,
    agent: Annotated[
        str | None, Option(help="A stored agent, whose memory the client reads and edits.")
    ] = None,
    db: options.Db = None,
    audience: options.Audience = None,
    team: Annotated[
        str | None, Option(help="The agent's team, whose whiteboard it shares. It is kept.")
    ] = None,
    sessions: Annotated[
        bool, Option("--sessions", help="Offer this folder's sessions, of any coding agent.")
    ] = False,
    budget: options.Budget = None,
) -> None:
    """Offer documents or an agent's memory to an MCP client, over standard input and output."""
    if agent is None and (db is not None or audience or team is not None):
        raise InputError("--db, --for and --team apply only to a stored agent. Name one with --agent.")
    if agent is None and not docs and not sessions:
        raise InputError("There is nothing to serve. Give a DOC, --agent or --sessions.")
    if audience and team is not None:
        raise InputError("A team's whiteboard is for the owner's view alone. Leave out --for or --team.")
    if audience and sessions:
        raise InputError("Sessions are for the owner's view alone. Leave out --for or --sessions.")
    from handoff.integrations.mcp import server

    paths, tokens = [doc.expanduser() for doc in docs or ()], seed_budget(budget)
    if agent is None:
        server(paths, tokens, with_sessions=sessions).run("stdio")
        return
    from handoff.api.store import Store

    with Store(db) as store:
        server(paths, tokens, store.agent(agent, team=team), audience or None, sessions).run("stdio")
