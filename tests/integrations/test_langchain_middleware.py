import asyncio

from tests.frameworks.kit import PIN, Summarizer, seeds_in, words
from tests.frameworks.live import langchain_model
from tests.integrations.drivers import size_of
from tests.support.needs import need

HandoffMiddleware = need("handoff.integrations.langchain", "langchain").HandoffMiddleware
create_agent = need("langchain.agents", "langchain").create_agent


def test_an_async_run_counts_its_system_prompt_from_the_first_request(server):
    middleware = HandoffMiddleware(2000, model=Summarizer(), pins=[PIN])
    graph = create_agent(langchain_model(server), system_prompt=words(0, 600), middleware=[middleware])
    turns = [(("user", "assistant")[number % 2], words(number, 80)) for number in range(15)]
    state = asyncio.run(graph.ainvoke({"messages": turns}))
    state = asyncio.run(graph.ainvoke({"messages": [*state["messages"], ("user", "And now?")]}))
    assert [(size_of(request) <= 2000, seeds_in(request)) for request in server.requests] == [(True, 1)] * 2
    assert PIN in state["messages"][0].text
