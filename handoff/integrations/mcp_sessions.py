"""MCP tools that open this folder's sessions, of any coding agent."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache

from handoff.api import Handoff, load
from handoff.errors import InputError
from handoff.hosts import find_session, list_sessions
from handoff.hosts.logs import Session
from handoff.hosts.sessions import project_folders
from handoff.summary.redact import redact_text

ABOUT_SESSIONS = (
    "This server holds the sessions that coding agents have had in this folder. Call sessions to list them, "
    "session_seed for an account of one, then session_search and session_expand for what that leaves out."
)
_LISTED = 30


def session_tools(default_budget: int, largest_budget: int) -> list[Callable[..., str]]:
    @lru_cache(maxsize=2)
    def export_session(session: Session) -> Handoff:
        """A session that has grown is another value, and so is read again."""
        return load(session.ref)

    def open_session(ref: str) -> Handoff:
        session = find_session(ref)
        if session.cwd not in project_folders():
            raise InputError(f"{ref} is a session of another folder. Call sessions for this folder's.")
        return export_session(session)

    def sessions() -> str:
        """List the sessions that coding agents have had in this folder, newest first. Yours may be one."""
        lines = [
            f"{session.ref}  {datetime.fromtimestamp(session.updated):%Y-%m-%d %H:%M}  {session.title}"
            for session in list_sessions(project_folders())[:_LISTED]
        ]
        return redact_text("\n".join(lines)) or "This folder has no sessions."

    def session_seed(ref: str, task: str = "", budget: int = default_budget) -> str:
        """Get an account of a session: its requests, edits, commands and last messages.

        Args:
            ref: A session, as sessions lists it, or a tool's latest, as in codex:last.
            task: What you are about to do. The account leans toward it.
            budget: The most tokens to return.
        """
        return open_session(ref).seed(min(budget, largest_budget), task or None).text

    def session_search(ref: str, query: str) -> str:
        """Search all that was said and done in a session.

        Args:
            ref: A session, as sessions lists it.
            query: Words that the passage would contain, such as a name, a path or an error.
        """
        return open_session(ref).tools().call("search", {"query": query})

    def session_expand(ref: str, node: str, page: int = 1) -> str:
        """Open one part of a session.

        Args:
            ref: A session, as sessions lists it.
            node: An episode (e1), a message (m0) or "ledger".
            page: Which page of a long part, from 1.
        """
        return open_session(ref).tools().call("expand", {"node": node, "page": page})

    return [sessions, session_seed, session_search, session_expand]
