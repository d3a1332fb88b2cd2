"""Adds the stored ledger, finds who gave each rule, and empties the reply cache."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby

import sqlalchemy as sa
from alembic import op

from handoff.memory import names
from handoff.memory.log import ledger, rules_and_pins
from handoff.memory.log.events import Event, as_message
from handoff.memory.log.rows import StreamRows

revision = "0004"
down_revision = "0003"

# Each message in its latest form, and each inherited seed, in the order of their arrival.
_PAGE = sa.text(
    "SELECT e.id, e.stream, e.kind, e.topic, COALESCE(latest.data, e.data) AS data FROM handoff_events e "
    "LEFT JOIN handoff_messages m ON m.id = e.id LEFT JOIN handoff_events latest ON latest.id = m.event "
    "WHERE e.id > :after AND e.kind IN ('message', 'heritage') ORDER BY e.id LIMIT 500"
)


def _create_table() -> None:
    wide = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "handoff_ledger",
        sa.Column("stream", wide, primary_key=True, autoincrement=False),
        sa.Column("circle", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("shelf", sa.Text, nullable=False),
        sa.Column("tool", sa.Text, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("place", sa.Integer, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
    )
    by_time = ["circle", "stream", "shelf", "at", "number", "place", "tool"]
    op.create_index("handoff_ledger_by_time", "handoff_ledger", by_time)
    op.create_index(
        "handoff_ledger_by_conversation", "handoff_ledger", ["conversation", "stream", "shelf", "number"]
    )


def _fill_views(connection: sa.Connection) -> None:
    after, epoch = 0, datetime.fromtimestamp(0, UTC)
    while rows := connection.execute(_PAGE, {"after": after}).all():
        for (stream, kind, topic), run in groupby(rows, key=lambda row: (row.stream, row.kind, row.topic)):
            said = []
            for row in run:
                with suppress(
                    KeyError, TypeError, ValueError
                ):  # One damaged record must not close the store.
                    event = Event(row.id, epoch, "", topic, kind, json.loads(row.data))
                    own = StreamRows(connection, stream, names.digest(*event.data["participants"]))
                    if kind == "heritage":
                        rules_and_pins.add_inherited(own, [event])
                    elif event.data.keys() >= {"conversation", "number", "at"}:
                        said.append((event, as_message(event.data)))
            if said:
                ledger.add_entries(own, said)
                rules_and_pins.find_rules(own, said)
        after = rows[-1].id


def upgrade() -> None:
    _create_table()
    op.execute("DELETE FROM handoff_standing WHERE kind = 'rule'")
    _fill_views(op.get_bind())
    # An account's fault, such as a spend limit, used to be stored as a refusal of the text.
    op.execute("DELETE FROM handoff_replies")
