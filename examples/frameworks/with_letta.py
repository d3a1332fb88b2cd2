"""One Letta agent's messages and blocks become a memory block of another.

LETTA_BASE_URL=http://localhost:8283 python with_letta.py PARENT_ID CHILD_ID
"""

import os
import sys

from letta_client import Letta

from handoff import export, inject

client = Letta(base_url=os.environ["LETTA_BASE_URL"])
parent, child = sys.argv[1:]

inject(export((client, parent)), into=(client, child), budget=1000)
for block in client.agents.blocks.list(child, order="asc"):
    print(f"{block.label}:\n{block.value}")
