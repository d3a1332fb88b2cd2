"""The nightly run on Temporal, which queues, schedules and fails over. The work is that of one machine.

Temporal sees ids and counts. The options, the limits' counters and each agent's report are in the store.
"""

from importlib.util import find_spec

from handoff.errors import MissingExtraError

if find_spec("temporalio") is None:
    raise MissingExtraError("A run on Temporal", "temporal")
