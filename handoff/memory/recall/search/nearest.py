"""Comparing vectors: with pgvector in PostgreSQL, with numpy beside SQLite.

The comparison is exact. An approximate index would answer differently once hidden messages exist.
"""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    Connection,
    Select,
    func,
    select,
    text,
)

from handoff.memory.db.schema import messages, vectors
from handoff.memory.log.audience import View
from handoff.memory.log.vectors import import_numpy, is_current, is_ready, packed
from handoff.models.embedder import Vector

_MARGIN = 0.01
_UNRELATED = 0.2  # A cosine that texts with nothing in common reach.
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Probe:
    """A query's vector, with the name of the embedder that made it."""

    embedder: str
    vector: Vector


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
    numpy = import_numpy()
    probe = numpy.array(vector, dtype="<f4")
    comparable = rows.add_columns(vectors.c.vector).where(func.length(vectors.c.vector) == probe.nbytes)
    best: list[tuple[float, int]] = []
    for part in connection.execute(comparable).partitions(_ROWS_AT_ONCE):
        ids, blobs = zip(*part, strict=True)
        matrix = numpy.frombuffer(b"".join(blobs), dtype="<f4").reshape(len(ids), -1)
        cosines = numpy.einsum("ij,j->i", matrix, probe)  # Unlike BLAS, it sums each row the same way.
        best += [(float(cosines[at]), ids[at]) for at in numpy.lexsort((ids, cosines))[-limit:]]
    return [(id, cosine) for cosine, id in sorted(best, reverse=True)[:limit]]
