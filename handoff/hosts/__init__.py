"""Coding agents on this machine: finding their sessions, starting them and hooking into them."""

from handoff.hosts.reading import is_session, read_session
from handoff.hosts.sessions import find_session, is_ref, list_sessions

__all__ = ["find_session", "is_ref", "is_session", "list_sessions", "read_session"]
