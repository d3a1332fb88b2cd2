"""An id for the store, indexes that find a conversation by its content, and sketches of the vectors."""

import struct
import uuid

import sqlalchemy as sa
from alembic import op

from handoff.memory.log.vectors import make_sketch

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute(f"INSERT INTO handoff_marks (key, value) VALUES ('store/id', '{uuid.uuid4().hex}')")
    op.create_index("handoff_messages_by_digest", "handoff_messages", ["digest", "stream", "id"])
    op.create_index("handoff_tombstones_by_digest", "handoff_tombstones", ["digest"])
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
