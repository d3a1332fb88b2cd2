"""StoreMemory with real AutoGen agents. test_studio.py runs these on Studio's older AutoGen too."""

import asyncio
import json
import threading
from collections import Counter
from pathlib import Path

import pytest

from handoff import AccessError, HandoffWarning, InputError, Store, StoreError
from handoff.tokens import count
from tests.frameworks.kit import FACT, Call, assert_valid, parent, seeds_in, words
from tests.frameworks.live import autogen_agent
from tests.support.needs import need
from tests.support.wire import Failure

memories = need("handoff.integrations.autogen", "autogen")
StoreMemory = memories.StoreMemory
core = need("autogen_core", "autogen")
contexts = need("autogen_core.model_context", "autogen")
entries = need("autogen_core.memory", "autogen")
models = need("autogen_core.models", "autogen")
teams = need("autogen_agentchat.teams", "autogen")

REFUSED = Failure(400, "scripted refusal")


def floyd(server, memory=None, **options):
    return autogen_agent(server, memory=[memory or StoreMemory("floyd")], **options)


def converse(agent, *tasks):
    async def scenario():
        for task in tasks:
            await agent.run(task=task)

    asyncio.run(scenario())


def stored(name="floyd", db=None, **options):
    with Store(db) as store:
        return store.agent(name).history(**options).messages


def texts(*arguments, **options):
    return [message.text for message in stored(*arguments, **options)]


def restored(server, agent):
    again = floyd(server)
    asyncio.run(again.load_state(json.loads(json.dumps(asyncio.run(agent.save_state())))))
    return again


def note(content, kind="text/plain"):
    return entries.MemoryContent(content=content, mime_type=kind)


def test_a_run_that_is_never_saved_or_closed_seeds_the_next(server, db_url):
    server.reply = [FACT, "Again."]
    converse(floyd(server, StoreMemory("floyd", db_url)), "What is the code?")
    converse(floyd(server, StoreMemory("floyd", db_url)), "Say it again.")
    _, seed, request = server.last.messages
    assert (seed["role"], seed["content"].endswith("</handoff>"), request["role"]) == ("user", True, "user")
    assert [server.last.prompt.count(text) for text in ("What is the code?", FACT, "Say it again.")] == [
        1
    ] * 3
    assert texts(db=db_url) == ["What is the code?", FACT, "Say it again.", "Again."]


@pytest.mark.parametrize("window", [None, 3], ids=["unbounded", "buffered"])
def test_each_turn_is_stored_once_and_identical_turns_all_stay(server, window):
    server.reply = "ok"
    context = window and contexts.BufferedChatCompletionContext(window)
    converse(floyd(server, model_context=context), *["ok"] * 4)
    assert [(one.role, one.text) for one in stored()] == [("user", "ok"), ("assistant", "ok")] * 4
    assert [seeds_in(request) for request in server.requests] == [1] * 4


def test_what_leaves_a_buffered_context_comes_back_in_the_seed(server):
    converse(floyd(server, model_context=contexts.BufferedChatCompletionContext(2)), FACT, "two", "three")
    assert FACT in server.last.messages[1]["content"]


def test_runs_at_once_with_the_same_request_all_stay(server):
    async def scenario():
        await asyncio.gather(*(floyd(server).run(task="ok") for _ in range(4)))

    asyncio.run(scenario())
    assert sorted(texts()) == ["Noted."] * 4 + ["ok"] * 4


def test_a_restored_history_is_not_stored_again(server):
    converse(first := floyd(server), "ok", "ok")
    converse(second := restored(server, first), "ok")
    asyncio.run(second.load_state(asyncio.run(first.save_state())))
    converse(second, "last")
    assert texts() == ["ok", "Noted."] * 3 + ["last", "Noted."]
    assert [seeds_in(request) for request in server.requests] == [1] * 4


@pytest.mark.parametrize("later", ["two", None], ids=["a new task", "no task"])
def test_a_request_is_stored_though_the_model_fails_and_not_again_after_a_restore(server, later):
    server.reply = [REFUSED, "Noted."]
    with pytest.raises(Exception, match="scripted refusal"):
        converse(first := floyd(server), "one")
    assert texts() == ["one"]
    converse(restored(server, first), later)
    assert texts() == ["one", *filter(None, [later]), "Noted."]


def test_a_restore_does_not_bring_back_what_was_forgotten(server):
    converse(first := floyd(server), FACT)
    with Store() as store:
        store.agent("floyd").forget()
    converse(restored(server, first), "two")
    assert texts() == ["two", "Noted."]


def test_an_agent_that_is_reset_is_seeded_with_what_it_did(server):
    converse(agent := floyd(server), FACT)
    asyncio.run(agent.on_reset(core.CancellationToken()))
    converse(agent, "two")
    assert FACT in server.last.messages[1]["content"]
    assert texts() == [FACT, "Noted.", "two", "Noted."]


def look_up(thing: str) -> str:
    """Look something up."""
    if thing != "vault":
        raise LookupError("no such thing")
    return FACT


