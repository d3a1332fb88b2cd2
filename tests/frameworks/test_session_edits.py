import asyncio
import json

import pytest

from handoff import HandoffError, HandoffWarning, InputError, ainject, inject, read
from tests.frameworks.kit import FACT, parent, seeds_in
from tests.frameworks.live import openai_agent
from tests.support.needs import need

agents = need("agents", "openai-agents")
sessions = need("agents.extensions.memory", "openai-agents")
openai = need("openai", "openai-agents")
httpx = need("httpx", "openai-agents")

TURNS = [{"role": role, "content": f"{role} {n}"} for n in range(3) for role in ("user", "assistant")]


def give(session, fact=FACT):
    return ainject(parent(fact), into=session, key="vault")


async def seeded_long_ago(session):
    await give(session, "The code is lost.")
    await session.add_items(TURNS)
    return session


def texts(items):
    return [item["content"] if FACT not in item["content"] else "new seed" for item in items]


@pytest.mark.parametrize("where", ["session", "run", "wrapped session"])
def test_a_new_seed_is_inside_a_limit_that_has_left_the_old_one_behind(server, where):
    limit = agents.SessionSettings(limit=2)
    session = agents.SQLiteSession("one", session_settings=None if where == "run" else limit)
    if where == "wrapped session":
        session = agents.OpenAIResponsesCompactionSession(
            "one", session, client=openai.AsyncOpenAI(base_url=server.url, api_key="none")
        )

    async def scenario():
        await give(await seeded_long_ago(session))
        assert texts({"content": one.text} for one in read(session).messages) == [*texts(TURNS), "new seed"]
        config = agents.RunConfig(session_settings=limit if where == "run" else None)
        await agents.Runner.run(openai_agent(server), "The code?", session=session, run_config=config)

    asyncio.run(scenario())
    assert (seeds_in(server.last), server.last.prompt.count(FACT)) == (1, 1)


def test_an_advanced_session_keeps_its_usage(server):
    async def scenario():
        session = sessions.AdvancedSQLiteSession(session_id="one", create_tables=True)
        await give(session, "The code is lost.")
        for text in ("First.", "Second."):
            await session.store_run_usage(
                await agents.Runner.run(openai_agent(server), text, session=session)
            )
        usage = await session.get_turn_usage()
        await give(session)
        assert (len(usage), await session.get_turn_usage()) == (2, usage)
        await agents.Runner.run(openai_agent(server), "The code?", session=session)

    asyncio.run(scenario())
    assert (seeds_in(server.last), server.last.prompt.count(FACT)) == (1, 1)


class Conversations:
    """A stand-in for OpenAI's conversation items, which answers 429 to the methods in ``refused``."""

    def __init__(self):
        self.items, self.made, self.refused = [], 0, ()

    def session(self):
        http = httpx.AsyncClient(transport=httpx.MockTransport(self.answer))
        client = openai.AsyncOpenAI(
            base_url="http://127.0.0.1/v1", api_key="none", max_retries=0, http_client=http
        )
        return agents.OpenAIConversationsSession(conversation_id="conv", openai_client=client)

    def answer(self, request):
        if request.method in self.refused:
            return httpx.Response(429, json={"error": {"message": "Slow down."}})
        if request.method == "DELETE":
            self.items = [item for item in self.items if not request.url.path.endswith(f"/{item['id']}")]
        for item in json.loads(request.content)["items"] if request.method == "POST" else ():
            self.made += 1
            self.items.append(item | {"id": f"msg_{self.made}", "type": "message"})
        page = self.items[::-1] if request.url.params.get("order") == "desc" else self.items
        return httpx.Response(200, json={"data": page, "has_more": False})


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_a_rate_limit_neither_empties_nor_doubles_a_remote_conversation():
    async def scenario():
        remote = Conversations()
        session = await seeded_long_ago(remote.session())
        before = texts(remote.items)
        remote.refused = ["POST"]
        with pytest.raises(openai.RateLimitError):
            await give(session)
        assert texts(remote.items) == before
        remote.refused = ["DELETE"]
        with pytest.warns(HandoffWarning, match="could not be removed"):
            await give(session)
        assert texts(remote.items) == [*before, "new seed"]
        remote.refused = []
        await give(session)
        assert texts(remote.items) == [*texts(TURNS), "new seed"]

    asyncio.run(scenario())


class OwnSession:
    """After a pop, its next ``faults`` writes stop half-way."""

    def __init__(self, faults=0):
        self.items, self.faults, self.has_popped = [], faults, False

    async def get_items(self, limit=None):
        return list(self.items)

    async def pop_item(self):
        self.has_popped = True
        return self.items.pop()

    async def add_items(self, items):
        if self.has_popped and self.faults:
            self.faults -= 1
            self.items.append(items[0])
            raise OSError("The connection broke.")
        self.items += items


def test_a_write_that_stops_half_way_is_mended():
    session = asyncio.run(seeded_long_ago(OwnSession(faults=1)))
    before = texts(session.items)
    with pytest.warns(HandoffWarning):
        asyncio.run(give(session))
    assert texts(session.items) == [*before, "new seed"]


def test_a_session_that_stays_down_gives_its_items_with_the_error():
    session = asyncio.run(seeded_long_ago(OwnSession(faults=99)))
    before = texts(session.items)
    with pytest.raises(HandoffError, match="items") as caught:
        asyncio.run(give(session))
    assert texts(caught.value.items) == [*before, "new seed"]


def test_a_session_paused_on_a_call_is_refused():
    session = OwnSession()
    session.items = [TURNS[0], {"type": "function_call", "call_id": "c1", "name": "pay", "arguments": "{}"}]
    with pytest.raises(InputError, match="awaits its result"):
        inject(parent(), into=session)
    assert len(session.items) == 2


def test_sync_calls_work_inside_the_loop_that_a_session_in_use_is_bound_to():
    class Locked(OwnSession):
        lock = asyncio.Lock()

        async def get_items(self, limit=None):
            async with self.lock:
                await asyncio.sleep(0.01)
                return list(self.items)

    async def scenario():
        session = Locked()
        session.items = list(TURNS)
        readers = [asyncio.create_task(session.get_items()) for _ in range(3)]
        await asyncio.sleep(0)
        inject(parent(), into=session)
        assert len(read(session).messages) == len(TURNS) + 1
        assert await asyncio.gather(*readers) == [TURNS] * 3

    asyncio.run(scenario())
