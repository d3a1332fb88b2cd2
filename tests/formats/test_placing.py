import ast
import copy
import json
from itertools import pairwise

import pytest
from pydantic import BaseModel

from handoff.errors import InputError
from handoff.formats import place, place_in_file, read
from handoff.formats.position import choose_position
from handoff.wrapper import unwrap_all, wrap
from tests.formats.samples import (
    ANTHROPIC,
    ASK,
    AUTOGEN_AGENT,
    OPENAI,
    RESPONSES,
    SAMPLES,
    TOOL_RESULT,
    assistant,
    calling,
    jsonl,
    text,
    tool,
    user,
)

SEED = wrap("First account.", "k1", task="Count bay 5. ")
NEWER = wrap("Second account.", "k1")
OTHER = wrap("A sibling's account.", "k2")
SYSTEM = {"role": "system", "content": "Be brief."}
WRITABLE = ("openai-chat", "anthropic", "openai-responses", "autogen", "loopgpt", "auto-gpt")
TARGETS = {name: sample for name, sample in SAMPLES.items() if name.partition("/")[0] in WRITABLE}
TARGETS |= {"empty": [], "plain": [user(ASK)], "blocks": {"system": "Be brief.", "messages": ANTHROPIC[:3]}}


def seeds_in(target):
    return [seed.text for message in read(target).messages for seed in unwrap_all(message.text)[0]]


def blocks(message, kind):
    content = message["content"]
    return [block for block in content if block["type"] == kind] if isinstance(content, list) else []


def check_anthropic(messages):
    assert messages[0]["role"] == "user"
    for before, after in pairwise(messages):
        results = blocks(after, "tool_result")
        assert before["role"] != after["role"]
        assert [call["id"] for call in blocks(before, "tool_use")] == [one["tool_use_id"] for one in results]
        assert not results or after["content"][: len(results)] == results


@pytest.mark.parametrize(
    ("turns", "index"),
    [
        ("", 0),
        ("system", 1),
        ("system user", 1),
        ("seed user", 1),
        ("system tool tool", 1),
        ("user assistant", 2),
        ("user assistant seed", 3),
        ("user assistant user user system", 2),
        ("user assistant user assistant tool tool", 2),
    ],
)
def test_seed_goes_at_the_end_or_before_the_open_exchange(turns, index):
    assert choose_position(turns.split()) == index


@pytest.mark.parametrize("cut", range(len(RESPONSES)))
def test_seed_never_lands_inside_an_exchange(cut):
    done = [SYSTEM, *RESPONSES]
    assert place(done + RESPONSES[:cut], SEED) == [*done, user(SEED), *RESPONSES[:cut]]


@pytest.mark.parametrize("cut", range(1, len(OPENAI)))
def test_chat_never_gets_two_user_turns_in_a_row(cut):
    assert place([SYSTEM, *OPENAI[:cut]], SEED) == [SYSTEM, user(f"{SEED}\n\n{ASK}"), *OPENAI[1:cut]]


def test_converse_list_gets_converse_blocks():
    call, result = {"toolUse": {"toolUseId": "1", "name": "count"}}, {"toolResult": {"toolUseId": "1"}}
    working = [user([{"text": ASK}]), assistant([call]), user([result])]
    assert place(place(working, SEED), NEWER) == [user([{"text": NEWER}, {"text": ASK}]), *working[1:]]
    assert place([*working, assistant([{"text": "17"}])], SEED)[-1] == user([{"text": SEED}])
    assert place({"modelId": "m", "messages": []}, SEED)["messages"] == [user([{"text": SEED}])]


def test_seed_goes_after_a_providers_compaction_and_an_older_one_leaves():
    compacted = assistant([{"type": "compaction", "content": "So far."}, *ANTHROPIC[1]["content"]])
    placed = place([user([text(SEED), text(ASK)]), compacted, ANTHROPIC[2]], NEWER)
    assert placed == [user([text(ASK)]), compacted, user([TOOL_RESULT, text(NEWER)])]
    with pytest.raises(InputError, match="Inject after the results"):
        place([user(ASK), compacted], SEED)
    item = {"type": "compaction", "encrypted_content": "x"}
    assert place([user(SEED), user(ASK), item, *RESPONSES[2:4]], NEWER) == [
        user(ASK),
        item,
        user(NEWER),
        *RESPONSES[2:4],
    ]


