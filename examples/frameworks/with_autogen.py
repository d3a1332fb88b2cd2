"""An AutoGen agent writes a poem. A new agent, in a new process, is asked for its last line.

python with_autogen.py write && python with_autogen.py recall
"""

import asyncio
import sys

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient

from handoff import aexport
from handoff.integrations.autogen import HandoffMemory

model = OpenAIChatCompletionClient(model="gpt-4o-mini")


async def write():
    poet = AssistantAgent("poet", model)
    await poet.run(task="Write a poem of four lines about a lighthouse.")
    (await aexport(poet)).save("poet.handoff.json")


async def recall():
    # For an agent or a team that exists already: await ainject(load("poet.handoff.json"), into=agent)
    successor = AssistantAgent("successor", model, memory=[HandoffMemory("poet.handoff.json", budget=1000)])
    result = await successor.run(task="What was the last line of the poem you wrote?")
    print(result.messages[-1].to_text())


asyncio.run(recall() if sys.argv[1:] == ["recall"] else write())
