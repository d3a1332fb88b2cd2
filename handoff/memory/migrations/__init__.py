"""Bringing a database to this release's schema, with Alembic."""

import re
import threading
from pathlib import Path

from sqlalchemy import Connection, column, func, inspect, select, table

from handoff.errors import StoreError
from handoff.memory import faults

VERSION_TABLE = "handoff_version"
_FOLDER = Path(__file__).parent
_LOCK = 0x68616E646F6666
_one_at_a_time = threading.Lock()  # Alembic keeps its context in module globals.
# Read from the files' names, as importing Alembic would slow every command.
REVISIONS = sorted(path.name[:4] for path in (_FOLDER / "versions").glob("[0-9]*.py"))


def is_current(connection: Connection, name: str) -> bool:
    """Whether there is nothing to migrate. A database that we must not touch is an error."""
    inspector = inspect(connection)
    tables = inspector.get_table_names()
    if VERSION_TABLE not in tables:
        if "handoff_events" in tables:
            raise faults.error(name, faults.DAMAGED)
        if connection.dialect.name == "sqlite" and (tables or inspector.get_view_names()):
            raise StoreError(f"{name} is another program's database. Give the store a file of its own.")
        return False
    revision = connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE)))
    if not isinstance(revision, str) or not re.fullmatch(r"[0-9]{4}", revision):
        raise faults.error(name, faults.DAMAGED)
    if revision not in REVISIONS:
        raise StoreError(
            f"The store {name} has schema {revision}, from a newer handoff; this one knows up to "
            f"{REVISIONS[-1]}. Upgrade handoff to open it."
        )
    return bool(revision == REVISIONS[-1])


def upgrade(connection: Connection, name: str) -> None:
    """Runs in the caller's transaction, so a failed migration changes nothing."""
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    with _one_at_a_time:
        if not is_current(connection, name):  # Another process may have come first.
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
            command.upgrade(config, "head")
