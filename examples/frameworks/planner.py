"""A planner sends workers on three frameworks out for five rounds, and stays within 4,000 tokens."""

import asyncio
import os

import agents
import pydantic_ai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI

from handoff import acompact, aexport, ainject

agents.set_tracing_disabled(True)  # By default the SDK uploads every prompt to OpenAI as a trace.
agents.set_default_openai_api("chat_completions")
os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"

MODEL = "gpt-4o-mini"
GOAL = "Work out why the nightly import is slow. Say what to look at next."


async def database_worker(seed):
    messages = await ainject(seed, into=[])
    return await create_agent(ChatOpenAI(model=MODEL)).ainvoke({"messages": messages})


async def network_worker(seed):
    return await agents.Runner.run(agents.Agent("network", model=MODEL), await ainject(seed, into=[]))


async def parser_worker(seed):
    agent = pydantic_ai.Agent(f"openai-chat:{MODEL}")
    return await agent.run(message_history=await ainject(seed, into=agent))


WORKERS = {"database": database_worker, "network": network_worker, "parser": parser_worker}


async def send_out(plan, area, number):
    """A worker starts from the planner's context, and reports only what it did itself."""
    run = await WORKERS[area](plan.seed(1000, task=f"Round {number}: examine the {area}."))
    return await aexport(run, since_seed=True, name=area)


async def main():
    client = AsyncOpenAI()
    messages = [{"role": "system", "content": "You are the planner."}, {"role": "user", "content": GOAL}]
    for number in range(1, 6):
        plan = await aexport(messages, name="planner")
        for report in await asyncio.gather(*(send_out(plan, area, number) for area in WORKERS)):
            messages = await ainject(report, into=messages, budget=500)
        messages = await acompact(messages, 4000)
        response = await client.chat.completions.create(model=MODEL, messages=messages)
        messages.append({"role": "assistant", "content": response.choices[0].message.content})
        messages.append({"role": "user", "content": "Go on."})
    print(messages[-2]["content"])


asyncio.run(main())
