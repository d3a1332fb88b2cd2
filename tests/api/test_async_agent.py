import asyncio

from handoff import Store
from tests.support.scripted import chat


def test_the_async_calls_give_what_the_sync_ones_do():
    floyd = Store("memory.db").agent("floyd")

    async def scenario():
        await asyncio.gather(*(floyd.aappend(chat(1, n), conversation=f"c{n}") for n in range(4)))
        assert len((await floyd.ahistory()).messages) == 8
        assert await floyd.aresume(1000) == floyd.resume(1000)
        assert await floyd.arecall("garden") == floyd.recall("garden") != []
        await floyd.aforget()

    asyncio.run(scenario())
    assert not floyd.history().messages


def test_a_live_session_is_ingested_on_the_callers_loop():
    class Session:
        add_items = pop_item = None

        async def get_items(self, limit=None):
            loops.append(asyncio.get_running_loop())
            return [{"role": "user", "content": "Hello."}]

    async def scenario():
        loops.append(asyncio.get_running_loop())
        return await Store("memory.db").agent("floyd").aingest(Session())

    loops = []
    assert asyncio.run(scenario()).added == 1
    assert loops[0] is loops[1]


def test_the_recall_tool_gives_a_long_message_page_by_page():
    floyd = Store("memory.db").agent("floyd")
    floyd.append([{"role": "user", "content": "We counted the crates on the dock. " * 400 + "Omega."}])
    name = floyd.recall("crates")[0].label
    first, second = (floyd.tools().call("recall", {"query": name, "page": page}) for page in (1, 2))
    assert ("ask for page 2" in first, "Omega." in first, "Omega." in second) == (True, False, True)
