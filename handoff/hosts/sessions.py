"""Finding the sessions on this machine, and the one that a ref such as ``claude:last`` names."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

from handoff.errors import HandoffWarning, InputError
from handoff.hosts.base import Host
from handoff.hosts.logs import Session
from handoff.hosts.registry import HOSTS, find_host

_LISTED = 5
_LAST_OF_ANY_TOOL = re.compile(r"[\w-]{2,40}:last")  # So that the error names the tools, and not a file.


def project_folders() -> list[Path]:
    """The current folder, then those above it in the same repository."""
    folders = [Path.cwd(), *Path.cwd().parents]
    top = next((number for number, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return folders[: top + 1]


def list_sessions(folders: Sequence[Path] | None) -> list[Session]:
    """Every tool's sessions that began in one of ``folders``, or anywhere, newest first."""
    found = []
    for host in HOSTS.values():
        try:
            found += _sessions_of(host, folders)
        except InputError as error:
            warnings.warn(str(error), HandoffWarning, stacklevel=2)
    return sorted(found, key=lambda session: session.updated, reverse=True)


def _sessions_of(host: Host, folders: Sequence[Path] | None) -> list[Session]:
    # A rewind or a resume can start another log under the same id. The newest stands for the session.
    oldest_first = sorted(host.list_sessions(folders), key=lambda session: (session.updated, session.log))
    sessions = {session.id: session for session in oldest_first}.values()
    found = [session for session in sessions if folders is None or session.cwd in folders]
    return sorted(found, key=lambda session: session.updated, reverse=True)


def is_ref(source: object) -> bool:
    """Whether ``source`` has the form ``TOOL:ID``. A file of that very name comes first."""
    if not isinstance(source, str):
        return False
    tool, colon, name = source.partition(":")
    if tool in HOSTS and name == "last":
        return True
    is_short_line = len(name) < 200 and name.isprintable()
    has_form = (tool in HOSTS and colon and is_short_line) or _LAST_OF_ANY_TOOL.fullmatch(source)
    return bool(has_form) and not Path(source).exists()


def find_session(ref: str) -> Session:
    """The session that ``TOOL:last``, ``TOOL:ID`` or the start of an ID names."""
    tool, _, name = ref.partition(":")
    host = find_host(tool)
    if name == "last":
        return _find_latest(host)
    matches = [session for session in _sessions_of(host, None) if name and session.id.startswith(name)]
    matches = [session for session in matches if session.id == name] or matches
    if not matches:
        raise InputError(
            f"{host.log_folder()} holds no session {ref}. List them with: handoff sessions --all"
        )
    if len(matches) > 1:
        listed = "".join(f"\n  {session.ref}  {session.title}" for session in matches[:_LISTED])
        raise InputError(f"{len(matches)} sessions start with {ref}. Give more of the id:{listed}")
    return matches[0]


def _find_latest(host: Host) -> Session:
    folders = project_folders()
    sessions = _sessions_of(host, folders)
    for folder in folders:
        if latest := next((session for session in sessions if session.cwd == folder), None):
            return latest
    raise InputError(
        f"{host.log_folder()} holds no session log for {Path.cwd()}. "
        "Run this in the project, or take a ref from: handoff sessions --all"
    )
