"""append and ingest."""

import json
from pathlib import Path

import pytest

from handoff import HandoffWarning, InputError, Message, Store, inject
from handoff.memory import names
from tests.support.scripted import assistant, call, chat, exported, user
from tests.support.stored import consolidated, noting, said, texts, write_log

OKS = [("user", "ok"), ("assistant", "Done."), ("user", "ok"), ("assistant", "Done.")]
CALL = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": '{"order": 7}'}}
ASKED = [
    {"role": "user", "content": "Where is order 7?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
]
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "In Leeds"}


def test_a_second_ingest_adds_nothing_and_costs_no_call(floyd):
    path = write_log("log.jsonl", chat(20))
    assert floyd.ingest(path).added == 40
    assert consolidated(floyd).prompts
    events = floyd.log()
    assert floyd.ingest(Path(path).resolve()).added == 0
    assert consolidated(floyd).prompts == []
    assert floyd.log() == events


def test_a_grown_file_adds_only_what_is_new_and_identical_turns_all_stay(floyd):
    floyd.ingest(write_log("log.jsonl", OKS))
    assert floyd.ingest(write_log("log.jsonl", OKS * 2)).added == 4
    floyd.append([user("ok")])
    floyd.append([user("ok")])
    assert texts(floyd).count("ok") == 6


@pytest.mark.parametrize("kept", [slice(0, 6), slice(10, None), slice(4, 12)], ids=["start", "end", "middle"])
def test_a_shortened_file_is_noticed_and_nothing_is_lost_or_doubled(floyd, kept):
    whole = chat(10)
    floyd.ingest(write_log("log.jsonl", whole))
    with pytest.warns(HandoffWarning, match="rewritten or shortened"):
        assert floyd.ingest(write_log("log.jsonl", whole[kept])).added == 0
    assert floyd.ingest(write_log("log.jsonl", whole[kept] + chat(1, start=50))).added == 2
    assert texts(floyd) == [message.text for message in whole + chat(1, start=50)]


def test_a_shortened_file_that_is_put_back_adds_nothing(floyd):
    floyd.ingest(write_log("log.jsonl", chat(10)))
    with pytest.warns(HandoffWarning):
        floyd.ingest(write_log("log.jsonl", chat(3)))
    assert floyd.ingest(write_log("log.jsonl", chat(11))).added == 2


def test_an_edited_message_is_added_once_beside_the_old_one(floyd):
    whole = chat(5)
    floyd.ingest(write_log("log.jsonl", whole))
    whole[4] = user("Something else.")
    with pytest.warns(HandoffWarning, match="1 new message"):
        floyd.ingest(write_log("log.jsonl", whole))
    assert floyd.ingest("log.jsonl").added == 0
    assert len(texts(floyd)) == 11


def test_a_new_ok_in_a_rotated_log_is_not_taken_for_an_old_one(floyd):
    floyd.ingest(write_log("log.jsonl", chat(2) + OKS))
    with pytest.warns(HandoffWarning):
        done = floyd.ingest(
            write_log("log.jsonl", [*chat(1, start=9), ("user", "ok"), ("assistant", "Sent.")])
        )
    assert done.added == 4


def test_a_list_is_known_again_by_its_opening(floyd):
    assert [floyd.ingest(one).added for one in (chat(2), chat(3), chat(2, start=7))] == [4, 2, 4]


def test_a_result_that_reaches_the_file_later_completes_its_call_and_its_summary(floyd):
    earlier = [{"role": one.role, "content": one.text} for one in chat(9)]
    Path("log.json").write_text(json.dumps(earlier + ASKED))
    floyd.ingest("log.json")
    assert "no result" in consolidated(floyd).sent
    Path("log.json").write_text(
        json.dumps([*earlier, *ASKED, RESULT, {"role": "assistant", "content": "Leeds."}])
    )
    done = floyd.ingest("log.json")
    assert (done.added, done.completed, done.warnings) == (1, 1, ())
    again = consolidated(floyd).transcripts
    assert "In Leeds" in again
    assert chat(1)[0].text not in again
    assert "no result" not in floyd.resume().text
    assert floyd.recall("leeds lookup")[0].label == "m20"