@pytest.mark.parametrize("reflects", [True, False])
@pytest.mark.parametrize(("thing", "status", "result"), [("vault", "ok", FACT), ("x", "failed", "no such")])
def test_a_tool_call_is_stored_with_its_result(server, reflects, thing, status, result):
    server.reply = [Call(name="look_up", arguments={"thing": thing}), "Done."]
    converse(floyd(server, tools=[look_up], reflect_on_tool_use=reflects), "Look.")
    (call,) = stored()[1].tool_calls
    assert (call.name, call.arguments, call.status) == ("look_up", {"thing": thing}, status)
    assert result in call.result
    assert texts() == ["Look.", ""] + ["Done."] * reflects
    assert_valid(server.last.body["messages"])


def test_closing_stores_a_call_whose_tool_never_answered():
    async def scenario():
        memory, context = StoreMemory("floyd"), contexts.UnboundedChatCompletionContext()
        await memory.update_context(context)
        calls = [core.FunctionCall(id="1", name="look_up", arguments="{}")]
        await context.add_message(models.AssistantMessage(content=calls, source="helper"))
        await memory.close()

    asyncio.run(scenario())
    assert [call.status for message in stored() for call in message.tool_calls] == ["no_result"]


@pytest.mark.parametrize("names", [("a", "b"), ("a", "a")], ids=["a memory each", "one memory"])
def test_a_teams_turns_are_stored_once_under_their_speakers(server, names):
    server.reply = "ok"
    members = [
        floyd(server, StoreMemory(one), name=who) for one, who in zip(names, ("ann", "bo"), strict=True)
    ]
    converse(teams.RoundRobinGroupChat(members, max_turns=4), "Begin.")
    turns = [("user", None)] + [("assistant", "ann"), ("assistant", "bo")] * 2
    assert [(message.role, message.speaker) for message in stored(names[1])] == turns


def test_members_that_run_in_parallel_store_each_turn_once_in_every_run(server):
    server.reply = "ok"
    members = [floyd(server, name=who) for who in ("ann", "bo", "cy", "last")]
    graph = teams.DiGraphBuilder()
    for member in members:
        graph.add_node(member)
    for member in members[:-1]:
        graph.add_edge(member, members[-1])
    team = teams.GraphFlow(members, graph.build())

    async def scenario():
        for _ in range(2):
            await team.run(task="Begin.")
            await team.reset()

    asyncio.run(scenario())
    assert Counter(message.speaker for message in stored()) == dict.fromkeys(
        [None, "ann", "bo", "cy", "last"], 2
    )


def test_a_request_that_is_repeated_after_a_reset_is_stored_whichever_member_hears_it(server):
    speakers = iter(["ann", "bo"])
    members = [floyd(server, name=who) for who in ("ann", "bo")]
    team = teams.SelectorGroupChat(
        members, members[0]._model_client, selector_func=lambda _: next(speakers), max_turns=1
    )

    async def scenario():
        for _ in range(2):
            await team.run(task="Begin.")
            await team.reset()

    asyncio.run(scenario())
    assert texts() == ["Begin.", "Noted."] * 2


def test_an_agent_that_is_handed_a_task_stores_the_request_and_the_others_calls():
    calls = [core.FunctionCall(id="1", name="look_up", arguments="{}")]
    result = models.FunctionExecutionResult(call_id="1", name="look_up", content=FACT, is_error=False)

    async def scenario():
        context = contexts.UnboundedChatCompletionContext()
        await context.add_message(models.UserMessage(content="Look.", source="user"))
        await context.add_message(models.AssistantMessage(content=calls, source="desk"))
        await context.add_message(models.FunctionExecutionResultMessage(content=[result]))
        await context.add_message(models.UserMessage(content="Over to you.", source="desk"))
        await StoreMemory("floyd").update_context(context)

    asyncio.run(scenario())
    assert (texts(), stored()[1].tool_calls[0].result) == (["Look.", "", "Over to you."], FACT)


def test_initial_messages_and_other_memories_are_not_history(server):
    example = models.UserMessage(content="An example.", source="user")
    others = [memories.HandoffMemory(parent()), StoreMemory("other")]
    context = contexts.UnboundedChatCompletionContext([example])
    converse(
        autogen_agent(server, memory=[*others, StoreMemory("floyd")], model_context=context), "one", "two"
    )
    assert texts() == texts("other") == ["one", "Noted.", "two", "Noted."]
    assert seeds_in(server.last) == 3


def test_a_list_memorys_system_message_is_not_history():
    async def scenario():
        context = contexts.UnboundedChatCompletionContext()
        for memory in [entries.ListMemory(memory_contents=[note(FACT)]), StoreMemory("floyd")] * 2:
            await memory.update_context(context)

    asyncio.run(scenario())
    assert texts() == []


def test_a_person_is_seeded_only_with_conversations_that_they_were_in(server):
    converse(floyd(server, StoreMemory("floyd", participants=["john"])), FACT)
    assert stored()[0].speaker == "john"
    for people, knows in [
        ({"participants": ["sparkles"]}, False),
        ({"participants": ["john"], "audience": ["john", "sparkles"]}, False),
        ({"audience": ["john"]}, True),
        ({}, True),
    ]:
        converse(floyd(server, memory := StoreMemory("floyd", **people)), "What is the vault code?")
        found = asyncio.run(memory.query("KX-4471-ZQ")).results
        assert (FACT in server.last.prompt, bool(found)) == (knows, knows)


