"""Studio's own TeamManager runs team.json twice, and builds the team anew each time.

python two_runs.py    # in Studio's environment, with OPENAI_API_KEY set
"""

import asyncio
from pathlib import Path

from autogenstudio.teammanager import TeamManager

TEAM = Path(__file__).with_name("team.json")


async def main():
    for task in ("Think of a name for my boat.", "What name did you give my boat?"):
        result = await TeamManager().run(task, TEAM)
        print(result.task_result.messages[-1].content)


asyncio.run(main())
