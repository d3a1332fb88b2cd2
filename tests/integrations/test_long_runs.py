"""Real agents on a scripted model, over many compactions and a restart."""

import re
from itertools import pairwise

import pytest

from handoff import Store
from handoff.lines import POINTER
from tests.frameworks.kit import PIN, Call, Summarizer, assert_valid, words
from tests.frameworks.live import SYSTEM
from tests.integrations.drivers import DRIVERS, size_of
from tests.support.wire import Failure

pytestmark = [
    pytest.mark.parametrize("driver", DRIVERS),
    pytest.mark.filterwarnings("error::handoff.HandoffWarning"),
]

BUDGET = 3000
REQUEST = (
    "Go through the harbour's open orders. "
    + " ".join(f"Check berth {number} before you settle its order." for number in range(12))
    + " Close with the word lighthouse."
)
PERSONA, BLOCK = "I am Floyd, the harbour's clerk.", "John is severely allergic to peanuts."


def look(crate: int) -> str:
    """Look at a crate."""
    return words(crate, 80)


def refund(order: int) -> str:
    """Pay an order back."""
    return f"Paid back as RF{order}x."


def migrate(table: int) -> str:
    """Migrate a table."""
    return f"Error: the migration failed with lock LK{table}x."


TOOLS = [look, refund, migrate]


def step(number):
    if number % 10 == 3:
        return Call(name="refund", arguments={"order": number})
    if number % 25 == 7:
        return Call(name="migrate", arguments={"table": number})
    return Call(name="look", arguments={"crate": number})


def start(driver, server, saved):
    floyd = Store("memory.db").agent("floyd")
    options = {"memory": floyd, "participants": ["john"], "model": Summarizer(), "pins": [PIN]}
    return driver(server, TOOLS, saved, BUDGET, timeout=600, **options)  # A busy machine is no late model.


@pytest.fixture
def floyd():
    with Store("memory.db") as store:
        agent = store.agent("floyd")
        agent.blocks["persona"].set(PERSONA)
        agent.blocks["john"].set(BLOCK)
        agent.blocks["ann"].set("Ann keeps bees.")
        yield agent


def test_300_calls_through_compactions_and_a_crash_lose_nothing_and_stay_in_budget(driver, server, floyd):
    search = Call(name="recall", arguments={"query": "RF3x"})
    server.reply = [*map(step, range(150)), Failure(400), *map(step, range(150, 300)), search, "Lighthouse."]
    with pytest.raises(Exception, match="Something went wrong"):
        start(driver, server, {})(REQUEST)
    start(driver, server, {})("Go on.")

    sizes = [size_of(request) for request in server.requests]
    compactions = [at + 1 for at, (old, new) in enumerate(pairwise(sizes)) if new < old and at != 150]
    assert (len(sizes), len(compactions) >= 10, max(sizes) <= BUDGET) == (303, True, True)
    for at, request in enumerate(server.requests):
        assert_valid(request.body["messages"])
        assert [request.prompt.count(text) for text in (SYSTEM, PERSONA, BLOCK, "bees")] == [1, 1, 1, 0], at
        assert REQUEST in request.prompt or at > 150
    assert PIN in server.requests[150].prompt and PIN in server.last.prompt
    assert "Paid back as RF3x." in server.last.messages[-1]["content"]

    stored = floyd.history(audience=["john"]).messages
    made = [(call.name, call.arguments) for message in stored for call in message.tool_calls]
    assert made == [(call.name, call.arguments) for call in (*map(step, range(300)), search)]
    assert [message.text for message in stored if message.text] == [REQUEST, "Go on.", "Lighthouse."]
    tools = floyd.tools(audience=["john"])
    for number in range(300):
        if mark := {"refund": f"RF{number}x", "migrate": f"LK{number}x"}.get(step(number).name):
            assert mark in tools.call("recall", {"query": mark})


def test_a_conversation_restored_from_its_frameworks_own_state_is_stored_once(driver, server, floyd):
    saved, same = {"is_durable": True}, step(0)
    server.reply = [*[same] * 40, "Done.", same, same, "Done."]
    start(driver, server, saved)("Watch the crate.")
    start(driver, server, saved)("Watch the crate.")
    told = [message.text or message.tool_calls[0].name for message in floyd.history().messages]
    assert told == ["Watch the crate.", *["look"] * 40, "Done.", "Watch the crate.", "look", "look", "Done."]
    assert max(map(size_of, server.requests)) <= BUDGET


def test_after_a_compaction_a_label_opens_its_message_and_a_corrected_block_is_as_it_is_now(
    driver, server, floyd
):
    floyd.append([{"role": "user", "content": words(900 + n)} for n in range(7)], participants=["john"])
    correction = Call(name="block_replace", arguments={"key": "john", "old": "peanuts", "new": "walnuts"})
    server.reply = [correction, *map(step, range(32)), "Done."]
    start(driver, server, {})("Look at the crates.")
    assert BLOCK.replace("peanuts", "walnuts") in server.last.prompt
    assert BLOCK not in server.last.prompt
    sent = "\n".join(request.prompt for request in server.requests)
    seeds = "\n".join(set(re.findall(r"(?s)key=compact.*?</handoff>", sent)))
    labelled = re.findall(
        r"(?m)^\[(m\d+)\] (?:user: |tool result: |assistant:\nTool call \(ok\): )(.+)", seeds
    )
    assert labelled
    for label, text in labelled:
        words_there = text.partition(" →")[0].replace(POINTER, "Look at the crates.")
        assert words_there in floyd.tools(audience=["john"]).call("recall", {"query": label})


def test_a_new_conversation_starts_from_the_programs_pins_and_the_last_talk_with_that_person(
    driver, server, floyd
):
    floyd.append([{"role": "user", "content": "My hive is called Hum."}], participants=["ann"])
    start(driver, server, {})("My boat is called Tern.")
    assert (server.last.prompt.count(f"Pinned: {PIN}"), PIN in str(floyd.resume())) == (1, False)
    start(driver, server, {})("What is my boat called?")
    prompt = server.last.prompt
    assert [prompt.count(text) for text in ("called Tern", "What is my boat", "Hum")] == [1, 1, 0]
