import asyncio

import pytest

from handoff import InputError, inject, read
from tests.frameworks.kit import FACT, PIN, Call, assert_valid, exported, parent, seeds_in, younger_parent
from tests.frameworks.live import SYSTEM, pydantic_agent
from tests.support.needs import need

pai = need("pydantic_ai", "pydantic-ai")


def weather(city: str) -> str:
    return f"Sleet in {city}"


def test_a_run_and_its_messages_are_read_with_their_tool_calls(server):
    server.reply = [Call(name="weather", arguments={"city": "Oslo"}), "Take a coat."]
    result = asyncio.run(pydantic_agent(server, tools=[weather]).run("Do I need a coat?"))
    history = read(result)
    assert [(call.name, call.result) for call in history.messages[2].tool_calls] == [
        ("weather", "Sleet in Oslo")
    ]
    assert read(result.all_messages()) == history == read(result.all_messages_json())


def test_a_new_agent_gets_the_seed_and_keeps_its_system_prompt(server):
    agent = pydantic_agent(server)
    result = asyncio.run(
        agent.run("What is the code?", message_history=inject(parent(pins=[PIN]), into=agent))
    )
    assert server.last.messages[0] == {"role": "system", "content": SYSTEM}
    assert server.last.prompt.count(FACT) == 1
    assert exported(result).pins == (PIN,)


def test_a_running_agent_gets_a_seed_once_and_the_same_key_replaces_it(server):
    async def scenario():
        agent = pydantic_agent(server)
        first = await agent.run("Hello.")
        second = await agent.run("Ready?", message_history=inject(younger_parent(), into=first))
        history = inject(parent(), into=second.all_messages())
        assert b"One moment." in second.all_messages_json()
        pai.ModelMessagesTypeAdapter.dump_json(history, warnings="error")
        await agent.run("What is the code?", message_history=history)

    asyncio.run(scenario())
    assert (server.last.prompt.count(FACT), seeds_in(server.last), server.last.prompt.count("Hello.")) == (
        1,
        1,
        1,
    )


def test_a_history_that_ends_on_a_call_resumes_with_the_seed_after_the_system_prompt(server):
    async def scenario():
        server.reply = [Call(name="weather", arguments={"city": "Oslo"}), "Take a coat."]
        agent = pydantic_agent(server, tools=[weather])
        unfinished = (await agent.run("Do I need a coat?")).all_messages()[:2]
        await agent.run(message_history=inject(parent(), into=unfinished))

    asyncio.run(scenario())
    assert [message["role"] for message in server.last.messages] == [
        "system",
        "user",
        "user",
        "assistant",
        "tool",
    ]
    assert FACT in server.last.messages[1]["content"]
    assert_valid(server.last.body["messages"])


def test_an_agent_whose_prompt_needs_deps_is_refused_with_a_cure_that_works(server):
    agent = pydantic_agent(server, deps_type=str)

    @agent.system_prompt
    def greeting(context: pai.RunContext[str]) -> str:
        return f"The user is {context.deps.title()}."

    with pytest.raises(InputError, match="system_prompt_parts"):
        inject(parent(), into=agent)
    opening = [pai.ModelRequest(asyncio.run(agent.system_prompt_parts(deps="ana")))]
    asyncio.run(agent.run("Code?", deps="ana", message_history=inject(parent(), into=opening)))
    assert "The user is Ana." in server.last.prompt
    with pytest.raises(InputError, match="holds no history"):
        read(agent)
