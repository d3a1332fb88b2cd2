"""One session seeds another, and the SDK's own handoff passes a seed in place of the history."""

import asyncio

from agents import Agent, Runner, SQLiteSession, handoff, set_default_openai_api, set_tracing_disabled

from handoff import aexport, ainject  # Not "import handoff": the SDK has a function of that name.
from handoff.integrations.openai_agents import input_filter

set_tracing_disabled(True)  # By default the SDK uploads every prompt to OpenAI as a trace.
set_default_openai_api("chat_completions")  # So that any compatible server will do.

operator = Agent("operator", model="gpt-4o-mini")
desk = Agent(
    "desk", model="gpt-4o-mini", handoffs=[handoff(operator, input_filter=input_filter(budget=1000))]
)


async def main():
    parent, child = SQLiteSession("parent"), SQLiteSession("child")
    await Runner.run(desk, "Our staging host is birch-07. Remember that.", session=parent)
    await ainject(await aexport(parent), into=child, budget=1000)
    print((await Runner.run(desk, "Which host is staging?", session=child)).final_output)


asyncio.run(main())
