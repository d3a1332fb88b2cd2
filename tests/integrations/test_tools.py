import asyncio
import json

import jsonschema
import pytest

from handoff import InputError, tokens
from tests.frameworks import live
from tests.frameworks.kit import FACT, Call, parent, words
from tests.support.needs import need


def test_a_plain_loop_gets_schemas_for_each_api_and_runs_calls():
    tools = parent().tools()
    chat, responses, anthropic = (tools.schemas(api) for api in ("chat", "responses", "anthropic"))
    schemas = [tool["function"]["parameters"] for tool in chat]
    assert (
        schemas == [tool["parameters"] for tool in responses] == [tool["input_schema"] for tool in anthropic]
    )
    assert [tool["name"] for tool in anthropic] == ["search", "expand"]
    jsonschema.validate({"node": "m3", "page": 1}, schemas[1])
    assert not jsonschema.Draft202012Validator(schemas[0]).is_valid({})
    assert FACT in tools.call("search", json.dumps({"query": "KX-4471-ZQ"}))
    assert FACT in tools.call("expand", {"node": "m3"})


def test_a_long_part_comes_in_bounded_pages_that_lose_nothing():
    doc = parent(f"{words(1, 5000)} {FACT}")
    search, expand = doc.tools()
    pages = [expand("m3", page) for page in (1, 2, 3)]
    assert "ask for page 2" in pages[0]
    assert "".join(page.partition("\n")[2] for page in pages) == doc.expand("m3")
    assert all(tokens.count(text) <= 2000 for text in (*pages, search("crates")))


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("grep", "{}", "Use search or expand"),
        ("search", '{"query": ', "JSON object"),
        ("search", '["vault"]', "JSON object"),
        ("search", None, "JSON object"),
        ("search", {"words": "vault"}, '"query"'),
        ("search", {"query": None}, "as text"),
        ("search", {"query": "zebra"}, "Try other words"),
        ("expand", {"node": "e99"}, "such as"),
        ("expand", {"node": ["e1"] * 9999}, "such as"),
        ("expand", {"node": "e1", "page": -1}, "from 1 to 1"),
    ],
)
def test_a_wrong_call_gets_advice(name, arguments, advice):
    assert advice in parent().tools().call(name, arguments)


def test_a_prefix_keeps_the_names_apart_from_an_agents_own():
    tools = parent().tools("parent_")
    assert [tool["name"] for tool in tools.schemas("anthropic")] == ["parent_search", "parent_expand"]
    assert FACT in tools.call("parent_expand", {"node": "m3"})
    with pytest.raises(InputError):
        parent().tools("no spaces")


def with_agents_sdk(server, tools):
    agents = need("agents", "openai-agents")
    agent = live.openai_agent(server, tools=[agents.function_tool(tool) for tool in tools])
    asyncio.run(agents.Runner.run(agent, "Code?"))


@pytest.mark.parametrize(
    "run",
    [
        lambda server, tools: asyncio.run(
            live.autogen_agent(server, tools=tools, max_tool_iterations=2).run(task="Code?")
        ),
        lambda server, tools: live.ask_thread(live.langgraph_thread(server, tools=tools), "Code?"),
        lambda server, tools: asyncio.run(live.pydantic_agent(server, tools=tools).run("Code?")),
        with_agents_sdk,
    ],
    ids=["autogen", "langchain", "pydantic-ai", "openai-agents"],
)
def test_each_framework_takes_the_functions_and_runs_them(server, run):
    server.reply = [Call(name="expand", arguments={"node": "m3"}), "Found."]
    run(server, parent().tools())
    assert [tool["function"]["name"] for tool in server.last.body["tools"]] == ["search", "expand"]
    assert FACT in server.last.messages[-1]["content"]