def test_the_seed_keeps_its_budget_and_strategy_and_leans_toward_a_long_request(server):
    with Store() as store:
        store.agent("floyd").append([{"role": "user", "content": t} for t in [FACT, *map(words, range(60))]])
    request = "What is the vault code? " + "Please think. " * 500
    converse(
        floyd(server, StoreMemory("floyd", budget=500, strategy={"recent": 1})), "What is the vault code?"
    )
    assert FACT not in server.last.prompt
    converse(floyd(server, StoreMemory("floyd", budget=500)), request)
    seed = server.last.messages[1]["content"]
    assert (FACT in seed, count(seed) <= 500) == (True, True)


def test_what_is_added_is_found_and_is_in_the_next_turns_seed(server):
    converse(agent := floyd(server, memory := StoreMemory("floyd")), "one")
    asyncio.run(memory.add(note(FACT)))
    asyncio.run(memory.add(note({"units": "furlongs"}, entries.MemoryMimeType.JSON)))
    converse(agent, "two")
    assert (seeds_in(server.last), FACT in server.last.prompt) == (1, True)
    (found,) = asyncio.run(StoreMemory("floyd").query(note("furlongs"), limit=1)).results
    assert '{"units": "furlongs"}' in found.content


@pytest.mark.parametrize("content", [b"\x00", " "])
def test_an_entry_without_text_is_refused(content):
    with pytest.raises(InputError):
        asyncio.run(StoreMemory("floyd").add(note(content)))


def test_clear_erases_nothing_and_says_how_to():
    asyncio.run((memory := StoreMemory("floyd")).add(note(FACT)))
    with pytest.warns(HandoffWarning, match="handoff forget"):
        asyncio.run(memory.clear())
    assert texts() == [FACT]


def test_the_store_is_used_only_outside_the_event_loops_thread(server):
    threads = set()
    with Store(policy=lambda *_: threads.add(threading.current_thread()) or True) as store:
        converse(floyd(server, memory := StoreMemory("floyd", store)), "one")
        asyncio.run(memory.add(note(FACT)))
        asyncio.run(memory.query("vault"))
    assert threads and threading.current_thread() not in threads


def test_building_it_opens_nothing_and_a_run_leaves_nothing_open(server):
    agent = floyd(server, StoreMemory("floyd", "memory.db"))
    assert list(Path().glob("memory.db*")) == []
    converse(agent, "one")
    assert not Path("memory.db-wal").exists()  # SQLite removes it with the last connection.


def test_a_write_that_fails_stops_the_run_and_is_made_up_at_the_next_turn(server):
    refused = {"write"}
    with Store(policy=lambda _, action, __: action not in refused) as store:
        with pytest.raises(AccessError):
            converse(agent := floyd(server, StoreMemory("floyd", store)), "one")
        refused.clear()
        converse(agent, "two")
    assert texts() == ["one", "two", "Noted."]


def test_a_damaged_store_stops_the_run_before_the_model_is_called(server):
    Path("memory.db").write_text("Not a database. " * 100)
    with pytest.raises(StoreError, match=r"memory\.db"):
        converse(floyd(server, StoreMemory("floyd", "memory.db")), "one")
    assert server.requests == []


def test_its_settings_survive_component_json():
    config = {"agent": "floyd", "db": "sqlite:///a.db", "participants": ["john"], "audience": ["ann", "john"]}
    config |= {"budget": 900, "strategy": {"recent": 2}}
    component = {"provider": "handoff.integrations.autogen.StoreMemory", "config": config}
    dumped = entries.Memory.load_component(component).dump_component().model_dump()
    assert {name: dumped[name] for name in component} == component


@pytest.mark.parametrize("url", ["me:hunter2@127.0.0.1/db", "me@127.0.0.1/db?password=hunter2"])
def test_a_password_is_left_out_of_component_json(url):
    dumped = StoreMemory("floyd", f"postgresql://{url}").dump_component()
    assert dumped.config["db"] == "postgresql://me@127.0.0.1/db"


@pytest.mark.parametrize(
    "wrong",
    [
        {"agent": " "},
        {"participant": ["john"]},
        {"audience": []},
        {"budget": 0},
        {"strategy": "x"},
        {"db": ""},
    ],
    ids=str,
)
def test_a_wrong_setting_is_refused_when_it_is_loaded(wrong):
    component = {"provider": "handoff.integrations.autogen.StoreMemory", "config": {"agent": "floyd"} | wrong}
    with pytest.raises(ValueError, match=r"name|participant|audience|budget|strategy|outlast"):
        StoreMemory.load_component(component)


def test_a_store_object_is_not_dumped_since_its_policy_would_be_lost():
    with Store() as store, pytest.raises(InputError, match="path or a URL"):
        StoreMemory("floyd", store).dump_component()
