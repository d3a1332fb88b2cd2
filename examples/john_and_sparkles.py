"""One agent, two people. John changes his drink; Sparkles, who also likes wine, keeps hers.

It uses the embedded model, unless HANDOFF_MODEL names another.
"""

import tempfile
from pathlib import Path

from handoff import Store

EVENINGS = [
    ("2026-03-02", "john", "Evening, Floyd. I like wine, and I work as a nurse.", "A glass coming up."),
    ("2026-03-02", "sparkles", "I like wine. I am training for the Oslo marathon.", "Good luck with it!"),
    ("2026-03-09", "john", "I don't like wine any more. I drink Guinness now.", "A pint it is."),
]

with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "bar.db")) as store:
    floyd = store.agent("floyd")
    floyd.blocks["persona"].set("I am Floyd. I keep the bar at the Ship.")
    floyd.blocks["organization"].set("The Ship closes at eleven.", shared=True)

    for day, person, said, reply in EVENINGS:
        talk = [
            {"role": "user", "content": said, "timestamp": f"{day}T19:00:00Z"},
            {"role": "assistant", "content": reply, "timestamp": f"{day}T19:01:00Z"},
        ]
        floyd.append(talk, conversation=f"dm-{person}", participants=[person])
        floyd.consolidate()

    blocks = {person: floyd.blocks[person].get() for person in ("john", "sparkles")}
    for person in blocks:
        print(floyd.resume(budget=500, audience=[person]), end="\n\n")
