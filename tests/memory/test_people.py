"""Blocks, and who may see what."""

import pytest

from handoff import HandoffWarning, InputError
from tests.support.scripted import assistant, chat, user
from tests.support.stored import consolidated, noting, said, texts

SECRET = "I owe the quokka fund money."


def everything(agent, audience):
    """All that can be got for an audience."""
    tools = agent.tools(audience=audience)
    parts = [
        *(agent.resume(3000, task, audience=audience) for task in (None, "fund money")),
        *(agent.recall(query, audience=audience) for query in ("fund money", "m1", "m21")),
        agent.episodes(audience=audience),
        agent.history(audience=audience),
        agent.export(audience=audience).to_json(),
        tools.call("block_get", {"key": "ana"}),
        tools.call("recall", {"query": "fund money"}),
    ]
    return " ".join(map(str, parts))


def test_johns_change_never_touches_sparkles(floyd):
    floyd.blocks["john"] = floyd.blocks["sparkles"] = "Likes wine."
    floyd.blocks["john"].replace("wine", "Guinness")
    assert [str(floyd.blocks[key]) for key in floyd.blocks] == ["Likes Guinness.", "Likes wine."]


@pytest.mark.parametrize("old", ["beer", "wine", "aa", ""])
def test_replace_fails_unless_there_is_one_match(floyd, old):
    floyd.blocks["john"].set("Red wine, white wine, baaa.")
    with pytest.raises(InputError):
        floyd.blocks["john"].replace(old, "ale")
    assert len(floyd.blocks["john"].history()) == 1


def test_a_block_keeps_its_limit_and_its_history(store):
    block = store.agent("floyd").blocks["john"]
    block.set("Likes wine.", limit=20)
    store.acting_as("ana").agent("floyd").blocks["john"].append("Tall.")
    with pytest.raises(InputError, match="limit of 20"):
        block.append("Has a cat.")
    versions = [(event.author, event.data["text"]) for event in block.history()]
    assert versions == [("owner", "Likes wine."), ("ana", "Likes wine.\nTall.")]


def test_a_block_is_private_unless_it_is_the_persona_or_shared(floyd):
    for key in ("persona", "john", "sparkles", "drafts"):
        floyd.blocks[key].set(f"About {key}.")
    floyd.blocks["organization"].set("About organization.", shared=True)
    floyd.blocks["organization"].append("More.")

    def seen(audience):
        return {key for key in floyd.blocks if f"About {key}." in floyd.resume(audience=audience).text}

    assert seen(None) == set(floyd.blocks)
    assert seen(["john"]) == {"persona", "organization", "john"}
    assert seen(["john", "sparkles"]) == {"persona", "organization"}


def test_a_secret_in_a_dm_reaches_neither_another_person_nor_a_group(floyd):
    floyd.append([*chat(10), *said(SECRET), *said("Never mention the quokka.")], participants=["ana"])
    floyd.short_term.set("Looking into the quokka.", participants=["ana"])
    floyd.append(said("The quokka is the owner's own affair."))
    floyd.append([*chat(10, start=20), *said("I keep bees.")], participants=["ben"])
    floyd.append([*chat(10, start=40), user("I like darts.", speaker="ben")], participants=["ana", "ben"])
    model = consolidated(floyd, noting)

    assert "quokka" in floyd.blocks["ana"].get()
    assert not [prompt for prompt in model.prompts if "quokka" in prompt and "ben" in prompt]
    assert "quokka" not in everything(floyd, ["ben"]) + everything(floyd, ["ana", "ben"])
    assert "bees" not in everything(floyd, ["ana", "ben"])
    own = everything(floyd, ["ana"])
    assert SECRET in own
    assert "darts" in own
    assert "own affair" not in own


def test_ids_that_look_alike_share_nothing(floyd):
    ids = ["a/b", "a_b", "a%2Fb", "A/B", "a,b", "owner"]
    for number, one in enumerate(ids):
        floyd.append([user(f"mine {number}")], participants=[one])
    floyd.append([user("ours")], participants=["a", "b"])
    assert [texts(floyd, audience=[one]) for one in ids] == [[f"mine {n}"] for n in range(len(ids))]
    assert len({event.topic for event in floyd.log()}) == len(ids) + 1
    for bad in ([""], ["a\nb"], ["persona"], [7]):
        with pytest.raises(InputError):
            floyd.append([user("hello")], participants=bad)
    with pytest.raises(InputError, match="audience is empty"):
        floyd.resume(audience=[])


