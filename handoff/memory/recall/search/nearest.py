"""Comparing vectors: with pgvector in PostgreSQL, with numpy beside SQLite.

Only visible messages are compared, so hidden ones cannot change the answer. Reading all of a long
history's vectors from SQLite would take most of a second, so their sketches first make a shortlist.
"""

import warnings
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select, text

from handoff.errors import HandoffError, HandoffWarning
from handoff.loop import run_sync
from handoff.memory import names
from handoff.memory.db.schema import messages, vectors
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.vectors import (
    EMBEDDED_CHARACTERS,
    import_numpy,
    is_current,
    is_ready,
    make_sketch,
    pack_vector,
)
from handoff.models.embedder import Embedder, Vector, embed
from handoff.search.words import clip
from handoff.summary.redact import redact_text

_MARGIN = 0.01
_UNRELATED = 0.2  # A cosine that texts with nothing in common reach.
_SHORTLIST = 2000


class QueryVector(NamedTuple):
    embedder: str
    vector: Vector


def embed_query(embedder: Embedder | None, text: str) -> QueryVector | None:
    """Without a vector, a search still goes by words."""
    if embedder is None or not text.strip():
        return None
    try:
        [vector] = run_sync(embed(embedder, [clip(redact_text(text), EMBEDDED_CHARACTERS)], once=True))
    except HandoffError as error:
        warnings.warn(f"Searching by words alone. {error}", HandoffWarning, stacklevel=2)
        return None
    return QueryVector(embedder.name, vector)


def find_nearest(scope: AgentScope, probe: QueryVector, limit: int) -> dict[int, float]:
    """The ids of the visible messages most like the probe, each with its cosine's lead over the rest."""
    connection = scope.transaction.connection
    rows = (
        select(messages.c.id)
        .join(vectors, is_current(probe.embedder))
        .where(scope.transaction.own(vectors), scope.sees(messages))
    )
    if not is_ready(connection):  # Then nothing was embedded.
        return {}
    if connection.dialect.name == "sqlite":
        rows = rows.where(vectors.c.id.in_(_shortlist(scope, probe)))
        found = _in_numpy(connection, rows, probe.vector, limit)
    else:
        found = _in_pgvector(connection, rows, probe.vector, limit)
    # Some embedders score everything high, so the lead is measured from just under the weakest result.
    level = max(_UNRELATED, found[-1][1] - _MARGIN) if len(found) == limit else _UNRELATED
    return {id: cosine - level for id, cosine in found if cosine > level}


def _in_pgvector(connection: Connection, rows: Select[Any], vector: Vector, limit: int) -> list[Any]:
    # The subquery makes the probe's vector once, not for each row.
    probe = text("(SELECT CAST(:probe AS vector))").bindparams(probe=str(pack_vector(connection, vector)))
    cosine = func.inner_product(text("CAST(handoff_vectors.vector AS vector)"), probe).label("cosine")
    comparable = rows.add_columns(cosine).where(func.cardinality(vectors.c.vector) == len(vector))
    return list(connection.execute(comparable.order_by(cosine.desc(), messages.c.id.desc()).limit(limit)))


def _in_numpy(connection: Connection, rows: Select[Any], vector: Vector, limit: int) -> list[Any]:
    numpy = import_numpy()
    probe = numpy.array(vector, dtype="<f4")
    comparable = rows.add_columns(vectors.c.vector).where(func.length(vectors.c.vector) == probe.nbytes)
    if not (found := connection.execute(comparable).all()):
        return []
    ids, blobs = zip(*found, strict=True)
    matrix = numpy.frombuffer(b"".join(blobs), dtype="<f4").reshape(len(ids), -1)
    cosines = numpy.einsum("ij,j->i", matrix, probe)  # Unlike BLAS, it sums each row the same way.
    return [(ids[at], float(cosines[at])) for at in numpy.lexsort((ids, cosines))[::-1][:limit]]


def _shortlist(scope: AgentScope, probe: QueryVector) -> list[int]:
    """The roughly nearest messages. Each scores the sum of the probe's numbers where its own are positive."""
    numpy, length = import_numpy(), len(make_sketch(0, probe.vector))
    own = (
        scope.transaction.own(vectors),
        vectors.c.embedder == names.digest(probe.embedder),
        scope.sees(vectors),
    )
    query = select(func.group_concat(vectors.c.sketch, "")).where(
        *own, func.length(vectors.c.sketch) == length
    )
    packed_sketches = bytes.fromhex(scope.transaction.connection.scalar(query) or "")
    sketches = numpy.frombuffer(packed_sketches, dtype=[("id", "<i8"), ("signs", "u1", (length // 2 - 8,))])
    # For each byte of a sketch, the sum of the probe's numbers that each of its 256 values selects.
    bits = numpy.unpackbits(numpy.arange(256, dtype="u1")[:, None], axis=1, bitorder="little")
    sums = numpy.pad(probe.vector, (0, -len(probe.vector) % 8)).reshape(-1, 8) @ bits.T
    scores: Any = sum(table.take(column) for table, column in zip(sums, sketches["signs"].T, strict=True))
    if len(sketches) > _SHORTLIST:
        is_good = scores >= numpy.partition(scores, -_SHORTLIST)[-_SHORTLIST]
        sketches, scores = sketches[is_good], scores[is_good]
    return list(map(int, sketches["id"][numpy.lexsort((sketches["id"], scores))[-_SHORTLIST:]]))