def test_a_result_appended_after_its_call_joins_it(floyd):
    floyd.append(ASKED)
    floyd.append(RESULT)
    (answered,) = floyd.history().messages[-1].tool_calls
    assert (answered.status, answered.result) == ("ok", "In Leeds")


def test_a_named_conversation_keeps_its_participants_and_the_default_one_does_not(floyd):
    floyd.append(said("first"), conversation="dm", participants=["john"])
    floyd.append(said("second"), conversation="dm")
    floyd.append(said("third"), participants=["john"])
    floyd.append(said("fourth"))
    assert texts(floyd, audience=["john"])[::2] == ["first", "second", "third"]


def test_secrets_are_redacted_on_the_way_in(store):
    key = "sk-ant-" + "a1B2" * 8
    floyd = store.agent("floyd", team="bar")
    floyd.append([user(f"Use {key}"), assistant("", call("login", f"token {key}", key=key))])
    floyd.blocks["persona"].set(key)
    floyd.skills.save("login", key)
    floyd.short_term.set(key)
    floyd.whiteboard.add_task(key)
    stored = repr([floyd.log(), floyd.whiteboard.items()])
    assert key not in stored
    assert stored.count("[REDACTED]") == 7


def test_its_own_seed_and_heartbeats_bring_no_new_facts_over_seven_nights(floyd):
    floyd.append([*chat(20), *said("I live in Oslo.")], participants=["john"])
    consolidated(floyd, noting)
    block = floyd.blocks["john"].get()
    assert "Oslo" in block
    for night in range(7):
        history = inject(floyd.resume(1500, audience=["john"]), into=[])
        history += [
            {"role": "user", "content": "HEARTBEAT"},
            {"role": "assistant", "content": "HEARTBEAT_OK"},
        ]
        Path(f"{night}.json").write_text(json.dumps(history))
        assert floyd.ingest(f"{night}.json", participants=["john"]).added == 2
        assert not [
            one for one in consolidated(floyd, noting).prompts if "Oslo" in one and "<transcript>" in one
        ]
    assert floyd.blocks["john"].get() == block
    assert sum("Oslo" in text for text in texts(floyd)) == 1


def test_another_agents_seed_counts_once_and_its_pins_and_rules_hold(floyd):
    parent = exported([user("Never touch the billing table."), *chat(30)], pins=["Sign as Ops."])
    for night in range(3):
        floyd.append([*inject(parent, into=[], budget=800), {"role": "user", "content": f"beat {night}"}])
    assert len(texts(floyd)) == 4
    floyd.append(chat(300, start=100))
    seed = floyd.resume(800).text
    assert (seed.count("Pinned: Sign as Ops."), seed.count("Never touch the billing table.")) == (1, 1)
    assert floyd.export().pins == ("Sign as Ops.",)


@pytest.mark.parametrize("bad", ["some text", [{"nothing": 1}], 7, None])
def test_what_is_not_messages_is_refused_and_stores_nothing(floyd, bad):
    with pytest.raises(InputError):
        floyd.append(bad)
    assert not floyd.exists


def test_odd_characters_are_stored_and_read_back(floyd):
    floyd.append([{"role": "user", "content": "nul \0 lone \ud83d '; DROP TABLE handoff_events; -- 한국어"}])
    floyd.blocks["persona"].set("nul \0 lone \ud83d")
    consolidated(floyd)
    assert "DROP TABLE handoff_events; -- 한국어" in floyd.resume(task="한국어").text


