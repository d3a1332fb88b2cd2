"""The event log and its views."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "handoff_circles",
        sa.Column("stream", Id, autoincrement=False, nullable=False),
        sa.Column("circle", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("participants", sa.Text(), nullable=False),
        sa.Column("messages", sa.Integer(), nullable=False),
        sa.Column("summarized", sa.Integer(), nullable=False),
        sa.Column("latest", sa.Double(), nullable=False),
        sa.Column("brief", Id, nullable=True),
        sa.PrimaryKeyConstraint("stream", "circle"),
    )
    op.create_table(
        "handoff_conversations",
        sa.Column("stream", Id, autoincrement=False, nullable=False),
        sa.Column("conversation", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("participants", sa.Text(), nullable=False),
        sa.Column("seen", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("stream", "conversation"),
    )
    op.create_table(
        "handoff_marks",
        sa.Column("key", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "handoff_members",
        sa.Column("stream", Id, autoincrement=False, nullable=False),
        sa.Column("person", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("circle", sa.Text(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("stream", "person", "circle"),
    )
    op.create_table(
        "handoff_messages",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("event", Id, nullable=False),
        sa.Column("stream", Id, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("circle", sa.Text(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("conversation", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("person", sa.Text(), nullable=True),
        sa.Column("position", sa.Integer(), nullable=True),
        sa.Column("unlearned", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "handoff_messages_by_conversation", "handoff_messages", ["conversation", "stream", "number"]
    )
    op.create_index("handoff_messages_by_number", "handoff_messages", ["stream", "number"], unique=True)
    op.create_index("handoff_messages_by_place", "handoff_messages", ["circle", "stream", "place"])
    op.create_index(
        "handoff_messages_by_position", "handoff_messages", ["circle", "stream", "position", "at", "number"]
    )
    op.create_index("handoff_messages_by_time", "handoff_messages", ["circle", "stream", "at", "number"])
    op.create_index("handoff_messages_to_learn", "handoff_messages", ["unlearned", "stream", "person"])
    op.create_table(
        "handoff_nodes",
        sa.Column("stream", Id, autoincrement=False, nullable=False),
        sa.Column("circle", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("event", Id, nullable=False),
        sa.Column("layer", sa.Integer(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("parent", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("stream", "circle", "name"),
    )
    op.create_index("handoff_nodes_by_layer", "handoff_nodes", ["stream", "circle", "layer", "start"])
    op.create_index("handoff_nodes_by_parent", "handoff_nodes", ["stream", "circle", "parent", "start"])
    op.create_table(
        "handoff_notes",
        sa.Column("stream", Id, autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("key", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("event", Id, nullable=False),
        sa.Column("is_open", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("stream", "kind", "key"),
    )
    op.create_index("handoff_notes_by_event", "handoff_notes", ["stream", "kind", "is_open", "event"])
    op.create_table(
        "handoff_replies",
        sa.Column("stream", Id, autoincrement=False, nullable=False),
        sa.Column("key", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("reply", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("stream", "key"),
    )
    op.create_table(
        "handoff_standing",
        sa.Column("stream", Id, autoincrement=False, nullable=False),
        sa.Column("circle", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("key", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("rank", Id, nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("stream", "circle", "kind", "key"),
    )
    op.create_index("handoff_standing_by_rank", "handoff_standing", ["stream", "circle", "kind", "rank"])
    op.create_table(
        "handoff_streams",
        sa.Column("id", Id, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("last_number", sa.Integer(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=True),
        sa.Column("team", sa.Text(), nullable=True),
        sa.Column("written", sa.Double(), nullable=True),
        sa.Column("waiting_since", sa.Double(), nullable=True),
        sa.Column("consolidated", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("kind", "name", name="handoff_streams_by_name"),
    )
    op.create_index("handoff_streams_by_wait", "handoff_streams", ["waiting_since", "id"])
    op.create_table(
        "handoff_tombstones",
        sa.Column("stream", Id, autoincrement=False, nullable=False),
        sa.Column("digest", sa.Text(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("stream", "digest"),
    )
    op.create_table(
        "handoff_events",
        sa.Column("id", Id, nullable=False),
        sa.Column("stream", Id, nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stream"],
            ["handoff_streams.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("handoff_events_by_kind", "handoff_events", ["stream", "kind", "id"])
    op.create_index("handoff_events_by_stream", "handoff_events", ["stream", "id"])
