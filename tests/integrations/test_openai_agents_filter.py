import asyncio

import pytest

from tests.frameworks.kit import FACT, PIN, SUMMARY, Call, Summarizer, assert_valid, seeds_in, words
from tests.frameworks.live import openai_agent
from tests.support.needs import need

agents = need("agents", "openai-agents")
input_filter = need("handoff.integrations.openai_agents", "openai-agents").input_filter


def to(agent, **options):
    return agents.handoff(agent, input_filter=input_filter(700, model=Summarizer(), **options))


def test_the_next_agent_gets_a_seed_and_the_request_while_the_session_keeps_everything(server):
    triage = openai_agent(server, "triage", handoffs=[to(openai_agent(server, "billing"))])
    session = agents.SQLiteSession("one")

    async def scenario():
        for text in (*(words(number, 200) for number in range(5)), FACT):
            await agents.Runner.run(triage, text, session=session)
        server.reply = lambda request: (
            Call(name="transfer_to_billing") if request.body.get("tools") else "Paid."
        )
        await agents.Runner.run(triage, "Pay the invoice.", session=session)
        return await session.get_items()

    stored = asyncio.run(scenario())
    _, seed, request = (message["content"] for message in server.last.messages)
    assert (SUMMARY in seed, FACT in seed, request) == (True, True, "Pay the invoice.")
    assert server.last.prompt.count("Pay the invoice.") == 1
    assert len(stored) == 12 + 4
    assert "<handoff" not in str(stored)


def test_two_handoffs_in_one_run_give_one_seed_with_the_work_and_the_pin(server):
    def look_up() -> str:
        return FACT

    billing = openai_agent(server, "billing", handoffs=[to(openai_agent(server, "vault"))])
    tools = [agents.function_tool(look_up)]
    triage = openai_agent(server, "triage", tools=tools, handoffs=[to(billing, pins=[PIN])])
    server.reply = [
        Call(name="look_up"),
        Call(name="transfer_to_billing"),
        Call(name="transfer_to_vault"),
        "Open.",
    ]
    asyncio.run(agents.Runner.run(triage, "Open the vault."))
    assert FACT in server.requests[2].prompt
    assert (seeds_in(server.last), server.last.prompt.count(PIN)) == (1, 1)
    assert server.last.messages[-1] == {"role": "user", "content": "Open the vault."}
    assert_valid(server.last.body["messages"])


@pytest.mark.parametrize("pins", [[], [PIN]], ids=["no pin", "a pin"])
def test_a_first_request_needs_a_seed_only_to_carry_a_pin(server, pins):
    triage = openai_agent(server, "triage", handoffs=[to(openai_agent(server, "billing"), pins=pins)])
    server.reply = [Call(name="transfer_to_billing"), "Paid."]
    asyncio.run(agents.Runner.run(triage, "Pay the invoice."))
    assert (seeds_in(server.last), server.last.messages[-1]["content"]) == (len(pins), "Pay the invoice.")
