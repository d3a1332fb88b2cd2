"""The keys under which a run on Temporal keeps its records in the store, and forgetting what they quote.

This is outside the temporal package, since ``forget`` must work without that extra.
"""

import json

from sqlalchemy import Connection, select

from handoff.memory.db import marks, schema

ROOT, OUTCOMES, DONE, STOPPED = "temporal/", "outcomes/", "done/", "stopped"

_ERASED = "The reason was erased by `handoff forget`."


def erase_error_texts(connection: Connection, agent: str) -> None:
    """A provider's error may quote a history, and a run that nobody saw to its end keeps it for weeks."""
    query = select(schema.marks).where(schema.marks.c.key.startswith(ROOT))
    for row in connection.execute(query).all():
        _, _, key = row.key.removeprefix(ROOT).partition("/")
        if key == STOPPED:  # It may quote any agent's error.
            marks.save(connection, row.key, json.dumps(_ERASED))
        elif key.startswith(OUTCOMES) and (outcome := json.loads(row.value))["name"] == agent:
            erased: dict[str, object] = {"error": outcome["error"] and _ERASED, "warnings": []}
            marks.save(connection, row.key, json.dumps(outcome | erased))
