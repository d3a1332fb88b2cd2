import asyncio
import json
from itertools import product

import pytest

from handoff import HandoffWarning, InputError, ainject, inject, read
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
    def __init__(self):
        self.items = []

    async def get_items(self, limit=None):
        return list(self.items)

    async def pop_item(self):
        return self.items.pop()

    async def add_items(self, items):
        self.items += items


def test_a_session_that_can_only_pop_is_refused_rather_than_emptied_down_to_its_old_seed():
    session = asyncio.run(seeded_long_ago(OwnSession()))
    before = list(session.items)
    with pytest.raises(InputError, match="new key="):
        asyncio.run(give(session))
    assert session.items == before
    inject(parent(), into=session, key="newer")
    assert texts(session.items) == [*texts(before), "new seed"]


def test_any_session_has_a_seed_replaced_that_nothing_has_followed():
    session = OwnSession()
    session.items = list(TURNS)
    for fact in ("The code is lost.", FACT):
        asyncio.run(give(session, fact))
    assert texts(session.items) == [*texts(TURNS), "new seed"]


def open_sqlalchemy_session():
    need("aiosqlite", "openai-agents")
    return sessions.SQLAlchemySession.from_url("one", url="sqlite+aiosqlite:///one.db", create_tables=True)


def open_async_session():
    need("aiosqlite", "openai-agents")
    return sessions.AsyncSQLiteSession("one", "one.db")


def open_encrypted_session():
    need("cryptography", "openai-agents")
    return sessions.EncryptedSession("one", agents.SQLiteSession("one"), "a key for this test")


def open_store_session():
    return need("handoff.integrations.openai_agents", "openai-agents").StoreSession(model="none")


@pytest.mark.parametrize(
    ("open_session", "words"),
    [
        *product([open_sqlalchemy_session, open_async_session, open_store_session], ["", "\n\nBegin."]),
        (open_encrypted_session, ""),
    ],
)
def test_an_old_seed_leaves_a_database_with_no_other_item_popped(monkeypatch, open_session, words):
    async def scenario():
        session = open_session()
        keeper = getattr(session, "underlying_session", session)
        monkeypatch.setattr(type(keeper), "pop_item", None)
        try:
            old = parent("The code is lost.").seed(key="vault")
            await session.add_items([{"role": "user", "content": f"{old}{words}"}, *TURNS])
            await session.get_items()
            await give(session)
            return texts(await session.get_items())
        finally:
            if open_session is open_sqlalchemy_session:
                await session.engine.dispose()
            elif open_session is open_async_session:
                await session.close()

    assert asyncio.run(scenario()) == [*filter(None, [words.strip()]), *texts(TURNS), "new seed"]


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
