"""From a session on this machine to a History."""

import os
from contextlib import suppress
from pathlib import Path

from handoff import formats
from handoff.decoding import well_formed
from handoff.hosts.base import Host
from handoff.hosts.git import list_uncommitted
from handoff.hosts.launch import restore_mentions
from handoff.hosts.registry import HOSTS
from handoff.hosts.sessions import find_session, is_ref
from handoff.messages import History, Message, Workspace
from handoff.wrapper import unwrap

HOOK_KEY = "hook"
"""The key of the seeds that ``handoff hook`` gives a session about itself."""


def is_session(source: object) -> bool:
    """Whether ``source`` is a ref, or the path of a log that lies where its coding agent keeps them."""
    if is_ref(source):
        return True
    if isinstance(source, str | os.PathLike):
        with suppress(OSError, ValueError, RuntimeError):
            path = Path(source).expanduser().resolve(strict=True)
            return any(path.is_relative_to(host.log_folder().resolve()) for host in HOSTS.values())
    return False


def read_session(
    source: str | os.PathLike[str], *, format: str | None = None, conversation: int | None = None
) -> History:
    """The history that a ref or a local log's path names."""
    if not is_ref(source):
        return with_uncommitted(formats.read(source, format=format, conversation=conversation))
    session = find_session(str(source))
    host = HOSTS[session.tool]
    return with_uncommitted(tidy_history(host, host.read_history(session.log, session.id)), session.cwd)


def with_uncommitted(history: History, began_in: Path | None = None) -> History:
    """A local session's ``history``, with what is uncommitted in its folder now."""
    workspace = history.workspace or Workspace()
    folder = Path(workspace.folder) if workspace.folder else began_in
    if folder is None or not folder.is_absolute():
        return history
    state = {"folder": well_formed(str(folder)), "uncommitted": list_uncommitted(folder)}
    return history.model_copy(update={"workspace": workspace.model_copy(update=state)})


def tidy_history(host: Host, history: History) -> History:
    """Take out the hook's seeds, which only repeat the messages before them, and unescape the other seeds."""
    kept, has_begun = [], False
    for message in history.messages:
        if not (has_begun and _is_hook_seed(message)):
            text = restore_mentions(host, message.text) if message.role == "user" else message.text
            kept.append(message if text is message.text else message.model_copy(update={"text": text}))
        has_begun = has_begun or message.role == "assistant"
    return history.model_copy(update={"messages": tuple(kept)})


def _is_hook_seed(message: Message) -> bool:
    seed = unwrap(message.text) if message.role == "system" else None
    return seed is not None and seed.key == HOOK_KEY
