import asyncio
import json

import pytest

from handoff import InputError, ainject, inject, read
from tests.frameworks.kit import FACT, PIN, Call, assert_valid, exported, parent, seeds_in, younger_parent
from tests.frameworks.live import SYSTEM, autogen_agent, autogen_client
from tests.support.needs import need

teams = need("autogen_agentchat.teams", "autogen")
chat = need("autogen_agentchat.messages", "autogen")
contexts = need("autogen_core.model_context", "autogen")
models = need("autogen_core.models", "autogen")


def team_of(server, *members):
    members = members or [autogen_agent(server, name) for name in ("writer", "critic")]
    return teams.RoundRobinGroupChat(list(members), max_turns=len(members))


def test_an_agent_is_read_with_its_tool_calls_and_left_as_it_was(server):
    def weather(city: str) -> str:
        return f"Sleet in {city}"

    async def scenario():
        server.reply = [Call(name="weather", arguments={"city": "Oslo"}), "Take a coat."]
        agent = autogen_agent(server, tools=[weather], reflect_on_tool_use=True)
        await agent.run(task="Do I need a coat?")
        before = await agent.save_state()
        assert "Take a coat." in str(exported(agent).seed())
        assert await agent.save_state() == before
        return read(agent).messages

    request, call, reply = asyncio.run(scenario())
    assert (request.role, reply.text) == ("user", "Take a coat.")
    assert [(one.name, one.result, one.status) for one in call.tool_calls] == [
        ("weather", "Sleet in Oslo", "ok")
    ]


def test_a_buffered_agent_is_read_past_its_window(server):
    async def scenario():
        context = need("autogen_core.model_context", "autogen").BufferedChatCompletionContext(2)
        agent = autogen_agent(server, model_context=context)
        for task in ("first", "second", "third"):
            await agent.run(task=task)
        return read(agent).messages

    assert [one.text for one in asyncio.run(scenario()) if one.role == "user"] == ["first", "second", "third"]


@pytest.mark.parametrize("earlier", [[], ["Hello."]], ids=["new", "running"])
def test_an_agent_gets_a_seed_once_and_the_same_key_replaces_it(server, earlier):
    async def scenario():
        agent = autogen_agent(server)
        for task in earlier:
            await agent.run(task=task)
        assert inject(younger_parent(), into=agent) is agent
        await agent.run(task="Ready?")
        await ainject(parent(), into=agent)
        await ainject(parent(), into=agent)
        await agent.run(task="What is the code?")

    asyncio.run(scenario())
    prompt = server.last.prompt
    assert (prompt.count(FACT), seeds_in(server.last)) == (1, 1)
    assert all(task in prompt for task in earlier)


def test_a_seed_given_during_a_tool_call_does_not_part_it_from_its_result(server):
    async def scenario():
        async def fetch() -> str:
            await ainject(parent(), into=team)
            return "fetched"

        server.reply = [Call(name="fetch"), "Done."]
        team = team_of(server, autogen_agent(server, tools=[fetch], reflect_on_tool_use=True))
        await team.run(task="Fetch it.")

    asyncio.run(scenario())
    assert server.last.prompt.count(FACT) == 1
    assert_valid(server.last.body["messages"])


@pytest.mark.parametrize("earlier", [[], ["Hello."]], ids=["new", "running"])
def test_every_member_of_a_team_gets_the_seed_and_its_export_carries_it_on(server, earlier):
    async def scenario():
        team = team_of(server)
        for task in earlier:
            await team.run(task=task)
        inject(parent(pins=[PIN]), into=team)
        await ainject(parent(pins=[PIN]), into=team)
        await team.run(task="Write about the vault.")
        return read(team), exported(team), json.dumps(await team.save_state(), default=str)

    history, doc, saved = asyncio.run(scenario())
    assert read(saved.encode()) == history
    assert [request.prompt.count(FACT) for request in server.requests[-2:]] == [1, 1]
    assert [message.speaker for message in history.messages[-2:]] == ["writer", "critic"]
    assert doc.pins == (PIN,)
    assert "KX-4471-ZQ" in str(doc.seed())


