"""A stored agent's memory, through the real MCP client and real server processes."""

import asyncio
import os
import sqlite3
import sys
from contextlib import asynccontextmanager, closing

import pytest

from handoff import Store
from tests.frameworks.kit import FACT, parent
from tests.support.command import run
from tests.support.needs import need

mcp = need("mcp", "mcp")


@asynccontextmanager
async def serving(*arguments):
    command = ["-m", "handoff", "mcp", *arguments]
    parameters = mcp.StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    async with mcp.Client(parameters) as client:

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).content[0].text

        yield call, {tool.name: tool for tool in (await client.list_tools()).tools}


def says(text):
    return [{"role": "user", "content": text}]


def test_a_client_resumes_recalls_and_edits_beside_a_document():
    parent().save("parent.handoff.json")

    async def scenario(floyd):
        async with serving("parent.handoff.json", "--agent", "floyd", "--db", "own.db") as (call, tools):
            assert list(tools) == ["seed", "search", "expand", "resume", *(t.__name__ for t in floyd.tools())]
            only_read = {name for name, tool in tools.items() if tool.annotations.read_only_hint}
            assert only_read == {"seed", "search", "expand", "resume", "recall", "block_get"}
            assert FACT in await call("search", query="KX-4471-ZQ")

            floyd.append(says("The boat is called Tern."))  # While the server runs.
            assert "Tern" in await call("recall", query="boat")
            await call("block_set", key="john", text="Likes wine.")
            await call("block_append", key="john", text="Sails.")
            await call("block_replace", key="john", old="wine", new="Guinness")
            assert "Not done" in await call("block_replace", key="john", old="wine", new="port")
            assert "Likes Guinness.\nSails." in await call("block_get", key="john")
            resumed = await call("resume", task="sail", budget=600)
            assert (resumed, "Guinness" in resumed) == (str(floyd.resume(600, "sail")), True)
            assert "budget" in await call("resume", budget=3)

            with closing(sqlite3.connect("own.db")) as damage:
                damage.execute("DROP TABLE handoff_messages")
            assert "own.db" in await call("recall", query="m0")

    with Store("own.db") as store:
        asyncio.run(scenario(store.agent("floyd")))


def test_for_hides_other_peoples_memory_and_the_owners():
    async def scenario():
        async with serving("--agent", "floyd", "--for", "john") as (call, tools):
            assert not {"seed", "skill_save", "whiteboard_read"} & tools.keys()
            answers = [await call("resume"), await call("resume", task="Which drink?")]
            answers += [await call("recall", query=query) for query in ("drink", "m0", "m1", "m2", "m3")]
            answers += [await call("block_get", key=key) for key in ("john", "sparkles")]
            assert "Guinness" in answers[0] and "Guinness" in answers[2] and "pints" in answers[-2]
            for secret in ("absinthe", "sparkles", "cocoa", "cellar"):
                assert secret not in "\n".join(answers)
            assert "Not done" in await call("block_set", key="sparkles", text="Nothing.")

    with Store() as store:
        floyd = store.agent("floyd", team="bar")
        floyd.append(says("My drink is Guinness."), participants=["john"])
        floyd.append(says("My drink is absinthe."), participants=["sparkles"])
        floyd.append(says("My drink is cocoa."))
        floyd.blocks["john"].set("Likes pints.")
        floyd.blocks["sparkles"].set("Likes absinthe.")
        floyd.whiteboard.add_task("Count the drink in the cellar.")
        asyncio.run(scenario())
        assert "absinthe" in floyd.blocks["sparkles"].text


async def read_the_whole_store(client):
    calls = {"digest": {}, "agents": {}, "recall_all": {"query": "count"}}
    return [(await client.call_tool(name, arguments)).content[0].text for name, arguments in calls.items()]


def fill_with_two_agents(store):
    store.agent("bar").append(says("Count the kegs."), participants=["ben"])
    store.agent("zoo").append(says("Count the quokkas."), participants=["ana"])


