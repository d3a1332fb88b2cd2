"""``handoff mcp``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from handoff.cli import options
from handoff.settings import seed_budget


def mcp(
    docs: Annotated[list[Path], Argument(metavar="DOC...", help="Saved documents. Several are merged.")],
    budget: options.Budget = None,
) -> None:
    """Offer seed, search and expand to an MCP client, over standard input and output."""
    from handoff.integrations.mcp import server

    server([doc.expanduser() for doc in docs], seed_budget(budget)).run("stdio")