def test_injecting_into_a_selector_team_does_not_double_its_history(server):
    async def scenario():
        server.reply = "writer"
        members = [autogen_agent(server, name) for name in ("writer", "critic")]
        team = teams.SelectorGroupChat(
            members, autogen_client(server), max_turns=1, allow_repeated_speaker=True
        )
        await team.run(task="Name the lighthouse.")
        await ainject(parent(), into=team)
        await team.run(task="Again.")

    asyncio.run(scenario())
    selection, turn = server.requests[-2:]
    assert (selection.prompt.count("Name the lighthouse."), turn.prompt.count(FACT)) == (1, 1)


def test_a_list_of_messages_gives_a_list_of_the_same_kind(server):
    result = asyncio.run(autogen_agent(server).run(task="Hello."))
    for_agents = inject(parent(), into=inject(younger_parent(), into=result.messages))
    assert [type(message) for message in for_agents] == [chat.TextMessage] * 3
    assert len(result.messages) == 2
    assert [message.text for message in read(result).messages] == ["Hello.", "Noted."]
    asyncio.run(autogen_agent(server).run(task=for_agents))
    assert server.last.prompt.count(FACT) == 1

    for_models = inject(parent(), into=[models.SystemMessage(content="Be brief.")])
    assert [type(message) for message in for_models] == [models.SystemMessage, models.UserMessage]
    assert "KX-4471-ZQ" in str(exported(for_models).seed())


def test_an_agent_with_no_model_is_refused_with_a_cure():
    with pytest.raises(InputError, match="as its task"):
        inject(parent(), into=need("autogen_agentchat.agents", "autogen").UserProxyAgent("person"))


def test_a_magentic_one_team_is_refused_and_a_memory_on_its_members_outlasts_their_reset(server):
    def reply(request):
        if "is_request_satisfied" not in request.prompt:
            return "Noted."
        has_spoken = any(SYSTEM in one.prompt for one in server.requests)
        answers = {"is_request_satisfied": has_spoken, "is_in_loop": False, "is_progress_being_made": True}
        answers |= {"next_speaker": "helper", "instruction_or_question": "Look."}
        return json.dumps({name: {"answer": answer, "reason": "So."} for name, answer in answers.items()})

    server.reply = reply
    memory = need("handoff.integrations.autogen", "autogen").HandoffMemory(parent())
    team = teams.MagenticOneGroupChat([autogen_agent(server, memory=[memory])], autogen_client(server))
    for target in (team, teams.RoundRobinGroupChat([team])):
        with pytest.raises(InputError, match="HandoffMemory"):
            inject(parent(), into=target)
    asyncio.run(team.run(task="Open the vault."))
    assert [one.prompt.count(FACT) for one in server.requests if SYSTEM in one.prompt] == [1]


@pytest.mark.parametrize("calls", [0, 4], ids=["after replies", "after tool results"])
def test_a_new_seed_is_inside_a_buffer_that_has_left_the_old_one_behind(server, calls):
    def fetch() -> str:
        return "fetched"

    async def scenario():
        context = contexts.BufferedChatCompletionContext(4)
        agent = autogen_agent(server, model_context=context, tools=[fetch], max_tool_iterations=4)
        await ainject(parent("The code is lost."), into=agent, key="vault")
        await agent.run(task="First.")
        server.reply = [*[Call(name="fetch")] * calls, "Noted."]
        await agent.run(task="Second.")
        await ainject(parent(), into=agent, key="vault")
        await agent.run(task="What is the code?")
        return str(await agent.save_state())

    assert "lost" not in asyncio.run(scenario())
    assert server.last.prompt.count(FACT) == 1
    assert_valid(server.last.body["messages"])


def test_a_team_with_a_member_that_could_not_see_the_seed_is_left_untouched(server):
    blind = autogen_agent(server, "blind", model_context=contexts.BufferedChatCompletionContext(1))
    members = [autogen_agent(server), blind]
    with pytest.raises(InputError, match="too small"):
        inject(parent(), into=team_of(server, *members))
    assert not any("<handoff" in str(asyncio.run(member.save_state())) for member in members)


def test_a_member_behind_a_message_filter_gets_the_seed(server):
    agents = need("autogen_agentchat.agents", "autogen")
    only_users = agents.MessageFilterConfig(per_source=[agents.PerSourceFilter(source="user")])
    team = team_of(server, agents.MessageFilterAgent("helper", autogen_agent(server), only_users))
    asyncio.run(inject(parent(), into=team).run(task="What is the code?"))
    assert server.last.prompt.count(FACT) == 1
