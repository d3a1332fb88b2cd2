"""A new full-text index: Snowball's stems, folded letters, all of each long message, keys for all agents."""

import json
from contextlib import suppress
from itertools import groupby

import sqlalchemy as sa
from alembic import op

from handoff.memory.log import word_index
from handoff.memory.log.events import as_message
from handoff.memory.log.rows import StreamRows

revision = "0005"
down_revision = "0004"

_PAGE = sa.text(
    "SELECT m.id, m.stream, m.circle, e.data FROM handoff_messages m JOIN handoff_events e ON e.id = m.event "
    "WHERE m.id > :after ORDER BY m.id LIMIT 500"
)


def upgrade() -> None:
    connection, after = op.get_bind(), 0
    op.execute(
        "DELETE FROM handoff_words" if connection.dialect.name == "sqlite" else "TRUNCATE handoff_words"
    )
    while rows := connection.execute(_PAGE, {"after": after}).all():
        for (stream, circle), run in groupby(rows, key=lambda row: (row.stream, row.circle)):
            messages = {}
            for row in run:
                # One damaged record must not close the store.
                with suppress(KeyError, TypeError, ValueError):
                    messages[row.id] = as_message(json.loads(row.data))
            word_index.add(StreamRows(connection, stream, circle), messages)
        after = rows[-1].id
    word_index.scrub(connection)
