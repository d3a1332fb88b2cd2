import asyncio

import pytest

from handoff import HandoffError, InputError, ainject, inject, read
from tests.frameworks.kit import FACT, PIN, exported, parent, words, younger_parent
from tests.frameworks.letta_stand_in import LettaStandIn
from tests.support.needs import need

letta_client = need("letta_client", "letta")


@pytest.fixture
def letta():
    with LettaStandIn("old", "new") as running:
        yield running


@pytest.fixture
def client(letta):
    return letta_client.Letta(base_url=letta.url, api_key="none", max_retries=0)


def test_every_page_of_messages_is_read_in_order_with_the_blocks(letta, client):
    for number in range(130):
        letta.add("old", "user_message", content=f"turn {number}")
    call = {"name": "weather", "arguments": '{"city": "Oslo"}', "tool_call_id": "c1"}
    letta.add("old", "tool_call_message", tool_call=call)
    letta.add("old", "tool_return_message", tool_call_id="c1", status="error", tool_return="No signal")
    letta.add("old", "assistant_message", content=FACT)
    client.agents.blocks.attach(client.blocks.create(label="human", value="Likes tea.").id, agent_id="old")

    system, block, *turns, called, reply = read((client, "old")).messages
    assert (system.is_system_prompt, block.text, reply.text) == (True, "Likes tea.", FACT)
    assert [turn.text for turn in turns] == [f"turn {number}" for number in range(130)]
    assert [(call.name, call.result, call.status) for call in called.tool_calls] == [
        ("weather", "No signal", "failed")
    ]


@pytest.mark.parametrize("agent", ["new", "old"])
def test_a_seed_is_one_block_that_the_same_key_replaces_and_an_export_carries_on(letta, client, agent):
    letta.add("old", "user_message", content="Hello.")
    inject(younger_parent(), into=(client, agent))
    larger = parent(f"{words(1, 400)} {FACT}", pins=[PIN])
    inject(larger, into=(client, agent))
    assert [block.value for block in letta.blocks.values()] == [str(larger.seed())]
    assert len(letta.memory(agent)) == 1
    assert exported((client, agent)).pins == (PIN,)


def test_the_async_client_keeps_seeds_of_different_keys_side_by_side(letta):
    async def scenario():
        client = letta_client.AsyncLetta(base_url=letta.url, api_key="none")
        for key in ("a/b", "a_b", "a/b"):
            await ainject(parent(), into=(client, "new"), key=key, task=key)

    asyncio.run(scenario())
    assert [block.value.rpartition(" ")[2] for block in letta.memory("new")] == ["a/b", "a_b"]


def test_a_block_that_cannot_be_attached_is_removed(letta, client):
    letta.refuses_to_attach = True
    with pytest.raises(HandoffError, match="Cannot attach"):
        inject(parent(), into=(client, "new"))
    assert letta.blocks == {}


def test_a_wrong_agent_is_refused_with_a_cure(client):
    with pytest.raises(InputError, match="no agent 'nobody'"):
        read((client, "nobody"))
    with pytest.raises(InputError, match=r"\(client, agent_id\)"):
        read(client)


def test_one_conversation_is_read_and_never_several_interleaved(letta, client):
    def said(*source):
        return [message.text for message in read((client, *source)).messages if message.role == "user"]

    letta.add("old", "user_message", "conv-ann", content="Ann's first.")
    assert said("old") == ["Ann's first."]
    letta.add("old", "user_message", "conv-bob", content="Bob's first.")
    letta.add("old", "user_message", "conv-ann", content="Ann's second.")
    for source in (["old"], ["old", "conv-typo"]):
        with pytest.raises(InputError, match="conv-ann, conv-bob"):
            said(*source)
    assert said("old", "conv-ann") == ["Ann's first.", "Ann's second."]
    letta.add("old", "user_message", content="The owner's.")
    assert said("old") == ["The owner's."]
