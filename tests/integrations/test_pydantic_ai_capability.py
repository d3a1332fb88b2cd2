import asyncio

from handoff import tokens
from tests.frameworks.kit import PIN, Call, Summarizer, assert_valid, seeds_in, words
from tests.frameworks.live import SYSTEM, pydantic_agent
from tests.support.needs import need

HandoffCapability = need("handoff.integrations.pydantic_ai", "pydantic-ai").HandoffCapability
Capability = need("pydantic_ai.capabilities", "pydantic-ai").Capability


def agent_with(server, model, *others, **options):
    capabilities = [HandoffCapability(1500, model=model, pins=[PIN]), *others]
    return pydantic_agent(server, capabilities=capabilities, instructions="Be kind.", **options)


def test_a_long_conversation_stays_in_budget_and_is_summarized_only_when_it_passes_it(server):
    model, calls = Summarizer(), []

    async def converse():
        agent, history = agent_with(server, model), []
        for number in range(24):
            result = await agent.run(words(number, 120), message_history=history)
            assert words(number, 120) in result.new_messages_json().decode()
            history = result.all_messages()
            calls.append(len(model.prompts))

    asyncio.run(converse())
    assert 2 <= len(set(calls) - {0}) <= 10
    for request in server.requests:
        assert (request.prompt.count(SYSTEM), request.prompt.count("Be kind.")) == (1, 1)
        assert tokens.count(request.prompt) <= 1500
    assert (seeds_in(server.last), server.last.prompt.count(PIN)) == (1, 1)


def test_one_run_of_many_tool_calls_stays_valid_even_when_a_result_is_too_large_to_keep(server):
    def fetch(size: int) -> str:
        return words(size, size)

    server.reply = [
        *(Call(name="fetch", arguments={"size": size}) for size in (200,) * 8 + (3000, 100)),
        "Done.",
    ]
    result = asyncio.run(agent_with(server, Summarizer(), tools=[fetch]).run("Fetch the crates."))
    assert result.output == "Done."
    for request in server.requests:
        assert_valid(request.body["messages"])
        assert tokens.count(request.prompt) <= 1500
        assert all(text in request.prompt for text in (SYSTEM, "Be kind.", "Fetch the crates."))


def test_a_loaded_capability_stays_loaded(server):
    def fetch() -> str:
        return words(1, 200)

    def pay() -> str:
        return "Paid."

    billing = Capability(
        id="billing", description="Pay.", instructions="Pay in euros.", tools=[pay], defer_loading=True
    )
    load = Call(name="load_capability", arguments={"id": "billing"})
    server.reply = [load, *[Call(name="fetch")] * 20, Call(name="pay"), "Done."]
    asyncio.run(agent_with(server, Summarizer(), billing, tools=[fetch]).run("Fetch, then pay."))
    assert (seeds_in(server.last), server.last.messages[-1]["content"]) == (1, "Paid.")
    for request in server.requests[1:]:
        assert_valid(request.body["messages"])
        assert "pay" in [tool["function"]["name"] for tool in request.body["tools"]]
        assert "Pay in euros." in request.prompt
