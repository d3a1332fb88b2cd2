"""A pydantic-ai run seeds another agent, whose history then stays within 20,000 tokens."""

import asyncio
import os

from pydantic_ai import Agent

from handoff import aexport, ainject
from handoff.integrations.pydantic_ai import HandoffCapability

os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"  # By default it asks pydantic.dev for updates.

parent = Agent("openai-chat:gpt-4o-mini")
child = Agent(
    "openai-chat:gpt-4o-mini",
    system_prompt="You run the deployments.",
    capabilities=[HandoffCapability(20_000)],
)


async def main():
    doc = await aexport(await parent.run("Our staging host is birch-07. Remember that."))
    history = await ainject(doc, into=child, budget=1000)  # To go on from a run: into=result
    print((await child.run("Which host is staging?", message_history=history)).output)


asyncio.run(main())
