"""Writing the Handoff of each agent that has changed since a run last wrote it."""

import json
import re
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, exists, func, select

from handoff.errors import HandoffWarning, InputError
from handoff.files import write_atomically
from handoff.jobs.report import Outcome, failed_outcome
from handoff.memory import names
from handoff.memory.db import marks, schema
from handoff.memory.db.schema import circles, events, streams
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.stream import Access, Stream
from handoff.memory.recall.exporting import export_agent

_KEY, _FOLDERS = "out/", "out-folder/"
_READABLE = 100  # Characters of an agent's name.


def file_name(agent: str) -> str:
    """The hash keeps "a/b", "a_b" and "A_b" apart, on any file system."""
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", agent)[-_READABLE:].strip("_-") or "agent"
    return f"{readable}-{names.digest(agent)[:16]}.handoff.json"


def prepare_folder(access: Access, folder: str) -> None:
    """Make the folder, and note it in the store, so that ``forget`` can reach its documents."""
    _make_folder(folder)
    with access.database.write() as connection:
        marks.save(connection, _FOLDERS + names.digest(folder), json.dumps(folder))


def _make_folder(folder: str) -> None:
    try:
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot use {folder} as a folder: {error.strerror}. Choose another --out."
        ) from None


def remove_forgotten(access: Access) -> None:
    """From every folder that a run has used, remove the documents from before their agent last forgot."""
    forgot = select(streams.c.name, func.max(events.c.time)).join(events, events.c.stream == streams.c.id)
    forgot = forgot.where(streams.c.epoch > 0, events.c.kind == "forgotten").group_by(streams.c.name)
    with access.database.read() as connection:
        if not (agents := connection.execute(forgot).all()):
            return
        noted = select(schema.marks.c.value).where(schema.marks.c.key.startswith(_FOLDERS))
        folders = [json.loads(value) for value in connection.scalars(noted)]
    for folder, (agent, forgotten_at) in product(folders, agents):
        path = Path(folder, file_name(agent))
        try:
            if path.stat().st_mtime <= forgotten_at or _is_outdated(Stream(access, "agents", agent)):
                path.unlink()
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            warning = f"Cannot remove {path}, which holds what was forgotten: {error.strerror}. Delete it."
            warnings.warn(warning, HandoffWarning, stacklevel=2)


def _is_outdated(stream: Stream) -> bool:
    """Whether the agent forgot after its last document was written. Copying can renew a file's time."""
    with stream.access.database.read() as connection:
        transaction = stream.within(connection)
        written = marks.get(connection, f"{_KEY}{transaction.id}") or "0"
        later = (transaction.own(events), events.c.kind == "forgotten", events.c.id > int(written))
        return bool(connection.scalar(select(exists().where(*later))))


def _latest_event_id(stream: Any) -> ColumnElement[str]:
    latest = select(func.max(events.c.id)).where(events.c.stream == stream).correlate(streams)
    return cast(latest.scalar_subquery(), Text)


def needs_document() -> ColumnElement[bool]:
    """The condition for a stream that has messages, and events that its last Handoff lacks."""
    key, value = schema.marks.c.key, schema.marks.c.value
    written = select(value).where(key == _KEY + cast(streams.c.id, Text)).scalar_subquery()
    has_messages = exists().where(circles.c.stream == streams.c.id)
    return has_messages & written.is_distinct_from(_latest_event_id(streams.c.id))


def write_document(stream: Stream, folder: str) -> bool:
    """False if it was up to date. The store notes the file last, so after a kill it is written again."""
    path = Path(folder, file_name(stream.name))
    with stream.read() as transaction:
        key = f"{_KEY}{transaction.id}"
        version = transaction.connection.scalar(select(_latest_event_id(transaction.id)))
        is_current = marks.get(transaction.connection, key) == version and path.exists()
        if is_current or not (scope := AgentScope(transaction)).circles:
            return False
        document = export_agent(scope)
    _make_folder(folder)
    write_atomically(path, document.to_json())
    with stream.access.database.write() as connection:
        marks.save(connection, key, str(version))
    return True


def write_changed_documents(access: Access, folder: str) -> Iterator[Outcome]:
    """Write for every agent whose summaries are up to date and whose Handoff is not."""
    query = select(streams.c.name).where(streams.c.kind == "agents", streams.c.waiting_since.is_(None))
    with access.database.read() as connection:
        owed = connection.scalars(query.where(needs_document()).order_by(streams.c.id)).all()
    for stream in (Stream(access, "agents", name) for name in owed):
        try:
            if stream.allows("write") and write_document(stream, folder):
                yield Outcome(stream.name, "updated")
        except Exception as error:
            yield failed_outcome(stream.name, error)
