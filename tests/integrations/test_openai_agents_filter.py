import asyncio

import pytest

from handoff import HandoffWarning, Store, ainject
from handoff.errors import ModelUnavailableError
from tests.frameworks.kit import (
    FACT,
    PIN,
    SUMMARY,
    Call,
    Summarizer,
    assert_valid,
    parent,
    seeds_in,
    words,
    younger_parent,
)
from tests.frameworks.live import openai_agent
from tests.integrations.drivers import size_of
from tests.support.needs import need
from tests.support.scripted import ScriptedModel

agents = need("agents", "openai-agents")
integration = need("handoff.integrations.openai_agents", "openai-agents")
input_filter = integration.input_filter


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
    assert (len(stored), stored[-2]["content"]) == (12 + 5, seed)


@pytest.mark.parametrize("kind", ["plain", "store", "store after a restart"])
def test_the_seed_lasts_into_the_next_turns_of_a_session(server, kind):
    billing = openai_agent(server, "billing")
    triage = openai_agent(server, "triage", handoffs=[to(billing, pins=[PIN])])
    kept, floyd = agents.SQLiteSession("one"), Store("memory.db").agent("floyd")

    def open_session():
        return kept if kind == "plain" else integration.StoreSession(9000, memory=floyd, session=kept)

    async def scenario():
        session = open_session()
        for number in range(5):
            await agents.Runner.run(triage, words(number, 200).strip(), session=session)
        server.reply = lambda request: (
            Call(name="transfer_to_billing") if request.body.get("tools") else "Paid."
        )
        await agents.Runner.run(triage, "Pay the invoice.", session=session)
        await agents.Runner.run(billing, "Thanks.", session=open_session() if "restart" in kind else session)

    asyncio.run(scenario())
    assert (server.last.prompt.count(PIN), server.last.prompt.count(SUMMARY)) == (1, 1)
    assert_valid(server.last.body["messages"])
    if kind != "plain":
        request, reply, thanks = (one["content"] for one in server.last.messages[-3:])
        assert (request.endswith("Pay the invoice."), reply, thanks) == (True, "Paid.", "Thanks.")
        assert len(server.last.messages) <= 6
        texts = [message.text for message in floyd.history().messages if message.role == "user"]
        assert texts == [*(words(n, 200).strip() for n in range(5)), "Pay the invoice.", "Thanks."]


def test_a_summarizer_that_is_down_does_not_break_the_handoff(server):
    down = input_filter(700, model=ScriptedModel(ModelUnavailableError("No route.")), timeout=0.2)
    triage = openai_agent(
        server, handoffs=[agents.handoff(openai_agent(server, "billing"), input_filter=down)]
    )
    server.reply = [Call(name="transfer_to_billing"), "Paid."]
    earlier = [{"role": "user", "content": words(1, 300)}, {"role": "assistant", "content": FACT}]
    with pytest.warns(HandoffWarning, match="no model"):
        result = asyncio.run(agents.Runner.run(triage, [*earlier, {"role": "user", "content": "Pay."}]))
    assert (result.final_output, FACT in server.last.prompt) == ("Paid.", True)


def test_a_store_session_alone_holds_its_budget_between_runs_and_says_when_one_run_outgrows_it(server):
    def fetch() -> str:
        return words(1, 900)

    async def scenario():
        session = integration.StoreSession(1500, model=Summarizer())
        agent = openai_agent(server, tools=[agents.function_tool(fetch)])
        for number in range(16):
            await agents.Runner.run(agent, words(number, 160), session=session)
        assert (max(map(size_of, server.requests)) <= 1500, seeds_in(server.last)) == (True, 1)
        server.reply = [*["Noted."] * 16, Call(name="fetch"), Call(name="fetch"), "Done."]
        with pytest.warns(HandoffWarning, match="run_config"):
            await agents.Runner.run(agent, "Fetch it.", session=session)

    asyncio.run(scenario())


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


def test_a_store_session_takes_an_injected_seed_and_stores_each_turn_once(server):
    floyd = Store("memory.db").agent("floyd")
    session = integration.StoreSession(9000, memory=floyd)

    async def scenario():
        for doc, text in ((younger_parent(), "First."), (parent(pins=[PIN]), "Second.")):
            await ainject(doc, into=session)
            await agents.Runner.run(
                openai_agent(server), text, session=session, run_config=session.run_config()
            )

    asyncio.run(scenario())
    asked = [one["content"] for one in server.last.messages]
    assert sum(text.count(str(parent(pins=[PIN]).seed())) for text in asked) == 1
    assert str(younger_parent().seed()) not in server.last.prompt
    said = [message.text for message in floyd.history().messages if message.role != "system"]
    assert said == ["First.", "Noted.", "Second.", "Noted."]