def test_all_offers_the_store_to_its_audience_and_one_agents_server_does_not():
    async def scenario():
        async with serving("--all", "--for", "ben") as (call, tools):
            assert list(tools) == ["digest", "recall_all", "agents"]
            for answer in (
                await call("digest"),
                await call("agents"),
                await call("recall_all", query="count"),
            ):
                assert ("kegs" in answer, "quokkas" in answer, "zoo" in answer) == (True, False, False)
        async with serving("--agent", "bar") as (call, tools):
            assert not {"digest", "recall_all", "agents"} & tools.keys()
            assert "quokkas" not in await call("recall", query="count quokkas")

    with Store() as store:
        fill_with_two_agents(store)
    asyncio.run(scenario())


def test_the_policy_and_forgetting_hold_for_a_whole_stores_server():
    server = need("handoff.integrations.mcp", "mcp").make_server

    async def words_seen(store):
        async with mcp.Client(server([], 1000, store)) as client:
            return {("kegs" in one, "quokkas" in one) for one in await read_the_whole_store(client)}

    with Store() as store, Store(policy=lambda _, __, topic: not topic.endswith("/ana")) as guarded:
        fill_with_two_agents(store)
        assert asyncio.run(words_seen(store)) == {(True, True)}
        assert asyncio.run(words_seen(guarded)) == {(True, False)}
        store.forget("ben")
        assert asyncio.run(words_seen(store)) == {(False, True)}


def test_a_refused_write_is_an_error_result():
    async def are_errors(server, *calls):
        async with mcp.Client(server) as client:
            return [(await client.call_tool(name, arguments)).is_error for name, arguments in calls]

    server = need("handoff.integrations.mcp", "mcp").make_server
    floyd = Store().agent("floyd", team="bar")
    task = floyd.whiteboard.add_task("Count the barrels.").id
    Store().agent("ann", team="bar").whiteboard.claim(task)
    writes = [("block_set", {"key": key, "text": "Likes tea."}) for key in ("john", "persona")]
    assert asyncio.run(are_errors(server([], 1000, floyd, ["john"]), *writes)) == [False, True]
    refused = [("whiteboard_claim", {"task": task}), ("resume", {"budget": 3})]
    assert asyncio.run(are_errors(server([], 1000, floyd), *refused)) == [True, True]


def test_of_two_servers_that_race_for_a_task_exactly_one_gets_it(db_url):
    names = ("ann", "bo")

    async def scenario(board):
        async with (
            serving("--agent", "ann", "--team", "crew", "--db", db_url) as (ann, _),
            serving("--agent", "bo", "--team", "crew", "--db", db_url) as (bo, _),
        ):
            for number in range(20):
                await ann("whiteboard_post", kind="task", text=f"Paint plank {number}.")
                task = board.items()[-1].id
                answers = await asyncio.gather(*(call("whiteboard_claim", task=task) for call in (ann, bo)))
                (winner,) = [at for at, answer in enumerate(answers) if "is yours" in answer]
                assert board.items()[-1].claimed_by == names[winner]
            first, second = (ann, bo)[winner], (ann, bo)[1 - winner]
            assert "Not done" in await second("whiteboard_finish", task=task, result="Red.")
            await first("whiteboard_finish", task=task, result="Blue.")
            assert f"done by {names[winner]}: Paint plank 19. Result: Blue." in await second(
                "whiteboard_read"
            )

    with Store(db_url) as store:
        asyncio.run(scenario(store.whiteboard("crew")))


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        ([], "Give a DOC"),
        (["doc.json", "--for", "john"], "--agent"),
        (["--agent", "floyd", "--for", "john", "--team", "crew"], "Leave out"),
        (["doc.json", "--agent", "floyd", "--for", "john"], "who may see what"),
        (["doc.json", "--all", "--for", "john"], "who may see what"),
        (["--sessions", "--agent", "floyd", "--for", "john"], "who may see what"),
        (["--agent", "floyd", "--all"], "reaches no other"),
        (["--all", "--for", ""], "not blank"),
        (["--all", "--db", "mistyped.db"], "no store"),
        (["--agent", "floyd", "--for", ""], "not blank"),
        (["--agent", "floyd", "--db", "absent/memory.db"], "Create it"),
    ],
)
def test_wrong_options_are_reported_before_serving(arguments, cure):
    outcome = run("mcp", *arguments)
    assert (outcome.code, outcome.out, cure in outcome.err) == (2, "", True)
