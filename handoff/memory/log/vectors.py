"""The table of vectors: one for each message and embedder.

Vectors are no view, so a replay leaves them alone. Each names its embedder and the event that it was
made from, and counts only while that event is its message's latest form.
"""

import importlib
import struct
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select, text
from sqlalchemy.exc import DBAPIError

from handoff.errors import MissingExtraError, StoreError
from handoff.memory import names
from handoff.memory.db.schema import messages, vectors
from handoff.memory.log.rows import StreamRows
from handoff.models.embedder import Vector

EMBEDDED_CHARACTERS = 1_000  # About the 256 tokens that small models read.
_EXTENSION_LOCK = 0x766563746F72


def is_current(embedder: str) -> ColumnElement[bool]:
    """Joins a message to this embedder's vector of its latest form."""
    same = (vectors.c.stream == messages.c.stream) & (vectors.c.id == messages.c.id)
    return same & (vectors.c.embedder == names.digest(embedder)) & (vectors.c.event == messages.c.event)


def pack_vector(connection: Connection, vector: Vector) -> bytes | list[float]:
    single = struct.pack(f"<{len(vector)}f", *vector)
    if connection.dialect.name == "sqlite":
        return single
    # Rounded to single precision, as PostgreSQL refuses a number too small for a real.
    return list(struct.unpack(f"<{len(vector)}f", single))


def make_sketch(id: int, vector: Sequence[float]) -> str:
    """In hexadecimal: the message's id in 8 bytes, and then one bit for the sign of each number."""
    signs = sum(1 << at for at, number in enumerate(vector) if number > 0)
    return (id.to_bytes(8, "little") + signs.to_bytes(-(-len(vector) // 8), "little")).hex()


def import_numpy() -> Any:
    try:
        return importlib.import_module("numpy")
    except ImportError:
        raise MissingExtraError("Searching a SQLite store by meaning", "embeddings") from None


def is_ready(connection: Connection) -> bool:
    """Whether this database can compare vectors."""
    if connection.dialect.name == "sqlite":
        return bool(import_numpy())
    return connection.scalar(text("SELECT to_regtype('vector')")) is not None


def make_ready(connection: Connection) -> None:
    connection.execute(select(func.pg_advisory_xact_lock(_EXTENSION_LOCK)))
    try:
        connection.execute(text("CREATE EXTENSION IF NOT EXISTS vector"))
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
    else:
        if is_ready(connection):
            return
    raise StoreError(
        "An embedder needs pgvector in the store's database. Install it on the server, have a superuser "
        "run CREATE EXTENSION vector in a schema on the search path, or use no embedder."
    )


def remove_vectors(connection: Connection, stream: int, ids: Collection[int] | None = None) -> None:
    """Take out every embedder's vectors of these messages, or of all the stream's."""
    rows, own = StreamRows(connection, stream), "DELETE FROM handoff_vectors WHERE stream = :stream"
    if ids is None:
        rows.run(own)
    else:
        rows.run_for_each(f"{own} AND id = :id", ({"id": id} for id in ids))
