"""The agents that go last in a run, because they failed in an earlier one.

Agents that fail have waited longest, so they would go first, and several failures in a row stop a run.
"""

import json
from dataclasses import dataclass

from handoff.jobs.report import Report
from handoff.memory import names
from handoff.memory.db import marks
from handoff.memory.log.stream import Access

_KEY = "nightly/failed"


@dataclass(frozen=True)
class FailedAgents:
    """It holds hashes, so that a forgotten agent's name is not kept here."""

    digests: frozenset[str]

    def __contains__(self, agent: str) -> bool:
        return names.digest(agent) in self.digests


def load_failed(access: Access) -> FailedAgents:
    with access.database.read() as connection:
        return FailedAgents(frozenset(json.loads(marks.get(connection, _KEY) or "[]")))


def remember_failed(access: Access, ended: Report) -> None:
    """Those that failed now, and those that failed before and did not get their turn."""
    before = load_failed(access)
    after = {
        names.digest(agent.name)
        for agent in ended.agents
        if agent.status == "failed" or (agent.status == "waiting" and agent.name in before)
    }
    if after != before.digests:
        with access.database.write() as connection:
            marks.save(connection, _KEY, json.dumps(sorted(after)))
