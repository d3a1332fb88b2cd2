"""Scratch databases for the benchmarks."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import create_engine

from handoff.memory.db.address import locate


@contextmanager
def empty_store(folder: Path, server: str | None) -> Iterator[str]:
    """A SQLite file, or a database on a PostgreSQL ``server`` that is dropped afterwards."""
    name = f"handoff_benchmark_{uuid.uuid4().hex[:12]}"
    if server is None:
        yield str(folder / f"{name}.db")
        return
    engine = create_engine(locate(server), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield engine.url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()
