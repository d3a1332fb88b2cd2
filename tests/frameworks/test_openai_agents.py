import asyncio

import pytest

from handoff import InputError, inject, read
from tests.frameworks.kit import FACT, PIN, Call, exported, parent, seeds_in, younger_parent
from tests.frameworks.live import openai_agent
from tests.support.needs import need

agents = need("agents", "openai-agents")


def run(server, given, session=None, **options):
    return asyncio.run(agents.Runner.run(openai_agent(server, **options), given, session=session))


def test_a_session_and_a_result_are_read_with_their_tool_calls(server):
    def weather(city: str) -> str:
        return f"Sleet in {city}"

    server.reply = [Call(name="weather", arguments={"city": "Oslo"}), "Take a coat."]
    session = agents.SQLiteSession("one")
    result = run(server, "Do I need a coat?", session, tools=[agents.function_tool(weather)])
    history = read(session)
    assert [(call.name, call.result) for call in history.messages[1].tool_calls] == [
        ("weather", "Sleet in Oslo")
    ]
    assert read(result) == history
    assert read(result.new_items).messages == history.messages[1:]


@pytest.mark.parametrize("earlier", [[], ["Hello."]], ids=["new", "running"])
def test_a_session_gets_a_seed_once_and_the_same_key_replaces_it(server, earlier):
    session = agents.SQLiteSession("one", "sessions.db")
    for text in earlier:
        run(server, text, session)
    assert inject(younger_parent(), into=session) is session
    run(server, "Ready?", session)
    for _ in range(2):
        inject(parent(pins=[PIN]), into=session)
    run(server, "What is the code?", agents.SQLiteSession("one", "sessions.db"))
    asked = [message["content"] for message in server.last.messages if message["role"] == "user"]
    assert asked == [*earlier, "Ready?", str(parent(pins=[PIN]).seed()), "What is the code?"]
    assert exported(session).pins == (PIN,)


def test_a_session_that_shows_a_window_is_read_whole(server):
    session = agents.SQLiteSession("one", session_settings=agents.SessionSettings(limit=2))
    for text in ("first", "second", "third"):
        run(server, text, session)
    assert [one.text for one in read(session).messages if one.role == "user"] == ["first", "second", "third"]


def test_a_session_that_refuses_the_seed_loses_nothing(server):
    class Picky(agents.SQLiteSession):
        async def add_items(self, items):
            if FACT in str(items):
                raise OSError("no room")
            await super().add_items(items)

    session = inject(younger_parent(), into=Picky("one"))
    run(server, "Ready?", session)
    before = asyncio.run(session.get_items())
    with pytest.raises(OSError, match="no room"):
        inject(parent(), into=session)
    assert asyncio.run(session.get_items()) == before


def test_a_result_gives_the_next_runs_input(server):
    seeded = inject(parent(), into=run(server, "Hello."))
    run(server, [*seeded, {"role": "user", "content": "What is the code?"}])
    assert (server.last.prompt.count(FACT), seeds_in(server.last)) == (1, 1)


def test_an_agent_is_refused_with_a_cure(server):
    with pytest.raises(InputError, match="Session"):
        inject(parent(), into=openai_agent(server))
