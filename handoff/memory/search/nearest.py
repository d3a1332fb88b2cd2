"""Storing vectors and comparing them: with pgvector in PostgreSQL, with numpy beside SQLite.

The comparison is exact. An approximate index would answer differently once hidden messages exist.
"""

import importlib
import struct
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    REAL,
    Column,
    ColumnElement,
    Connection,
    LargeBinary,
    MetaData,
    Select,
    Table,
    Text,
    func,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.exc import DBAPIError

from handoff.errors import MissingExtraError, StoreError
from handoff.memory import names
from handoff.memory.audience import View
from handoff.memory.schema import Id, messages
from handoff.models.embedder import Vector

_MARGIN = 0.01
_UNRELATED = 0.2  # A cosine that texts with nothing in common reach.
_ROWS_AT_ONCE = 2048
_EXTENSION_LOCK = 0x766563746F72

# The column is a plain array, so that a store without an embedder needs no extension.
vectors = Table(
    "handoff_vectors",
    MetaData(),
    Column("stream", Id, primary_key=True),
    Column("id", Id, primary_key=True),
    Column("embedder", Text, primary_key=True),
    Column("event", Id, nullable=False),
    Column("vector", ARRAY(REAL).with_variant(LargeBinary, "sqlite")),  # Null if the embedder refused it.
)


@dataclass(frozen=True)
class Probe:
    """A query's vector, with the name of the embedder that made it."""

    embedder: str
    vector: Vector


def is_current(embedder: str) -> ColumnElement[bool]:
    """Joins a message to this embedder's vector of its latest form."""
    same = (vectors.c.stream == messages.c.stream) & (vectors.c.id == messages.c.id)
    return same & (vectors.c.embedder == names.digest(embedder)) & (vectors.c.event == messages.c.event)


def packed(connection: Connection, vector: Vector) -> bytes | list[float]:
    single = struct.pack(f"<{len(vector)}f", *vector)
    if connection.dialect.name == "sqlite":
        return single
    return list(
        struct.unpack(f"<{len(vector)}f", single)
    )  # PostgreSQL refuses a number too small for a real.


def _numpy() -> Any:
    try:
        return importlib.import_module("numpy")
    except ImportError:
        raise MissingExtraError("Searching a SQLite store by meaning", "embeddings") from None


def is_ready(connection: Connection) -> bool:
    """Whether this database can compare vectors."""
    if connection.dialect.name == "sqlite":
        return bool(_numpy())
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


def nearest(view: View, probe: Probe, limit: int) -> dict[int, float]:
    """The ids of the visible messages most like the probe, each with its cosine's lead over the rest."""
    connection = view.transaction.connection
    rows = (
        select(messages.c.id)
        .join(vectors, is_current(probe.embedder))
        .where(view.transaction.own(vectors), view.sees(messages))
    )
    if not is_ready(connection):  # Then nothing was embedded.
        return {}
    compare = _in_numpy if connection.dialect.name == "sqlite" else _in_pgvector
    found = compare(connection, rows, probe.vector, limit)
    # Embedders differ in how alike they find everything, so the last of a full list sets the level too.
    level = max(_UNRELATED, found[-1][1] - _MARGIN) if len(found) == limit else _UNRELATED
    return {id: cosine - level for id, cosine in found if cosine > level}


def _in_pgvector(connection: Connection, rows: Select[Any], vector: Vector, limit: int) -> list[Any]:
    # The subquery makes the probe's vector once, not for each row.
    probe = text("(SELECT CAST(:probe AS vector))").bindparams(probe=str(packed(connection, vector)))
    cosine = func.inner_product(text("CAST(handoff_vectors.vector AS vector)"), probe).label("cosine")
    comparable = rows.add_columns(cosine).where(func.cardinality(vectors.c.vector) == len(vector))
    return list(connection.execute(comparable.order_by(cosine.desc(), messages.c.id.desc()).limit(limit)))


def _in_numpy(connection: Connection, rows: Select[Any], vector: Vector, limit: int) -> list[Any]:
    numpy = _numpy()
    probe = numpy.array(vector, dtype="<f4")
    comparable = rows.add_columns(vectors.c.vector).where(func.length(vectors.c.vector) == probe.nbytes)
    best: list[tuple[float, int]] = []
    for part in connection.execute(comparable).partitions(_ROWS_AT_ONCE):
        ids, blobs = zip(*part, strict=True)
        matrix = numpy.frombuffer(b"".join(blobs), dtype="<f4").reshape(len(ids), -1)
        cosines = numpy.einsum("ij,j->i", matrix, probe)  # Unlike BLAS, it sums each row the same way.
        best += [(float(cosines[at]), ids[at]) for at in numpy.lexsort((ids, cosines))[-limit:]]
    return [(id, cosine) for cosine, id in sorted(best, reverse=True)[:limit]]
