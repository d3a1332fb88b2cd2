"""An id for the store, indexes that find a conversation by its content, sketches, and a new full-text index.

That one has Snowball's stems, folded letters, and all of each long message.
"""

import json
import struct
import uuid
from contextlib import suppress
from itertools import groupby

import sqlalchemy as sa
from alembic import op

from handoff.memory.log import word_index
from handoff.memory.log.events import as_message
from handoff.memory.log.vectors import make_sketch

revision = "0003"
down_revision = "0002"

_PAGE = sa.text(
    "SELECT m.id, m.stream, m.circle, e.data FROM handoff_messages m JOIN handoff_events e ON e.id = m.event "
    "WHERE m.id > :after ORDER BY m.id LIMIT 500"
)


def upgrade() -> None:
    op.execute(f"INSERT INTO handoff_marks (key, value) VALUES ('store/id', '{uuid.uuid4().hex}')")
    op.create_index("handoff_messages_by_digest", "handoff_messages", ["digest", "stream", "id"])
    op.create_index("handoff_tombstones_by_digest", "handoff_tombstones", ["digest"])
    _index_words()
    op.add_column("handoff_vectors", sa.Column("circle", sa.Text()))
    op.add_column("handoff_vectors", sa.Column("sketch", sa.Text()))
    if op.get_bind().dialect.name == "sqlite":
        _sketch_vectors()
    op.create_index(
        "handoff_vectors_by_circle", "handoff_vectors", ["stream", "embedder", "circle", "sketch"]
    )


def _sketch_vectors() -> None:
    connection, after = op.get_bind(), 0
    page = "SELECT rowid, id, vector FROM handoff_vectors WHERE rowid > ? AND vector NOT NULL"
    circle = "SELECT circle FROM handoff_messages WHERE id = handoff_vectors.id"
    while rows := connection.exec_driver_sql(f"{page} ORDER BY rowid LIMIT 500", (after,)).all():
        sketches = [
            (make_sketch(id, struct.unpack_from(f"<{len(blob) // 4}f", blob)), row) for row, id, blob in rows
        ]
        connection.exec_driver_sql(
            f"UPDATE handoff_vectors SET sketch = ?, circle = ({circle}) WHERE rowid = ?", sketches
        )
        after = rows[-1][0]


def _index_words() -> None:
    connection, after = op.get_bind(), 0
    op.execute(
        "DELETE FROM handoff_words" if connection.dialect.name == "sqlite" else "TRUNCATE handoff_words"
    )
    while rows := connection.execute(_PAGE, {"after": after}).all():
        for (stream, circle), run in groupby(rows, key=lambda row: (row.stream, row.circle)):
            messages = {}
            for row in run:
                with suppress(
                    KeyError, TypeError, ValueError
                ):  # One damaged record must not close the store.
                    messages[row.id] = as_message(json.loads(row.data))
            word_index.add(connection, stream, circle, messages)
        after = rows[-1].id
    word_index.scrub(connection)
