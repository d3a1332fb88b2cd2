"""``handoff mcp``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from handoff.cli import options
from handoff.cli.stored import open_store
from handoff.errors import InputError
from handoff.settings import seed_budget


def mcp(
    docs: Annotated[
        list[Path] | None, Argument(metavar="[DOC]...", help="Saved documents. Several are merged.")
    ] = None,
    agent: Annotated[
        str | None, Option(help="A stored agent, whose memory the client reads and edits.")
    ] = None,
    all_agents: Annotated[
        bool, Option("--all", help="Offer the digest, the list of agents and a search of them all.")
    ] = False,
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
    """Offer documents or agents' memory to an MCP client, over standard input and output."""
    uses_store = all_agents or agent is not None
    if all_agents and agent is not None:
        raise InputError("A server for one agent reaches no other. Leave out --all or --agent.")
    if agent is None and team is not None:
        raise InputError("--team applies only to one stored agent. Name it with --agent.")
    if not uses_store and (db is not None or audience):
        raise InputError("--db and --for apply only to stored agents. Give --agent or --all.")
    if not uses_store and not docs and not sessions:
        raise InputError("There is nothing to serve. Give a DOC, --agent, --all or --sessions.")
    if audience and team is not None:
        raise InputError("A team's whiteboard is for the owner's view alone. Leave out --for or --team.")
    if audience and (docs or sessions):
        raise InputError(
            "A DOC or a session does not say who may see what. Leave out --for, or serve only the store. "
            "`handoff ingest DOC --agent A --with PERSON` puts a document there."
        )
    from handoff.integrations.mcp import make_server

    paths, tokens = [doc.expanduser() for doc in docs or ()], seed_budget(budget)
    if not uses_store:
        make_server(paths, tokens, with_sessions=sessions).run("stdio")
        return
    from handoff.memory import names

    people = names.audience(audience or None)
    with open_store(db, may_create=not all_agents or db is None) as store:
        memory = store if agent is None else store.agent(agent, team=team)
        make_server(paths, tokens, memory, people or None, sessions).run("stdio")