@pytest.mark.parametrize("cut", range(9))
def test_anthropic_roles_alternate_and_results_stay_first(cut):
    body = {"system": "Be brief.", "max_tokens": 9, "messages": (ANTHROPIC * 2)[:cut]}
    placed = place(place(body, SEED), OTHER)
    check_anthropic(placed["messages"])
    assert placed | {"messages": []} == body | {"messages": []}
    assert seeds_in(placed) == [SEED, OTHER]


def test_plain_list_stays_valid_for_either_provider():
    placed = place([user("Hi"), assistant("Ho"), user(ASK)], SEED)
    check_anthropic(placed)
    assert placed[-1] == user(f"{SEED}\n\n{ASK}")
    assert place(placed, NEWER)[-1] == user(f"{NEWER}\n\n{ASK}")


@pytest.mark.parametrize("name", TARGETS)
def test_same_key_replaces_and_other_keys_stand_side_by_side(name):
    before = copy.deepcopy(TARGETS[name])
    once = place(TARGETS[name], SEED)
    assert TARGETS[name] == before
    assert seeds_in(once) == [SEED]
    assert place(once, SEED) == once
    assert seeds_in(place(place(once, OTHER), NEWER)) == [NEWER, OTHER]


@pytest.mark.parametrize("name", [name for name in TARGETS if name in SAMPLES])
def test_everything_else_reads_as_before(name):
    after = read(place(TARGETS[name], SEED)).messages
    assert tuple(message for message in after if message.text != SEED) == read(TARGETS[name]).messages


def test_each_member_of_a_team_gets_the_seed():
    member = place(SAMPLES["autogen/team"], SEED)["agent_states"]["clerk"]["agent_state"]
    assert member["llm_context"]["messages"][-1] == {
        "type": "UserMessage",
        "source": "handoff",
        "content": SEED,
    }


@pytest.mark.parametrize(
    "target",
    [
        [user(ASK), calling(), tool(SEED)],
        [*ANTHROPIC[:2], user([TOOL_RESULT | {"content": [text(SEED)]}])],
        [user(ASK), assistant(SEED)],
    ],
)
def test_seed_in_tool_output_or_a_reply_is_left_alone(target):
    placed = place(target, NEWER)
    assert target[-1] in placed
    assert "Second account." in json.dumps(placed)


def test_seed_in_a_system_prompt_is_replaced_there():
    assert place({"system": f"{SEED}\n\nBe brief.", "messages": []}, NEWER) == {
        "system": f"{NEWER}\n\nBe brief.",
        "messages": [],
    }


def test_sdk_objects_in_a_target_stay_as_they_are():
    class Reply(BaseModel):
        role: str = "assistant"
        content: str = "Ho"

    reply = Reply()
    placed = place([user("Hi"), reply], SEED)
    assert placed[1] is reply
    assert placed[2] == user(SEED)


@pytest.mark.parametrize(
    ("write", "parse"),
    [
        (lambda data: json.dumps(data, indent=4), json.loads),
        (jsonl, lambda content: [json.loads(line) for line in content.splitlines()]),
        (str, ast.literal_eval),
    ],
    ids=["json", "jsonl", "python"],
)
@pytest.mark.parametrize("target", [[SYSTEM], [user("a\ud83d"), *OPENAI[1:]]], ids=["one line", "surrogate"])
def test_file_keeps_its_layout(tmp_path, write, parse, target):
    path = tmp_path / "target"
    path.write_text(write(target))
    content = place_in_file(path, SEED)
    assert parse(content) == [*target, user(SEED)]
    assert path.read_text() == write(target)
    path.write_bytes(content.encode())
    assert place_in_file(path, SEED) == content


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (jsonl(SAMPLES["claude-code"]), "handoff hook"),
        (SAMPLES["text"], "handoff seed"),
        (jsonl(OPENAI)[:-9], "without loss"),
        (jsonl([{"messages": OPENAI}] * 2), "2 conversations"),
        (str(AUTOGEN_AGENT)[:-1] + ", 'at': datetime.datetime(2024, 3, 5)}", "json.dump"),
    ],
    ids=lambda value: value[:16],
)
def test_file_that_cannot_take_a_seed_gets_advice(tmp_path, content, advice):
    (tmp_path / "target").write_text(content)
    with pytest.raises(InputError, match=advice):
        place_in_file("target", SEED)


def test_text_that_is_not_a_seed_is_refused():
    with pytest.raises(InputError, match="not one whole seed"):
        place([], "Just words.")
