"""An MCP server that offers saved documents through seed, search and expand."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from handoff.api import Handoff, load, merge
from handoff.api.tools import tools
from handoff.errors import InputError, MissingExtraError

try:
    from mcp.server.mcpserver import MCPServer
    from mcp.types import ToolAnnotations
except ImportError as error:
    raise MissingExtraError("The MCP server", "mcp") from error

_INSTRUCTIONS = (
    "This server holds the record of another agent's earlier work. "
    "Call seed for an account of it, then search and expand for what the account leaves out."
)
_LARGEST_SEED = 20_000  # Clients cut or refuse a longer result.


class _Documents:
    """The merged documents, read again when a file changes."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._doc = merge(*map(load, paths))
        self._versions = self._on_disk()

    def _on_disk(self) -> list[tuple[int, int]]:
        return [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, self._paths)]

    def current(self) -> Handoff:
        with suppress(OSError, InputError):  # A file that is gone or half copied: keep the last good one.
            if (versions := self._on_disk()) != self._versions:
                self._doc, self._versions = merge(*map(load, self._paths)), versions
        return self._doc


def server(paths: Sequence[Path], default_budget: int) -> MCPServer[None]:
    """A server for the documents at ``paths``. It reads no other file and calls no model."""
    documents = _Documents(paths)

    def seed(task: str = "", budget: int = default_budget) -> str:
        """Get an account of the earlier agent's work: its goal, state, decisions and last messages.

        Args:
            task: What you are about to do. The account leans toward it.
            budget: The most tokens to return.
        """
        try:
            limit = min(budget, max(default_budget, _LARGEST_SEED))
            return documents.current().seed(limit, task or None).text
        except InputError as error:
            return str(error)

    made: MCPServer[None] = MCPServer("handoff", instructions=_INSTRUCTIONS, log_level="WARNING")
    only_reads = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in (seed, *tools(lambda: documents.current()._index)):
        made.add_tool(tool, annotations=only_reads, structured_output=False)
    return made