def test_people_are_keyed_by_id_not_by_display_name(floyd):
    floyd.append(said("I keep bees.", speaker="Sam"), participants=["u1"])
    floyd.append(said("I breed newts.", speaker="Sam"), participants=["u2"])
    floyd.append(said("I play chess.", speaker="Samuel"), participants=["u1"])
    together = [user("I ride horses.", speaker="Sam"), user("I grow figs.", speaker="u2"), assistant("Good.")]
    floyd.append(together, participants=["u1", "u2"])
    consolidated(floyd, noting)
    hobbies = ["bees", "newts", "chess", "horses", "figs"]
    found = {key: [one for one in hobbies if one in floyd.blocks[key].get()] for key in floyd.blocks}
    assert found == {"u1": ["bees", "chess"], "u2": ["newts", "figs"]}
    assert "Sam (u2): I breed newts." in floyd.resume().text


@pytest.mark.parametrize("order", ["one night", "two nights", "backfilled"])
def test_a_correction_replaces_the_old_fact_and_keeps_the_rest(floyd, order):
    days = [said("I live in Oslo. I own a cat.", "2026-03-01"), said("I moved to Lima.", "2026-03-09")]
    for day in days[::-1] if order == "backfilled" else days:
        floyd.append(day, conversation="dm", participants=["john"])
        if order != "one night":
            consolidated(floyd, noting)
    consolidated(floyd, noting)
    facts = sorted(floyd.blocks["john"].get().split("\n"))
    assert [fact.rpartition(" [")[0] for fact in facts] == [
        "- 2026-03-01 I own a cat.",
        "- 2026-03-09 I moved to Lima.",
    ]
    assert "moved to Lima" in str(floyd.recall(facts[1].split()[-1])[0])


def test_the_agent_edits_blocks_through_tools_and_is_told_its_mistakes(floyd):
    tools = floyd.tools()
    assert tools.call("block_set", '{"key": "john", "text": "Likes wine."}') == "Written."
    assert "does not hold" in tools.call("block_replace", {"key": "john", "old": "ale", "new": "stout"})
    assert "must be text" in tools.call("block_append", {"key": "john", "text": 5})
    tools.call("block_replace", {"key": "john", "old": "wine", "new": "stout"})
    assert tools.call("block_get", {"key": "john"}).endswith("Likes stout.")
    assert len(tools.schemas()) == len(tools)


def test_with_an_audience_the_tools_cannot_pass_words_on_to_others(floyd):
    floyd.blocks["ana"].set(SECRET)
    alone, group = floyd.tools(audience=["ben"]), floyd.tools(audience=["ana", "ben"])
    for key in ("persona", "ana"):
        assert alone.call("block_append", {"key": key, "text": "Ben snores."}).startswith("Not done")
    assert group.call("block_replace", {"key": "ana", "old": "quokka", "new": "x"}).startswith("Not done")
    assert alone.call("block_append", {"key": "ben", "text": "Snores."}) == "Added."
    assert {key: str(floyd.blocks[key]) for key in floyd.blocks} == {"ana": SECRET, "ben": "Snores."}


def test_nothing_that_a_person_says_gets_into_a_shared_block_of_their_name(floyd):
    floyd.blocks["acme"].set("We close at ten.", shared=True)
    floyd.append(said(SECRET), participants=["acme"])
    with pytest.warns(HandoffWarning, match="is shared"):
        assert "write: none" not in consolidated(floyd, noting).sent
    floyd.tools(audience=["acme"]).call("block_append", {"key": "acme", "text": SECRET})
    assert floyd.blocks["acme"].get() == "We close at ten."


def test_a_hand_written_line_that_ends_like_a_huge_citation_does_not_stop_learning(floyd):
    floyd.blocks["ana"].set("- Her parcel is [m99999999999]")
    floyd.append(said("I keep bees."), participants=["ana"])
    consolidated(floyd, noting)
    assert floyd.blocks["ana"].get().startswith("- Her parcel is [m99999999999]\n- ")


def test_unnamed_appends_of_different_people_do_not_touch_each_other(floyd):
    asked = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    floyd.append(said("Hello."), conversation="main", participants=["ana"])
    floyd.append([{"role": "assistant", "content": None, "tool_calls": [asked]}], participants=["john"])
    floyd.append(said("Hello."), participants=["ben"])
    floyd.append([{"role": "tool", "tool_call_id": "c1", "content": "42"}], participants=["john"])
    floyd.append(said(SECRET), conversation="main")
    [message] = floyd.history(audience=["john"]).messages
    assert message.tool_calls[0].result == "42"


@pytest.mark.parametrize("arguments", [None, "", "{}"])
def test_a_tool_without_parameters_takes_no_arguments_in_any_form(store, arguments):
    assert (
        store.agent("floyd", team="bar").tools().call("whiteboard_read", arguments)
        == "The whiteboard is empty."
    )
