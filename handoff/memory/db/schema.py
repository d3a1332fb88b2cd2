"""The tables. ``streams`` and ``events`` are the record; replay can make every view again from them.

A change here needs a new file in migrations/versions.
"""

from typing import Any

from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)
from sqlalchemy.dialects.postgresql import ARRAY

metadata = MetaData()
Id = BigInteger().with_variant(Integer(), "sqlite")  # SQLite auto-increments only an INTEGER column.


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _key(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


# An agent, a team, or the store itself. A writer locks its row. All times are seconds since 1970.
streams = Table(
    "handoff_streams",
    metadata,
    Column("id", Id, primary_key=True),
    _required("kind", Text),
    _required("name", Text),
    _required("epoch", Integer),  # Rises with each forgetting, which voids a model's work under way.
    _required("last_number", Integer),  # Of a message. Numbers are never used twice.
    Column("timezone", Text),
    Column("team", Text),
    Column("written", Double),  # Null while it holds nothing.
    Column("waiting_since", Double),  # Null while every message is summarized.
    Column("consolidated", Double),
    UniqueConstraint("kind", "name", name="handoff_streams_by_name"),
    Index("handoff_streams_by_wait", "waiting_since", "id"),
)

events = Table(
    "handoff_events",
    metadata,
    Column("id", Id, primary_key=True),
    Column("stream", Id, ForeignKey(streams.c.id), nullable=False),
    _required("topic", Text),
    _required("kind", Text),
    _required("author", Text),
    _required("time", Double),
    _required("data", Text),
    Index("handoff_events_by_stream", "stream", "id"),
    Index("handoff_events_by_kind", "stream", "kind", "id"),
    sqlite_autoincrement=True,  # If an erased event's id were used again, a cursor would skip the new one.
)

# The views. They point at events for their text, so that each text is stored once.

circles = Table(
    "handoff_circles",
    metadata,
    _key("stream", Id),
    _key("circle"),
    _required("participants", Text),
    _required("messages", Integer),
    _required("summarized", Integer),
    _required("latest", Double),
    Column("brief", Id),
)

members = Table("handoff_members", metadata, _key("stream", Id), _key("person"), _key("circle"))

conversations = Table(
    "handoff_conversations",
    metadata,
    _key("stream", Id),
    _key("conversation"),
    _required("participants", Text),
    Column("seen", Text),  # Its file when last read, as LAYOUT|STAMP: see write_layout and FileStamp.
)

messages = Table(
    "handoff_messages",
    metadata,
    _key("id", Id),  # The event that brought it...
    _required("event", Id),  # ...and the one with its latest form.
    _required("stream", Id),
    _required("number", Integer),
    _required("circle", Text),
    _required("place", Integer),  # In its circle, in order of arrival.
    _required("conversation", Text),
    _required("at", Double),
    _required("digest", Text),
    Column("person", Text),
    Column("position", Integer),  # In its circle's tree. Null until an episode covers it.
    _required("unlearned", Boolean),  # Whether its person's block has yet to take it in.
    Index("handoff_messages_by_number", "stream", "number", unique=True),
    # If these began with the stream, a planner without statistics would scan them to look up numbers.
    Index("handoff_messages_by_place", "circle", "stream", "place"),
    Index("handoff_messages_by_time", "circle", "stream", "at", "number"),
    Index("handoff_messages_by_position", "circle", "stream", "position", "at", "number"),
    Index("handoff_messages_by_conversation", "conversation", "stream", "number"),
    Index("handoff_messages_to_learn", "unlearned", "stream", "person"),
    Index("handoff_messages_by_digest", "digest", "stream", "id"),
)

nodes = Table(
    "handoff_nodes",
    metadata,
    _key("stream", Id),
    _key("circle"),
    _key("name"),
    _required("event", Id),
    _required("layer", Integer),
    _required("start", Integer),
    _required("stop", Integer),
    _required("at", Double),
    _required("recipe", Text),  # A hash of the model and options, or a word such as "none" or "imported".
    Column("parent", Text),
    Index("handoff_nodes_by_parent", "stream", "circle", "parent", "start"),
    Index("handoff_nodes_by_layer", "stream", "circle", "layer", "start"),
)

# What holds until further notice: rules, pins, and the ledgers of inherited seeds.
standing = Table(
    "handoff_standing",
    metadata,
    _key("stream", Id),
    _key("circle"),
    _key("kind"),
    _key("key"),
    _required("rank", Id),
    _required("data", Text),
    Index("handoff_standing_by_rank", "stream", "circle", "kind", "rank"),
)

# Each circle's ledger entries, before settle_ledger merges and trims them.
ledger = Table(
    "handoff_ledger",
    metadata,
    _key("stream", Id),
    _key("circle"),
    _key("key"),
    _required("shelf", Text),  # The group within which it is limited: its kind, or "failure".
    _required("tool", Text),  # Of an action.
    _required("conversation", Text),
    _required("at", Double),  # This and the number are its message's.
    _required("number", Integer),
    _required("place", Integer),  # Among the entries of its message.
    _required("data", Text),
    Index("handoff_ledger_by_time", "circle", "stream", "shelf", "at", "number", "place", "tool"),
    Index("handoff_ledger_by_conversation", "conversation", "stream", "shelf", "number"),
)

# The latest event under each key, for blocks, skills, short-term memory and the whiteboard.
keyed = Table(
    "handoff_notes",
    metadata,
    _key("stream", Id),
    _key("kind"),
    _key("key"),
    _required("event", Id),
    _required("is_open", Boolean),  # A shared block, or a task that is not done.
    Index("handoff_notes_by_event", "stream", "kind", "is_open", "event"),
)

tombstones = Table(
    "handoff_tombstones",
    metadata,
    _key("stream", Id),
    _key("digest"),
    Index("handoff_tombstones_by_digest", "digest"),
)

VIEWS = (circles, members, conversations, messages, nodes, standing, ledger, keyed, tombstones)

# Neither record nor view: losing these only costs work.

# A model's replies, from their arrival until the summaries that they belong to are stored.
replies = Table("handoff_replies", metadata, _key("stream", Id), _key("key"), _required("reply", Text))

# What a job remembers from one run to the next, such as the size of a file. Also the store's own id.
marks = Table("handoff_marks", metadata, _key("key"), _required("value", Text))

# The column is a plain array, so that a store without an embedder needs no extension of PostgreSQL.
vectors = Table(
    "handoff_vectors",
    metadata,
    _key("stream", Id),
    _key("id", Id),
    _key("embedder"),
    _required("event", Id),
    Column("vector", ARRAY(REAL).with_variant(LargeBinary, "sqlite")),  # Null if the embedder refused it.
    Column("circle", Text),
    Column("sketch", Text),  # On SQLite, a small form of the vector that a search scans first.
    Index("handoff_vectors_by_circle", "stream", "embedder", "circle", "sketch"),
)
