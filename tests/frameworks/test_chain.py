import asyncio

from handoff import inject
from tests.frameworks import live
from tests.frameworks.kit import FACT, PIN, exported, seeds_in, words
from tests.support.needs import need


def test_a_fact_passes_through_autogen_langgraph_the_agents_sdk_and_pydantic_ai(server):
    agents = need("agents", "openai-agents")
    questions = [words(number, 80) for number in range(3)]

    async def chain():
        first = live.autogen_agent(server)
        for text in (f"Remember this. {FACT}", *questions):
            await first.run(task=text)
        doc = exported(first, pins=[PIN])

        thread = inject(doc, into=live.langgraph_thread(server), budget=1000)
        for text in questions:
            live.ask_thread(thread, text)
        yield server.last

        session = inject(exported(thread), into=agents.SQLiteSession("one"), budget=1000)
        for text in questions:
            await agents.Runner.run(live.openai_agent(server), text, session=session)
        yield server.last

        last = live.pydantic_agent(server)
        result = await last.run("Code?", message_history=inject(exported(session), into=last, budget=1000))
        yield server.last

        await inject(exported(result), into=live.autogen_agent(server), budget=1000).run(task="Code?")
        yield server.last

    async def prompts():
        return [request async for request in chain()]

    received = asyncio.run(prompts())
    assert [(seeds_in(one), one.prompt.count(PIN), "KX-4471-ZQ" in one.prompt) for one in received] == [
        (1, 1, True)
    ] * 4
