"""An MCP server that offers saved documents, sessions, and the memory of one stored agent or of all."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING

from handoff.api import Handoff, load, merge
from handoff.api.tools import REFUSED, tools
from handoff.errors import HandoffError, InputError, MissingExtraError
from handoff.hosts import find_session, is_ref
from handoff.integrations.mcp_sessions import ABOUT_SESSIONS, session_tools
from handoff.integrations.mcp_store import ABOUT_STORE, store_tools
from handoff.seed.compose import Seed

try:
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations
except ImportError as error:
    raise MissingExtraError("The MCP server", "mcp") from error

if TYPE_CHECKING:
    from handoff.api.agent import Agent
    from handoff.api.store import Store

Tool = Callable[..., str]

_ABOUT_DOCUMENTS = (
    "This server holds the record of another agent's earlier work. "
    "Call seed for an account of it, then search and expand for what the account leaves out."
)
_ABOUT_MEMORY = (
    "This server holds your lasting memory. Call resume when you start, and recall for what it leaves out. "
    "It cannot see this conversation, so write what should last into a block."
)
_ONLY_READ = {"seed", "search", "expand", "resume", "recall", "block_get", "whiteboard_read"}
_ONLY_READ |= {"sessions", "session_seed", "session_search", "session_expand"}
_ONLY_READ |= {"digest", "recall_all", "agents"}
_ONLY_ADD = {"block_append", "whiteboard_post", "whiteboard_claim"}
_LARGEST_SEED = 20_000  # Clients cut or refuse a longer result.


class _Documents:
    """The merged documents, read again when a file changes."""

    def __init__(self, paths: Sequence[Path]) -> None:
        # TOOL:last is settled now, or it would soon name the client's own session.
        self._paths = [find_session(str(path)).ref if is_ref(str(path)) else path for path in paths]
        self._doc = merge(*map(load, self._paths))
        self._versions = self._on_disk()

    def _on_disk(self) -> list[tuple[int, int]]:
        files = (find_session(path).log if isinstance(path, str) else path for path in self._paths)
        return [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, files)]

    def current(self) -> Handoff:
        with suppress(OSError, InputError):  # A file that is gone or half copied: keep the last good one.
            if (versions := self._on_disk()) != self._versions:
                self._doc, self._versions = merge(*map(load, self._paths)), versions
        return self._doc


def _seed_text(make: Callable[[int], Seed], budget: int, default_budget: int) -> str:
    return make(min(budget, max(default_budget, _LARGEST_SEED))).text


def _document_tools(paths: Sequence[Path], default_budget: int) -> list[Tool]:
    documents = _Documents(paths)

    def seed(task: str = "", budget: int = default_budget) -> str:
        """Get an account of the earlier agent's work: its goal, state, decisions and last messages.

        Args:
            task: What you are about to do. The account leans toward it.
            budget: The most tokens to return.
        """
        return _seed_text(lambda limit: documents.current().seed(limit, task or None), budget, default_budget)

    return [seed, *tools(lambda: documents.current()._record)]


def _memory_tools(agent: "Agent", audience: Sequence[str] | None, default_budget: int) -> list[Tool]:
    def resume(task: str = "", budget: int = default_budget) -> str:
        """Get your memory: your blocks, what you were doing, summaries and the latest messages.

        Args:
            task: What you are about to do. Older memories that bear on it are included.
            budget: The most tokens to return.
        """
        return _seed_text(
            lambda limit: agent.resume(limit, task or None, audience=audience), budget, default_budget
        )

    return [resume, *agent.tools(audience=audience)]


def _with_tool_errors(tool: Tool) -> Tool:
    """The client is shown the text of a ToolError, and of no other exception."""

    @wraps(tool)
    def run(**arguments: object) -> str:
        try:
            answer = tool(**arguments)
        except HandoffError as error:
            raise ToolError(str(error)) from error
        if answer.startswith(REFUSED):
            raise ToolError(answer)
        return answer

    return run


def make_server(
    paths: Sequence[Path],
    default_budget: int,
    memory: "Agent | Store | None" = None,
    audience: Sequence[str] | None = None,
    with_sessions: bool = False,
) -> MCPServer[None]:
    """A server for the documents at ``paths``, and for what ``audience`` may see of an agent or a store."""
    offered, about = [], []
    if paths:
        offered += _document_tools(paths, default_budget)
        about.append(_ABOUT_DOCUMENTS)
    if memory is not None:
        from handoff.api.store import Store

        if isinstance(memory, Store):
            offered += store_tools(memory, audience, default_budget, max(default_budget, _LARGEST_SEED))
            about.append(ABOUT_STORE)
        else:
            offered += _memory_tools(memory, audience, default_budget)
            about.append(_ABOUT_MEMORY)
    if with_sessions:
        offered += session_tools(default_budget, max(default_budget, _LARGEST_SEED))
        about.append(ABOUT_SESSIONS)
    made: MCPServer[None] = MCPServer("handoff", instructions=" ".join(about), log_level="WARNING")
    for tool in offered:
        hints = ToolAnnotations(
            read_only_hint=tool.__name__ in _ONLY_READ,
            destructive_hint=tool.__name__ not in _ONLY_READ | _ONLY_ADD,
            open_world_hint=False,
        )
        made.add_tool(_with_tool_errors(tool), annotations=hints, structured_output=False)
    return made
