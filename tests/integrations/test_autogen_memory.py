import asyncio
import json

import pytest

from handoff import InputError
from tests.frameworks.kit import FACT, PIN, exported, parent, seeds_in, younger_parent
from tests.frameworks.live import autogen_agent
from tests.support.needs import need

HandoffMemory = need("handoff.integrations.autogen", "autogen").HandoffMemory
contexts = need("autogen_core.model_context", "autogen")


def converse(agent, *tasks):
    async def scenario():
        for task in tasks:
            await agent.run(task=task)

    asyncio.run(scenario())


def test_the_seed_is_added_once_before_the_first_request(server):
    agent = autogen_agent(server, memory=[HandoffMemory(parent(pins=[PIN]))])
    converse(agent, "one", "two", "three")
    assert [request.prompt.count(FACT) for request in server.requests] == [1, 1, 1]
    assert [message["content"] for message in server.requests[0].messages[2:]] == ["one"]
    assert exported(agent).pins == (PIN,)


def test_a_restored_agent_gets_a_newer_seed_in_place_of_the_old(server):
    before = autogen_agent(server, memory=[HandoffMemory(younger_parent())])
    converse(before, "one")
    after = autogen_agent(server, memory=[HandoffMemory(parent())])
    asyncio.run(after.load_state(asyncio.run(before.save_state())))
    converse(after, "two")
    assert (seeds_in(server.last), FACT in server.last.prompt) == (1, True)


def test_a_buffered_context_always_shows_the_seed_and_never_stacks_it(server):
    context = contexts.BufferedChatCompletionContext(3)
    converse(autogen_agent(server, memory=[HandoffMemory(parent())], model_context=context), *"abcde")
    assert [seeds_in(request) for request in server.requests] == [1] * 5
    assert json.dumps(asyncio.run(context.save_state())).count("<handoff v=") == 1


@pytest.mark.parametrize("saved", [True, False], ids=["a path", "a document"])
def test_it_loads_from_an_agents_component_json(server, saved):
    parent().save("parent.handoff.json")
    memory = HandoffMemory("parent.handoff.json" if saved else parent(), budget=500, task="open the vault")
    agent = autogen_agent(server, memory=[memory])
    component = json.loads(agent.dump_component().model_dump_json())
    assert component["config"]["memory"][0]["provider"] == "handoff.integrations.autogen.HandoffMemory"
    converse(type(agent).load_component(component), "one", "two")
    assert server.last.messages[1]["content"] == str(parent().seed(500, "open the vault"))


def test_it_searches_the_document_and_takes_no_entries():
    memory = HandoffMemory(parent())
    found = asyncio.run(memory.query("KX-4471-ZQ")).results[0]
    assert FACT in found.content
    with pytest.raises(InputError, match="read-only"):
        asyncio.run(memory.add(found))
    asyncio.run(memory.clear())
    asyncio.run(memory.update_context(context := contexts.UnboundedChatCompletionContext()))
    assert asyncio.run(context.get_messages()) == []


def test_a_config_with_no_source_is_refused():
    with pytest.raises(InputError, match='"path" or "seed"'):
        HandoffMemory.load_component({"provider": "handoff.integrations.autogen.HandoffMemory", "config": {}})
