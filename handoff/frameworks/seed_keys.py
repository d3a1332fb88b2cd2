"""The keys of the seeds that an integration gives a conversation about itself."""

import re

from handoff.wrapper import COMPACTION_KEY

TRANSFER_KEY = "transfer"
"""Of the seed that one agent leaves for the next."""

MEMORY_KEY = re.compile(r"memory/(?P<id>\w+)(?:/(?P<offset>-?[0-9]{1,9}))?")
"""Of a stored agent's seed. api/compaction/recording.py says what its parts mean."""


def is_own_key(key: str) -> bool:
    return key in (COMPACTION_KEY, TRANSFER_KEY) or bool(MEMORY_KEY.fullmatch(key))