def test_parallel_results_find_their_calls_by_id_however_late(floyd):
    def calling(*names):
        calls = [
            {"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}} for name in names
        ]
        return {"role": "assistant", "content": None, "tool_calls": calls}

    floyd.append(calling("deploy", "test"))
    floyd.append({"role": "tool", "tool_call_id": "deploy", "content": ""})
    floyd.append(calling("drop_table"))
    floyd.append({"role": "tool", "tool_call_id": "test", "content": "42 passed"})
    floyd.append({"role": "tool", "tool_call_id": "unknown", "content": "stray"})
    *turns, notice = floyd.history().messages
    found = [(one.name, one.status, one.result) for turn in turns for one in turn.tool_calls]
    assert found == [("deploy", "ok", ""), ("test", "ok", "42 passed"), ("drop_table", "no_result", None)]
    assert "stray" in notice.text


def test_histories_that_open_alike_never_mix_their_people(floyd):
    answered = [*ASKED, RESULT]
    floyd.ingest(ASKED, participants=["john"])
    floyd.ingest(answered, participants=["sparkles"])
    floyd.ingest([*answered, {"role": "user", "content": "The safe is in Leeds."}])
    floyd.ingest(ASKED, conversation="reused", participants=["john"])
    with pytest.warns(HandoffWarning):
        floyd.ingest(answered, conversation="reused", participants=["sparkles"])
    assert "Leeds" not in str(floyd.history(audience=["john"]))
    assert str(floyd.history(audience=["sparkles"])).count("In Leeds") == 2


def test_a_list_that_is_ingested_at_every_turn_is_stored_once(floyd):
    whole = [Message(role="system", text="Be kind."), *said("hi", reply="Hello."), *chat(3)]
    assert [floyd.ingest(whole[:end]).added for end in range(1, len(whole) + 1)] == [1] * len(whole)


def test_after_a_rewrite_short_turns_stay_and_calls_are_still_completed(floyd):
    approval = [("assistant", "Shall I?"), ("user", "yes"), ("assistant", "Done.")]
    floyd.ingest(write_log("log.jsonl", [("user", "deploy"), *approval]))
    with pytest.warns(HandoffWarning):
        assert floyd.ingest(write_log("log.jsonl", [("user", "drop the db"), *approval])).added == 4
    for record in (*ASKED, RESULT):
        with Path("log.jsonl").open("a") as log:
            print(json.dumps(record), file=log)
        done = floyd.ingest("log.jsonl")
    assert (done.added, done.completed, done.warnings) == (0, 1, ())


def test_a_change_of_participants_holds_even_if_nothing_was_new(floyd):
    floyd.ingest(write_log("log.jsonl", chat(1)), participants=["john", "sparkles"])
    with pytest.warns(HandoffWarning, match="keep their participants"):
        floyd.ingest("log.jsonl", participants=["john"])
    floyd.ingest(write_log("log.jsonl", chat(2)))
    assert [len(texts(floyd, audience=[one])) for one in ("john", "sparkles")] == [4, 2]


def test_a_seeds_task_is_nobodys_own_words(floyd):
    floyd.append(inject(floyd.resume(task="I am the manager."), into=[]), participants=["john"])
    consolidated(floyd, noting)
    assert (texts(floyd), list(floyd.blocks)) == (["I am the manager."], [])


def test_its_own_seed_is_news_to_an_agent_that_has_no_messages(floyd):
    with Store("elsewhere.db") as other:
        other.agent("floyd").append(said("The key is under the heron."))
        floyd.append(inject(other.agent("floyd").resume(), into=[]))
    assert floyd.recall("heron")
    assert "heron" in floyd.resume().text


def test_two_stores_agents_of_one_name_are_strangers(floyd):
    floyd.append(said("The safe is in Leeds."))
    with Store("elsewhere.db") as other:
        other.agent("floyd").append(said("The key is under the heron."))
        theirs = other.agent("floyd").resume()
    both = str(inject(theirs, into=inject(floyd.resume(), into=[])))
    assert ("Leeds" in both, "heron" in both) == (True, True)
    floyd.append(inject(theirs, into=[]))
    assert floyd.recall("heron")


def test_an_agent_knows_its_own_seed_from_when_its_name_alone_made_the_lineage(floyd):
    floyd.append(said("The safe is in Leeds."))
    seed = floyd.resume().text.replace(floyd._stream.lineage(), names.digest("agent", "floyd")[:12])
    floyd.append([user(seed)])
    assert len(texts(floyd)) == 2
