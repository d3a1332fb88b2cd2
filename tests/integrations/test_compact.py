import asyncio
import copy
import json
from itertools import pairwise

import pytest

from handoff import BudgetError, InputError, acompact, compact, inject, tokens
from handoff.wrapper import unwrap
from tests.frameworks.kit import PIN, Summarizer, assert_valid, parent, words
from tests.support.needs import need

SYSTEM = {"role": "system", "content": "You are careful."}


def say(role, text):
    return {"role": role, "content": text}


def openai_round(number, size=24):
    ids = [f"call_{letter}" for letter in "abc"]  # Some servers use the same ids in every turn.
    calls = [{"id": id, "type": "function", "function": {"name": "look", "arguments": "{}"}} for id in ids]
    results = [{"role": "tool", "tool_call_id": id, "content": words(number, size)} for id in reversed(ids)]
    asked = {"role": "assistant", "content": None, "tool_calls": calls}
    return [say("user", words(number)), asked, *results, say("assistant", f"Round {number} is done.")]


def anthropic_round(number, size=24):
    ids = [f"toolu_{number}{letter}" for letter in "abc"]
    calls = [{"type": "tool_use", "id": id, "name": "look", "input": {}} for id in ids]
    results = [
        {"type": "tool_result", "tool_use_id": id, "content": words(number, size)} for id in reversed(ids)
    ]
    thinking = {"type": "thinking", "thinking": "Look first.", "signature": "c2ln" * 500}
    turns = [say("assistant", [thinking, *calls]), say("user", results)]
    return [say("user", words(number)), *turns, say("assistant", f"Round {number} is done.")]


def rounds(make, count, start=0):
    return [message for number in range(start, start + count) for message in make(number)]


def size(messages):
    """Counted apart from the code under test: the words, and four tokens a message."""
    total = 4 * len(messages)
    for content in (message["content"] or "" for message in messages):
        blocks = [{"text": content}] if isinstance(content, str) else content
        total += sum(tokens.count(block.get("text") or block.get("content") or "") for block in blocks)
    return total


def seeds(messages):
    return json.dumps(messages, default=str).count("<handoff v=")


def test_under_budget_the_input_comes_back_with_no_call():
    model, messages = Summarizer(), [SYSTEM, *rounds(openai_round, 3)]
    assert compact(messages, 4000, model=model) is messages
    assert asyncio.run(acompact([], 4000, model=model)) == []
    assert model.prompts == []


@pytest.mark.parametrize("budget", range(500, 3000, 290))
@pytest.mark.parametrize(
    ("system", "make"), [([SYSTEM], openai_round), ([], anthropic_round)], ids=["openai", "anthropic"]
)
def test_over_budget_it_gives_the_prompt_one_seed_and_a_valid_tail_in_half(system, make, budget):
    messages = [*system, *rounds(make, 20)[:-1]]
    before = copy.deepcopy(messages)
    compacted = compact(messages, budget, model=Summarizer())
    assert messages == before
    assert size(compacted) <= (budget // 2 if budget > 1000 else budget)  # The last results stay whole.
    assert (compacted[: len(system)], seeds(compacted)) == (system, 1)
    tail = compacted[len(system) + 1 :]
    assert tail == messages[len(messages) - len(tail) :]
    assert tail
    assert_valid(compacted)
    if make is anthropic_round:
        assert all(one["role"] != next_one["role"] for one, next_one in pairwise(compacted))


def test_every_message_is_either_summarized_or_kept():
    model = Summarizer()
    messages = [SYSTEM, *(say(("user", "assistant")[number % 2], words(number)) for number in range(60))]
    messages.insert(9, say("system", "The harbour closes at noon."))
    tail = json.dumps(compact(messages, 2000, model=model)[2:])
    sent = "".join(model.prompts)
    assert all((f"marker{number}x" in sent) != (f"marker{number}x" in tail) for number in range(60))
    assert "The harbour closes at noon." in sent


@pytest.mark.parametrize(
    ("system", "make"), [([SYSTEM], openai_round), ([], anthropic_round)], ids=["openai", "anthropic"]
)
def test_a_long_loop_keeps_its_pin_and_pays_only_now_and_then(system, make):
    model, paid = Summarizer(), 0
    messages = inject(parent(pins=[PIN]), into=system)
    for number in range(40):
        calls = len(model.prompts)
        messages = compact([*messages, *make(number)], 2000, model=model)
        paid += len(model.prompts) > calls
        assert (seeds(messages), json.dumps(messages).count(PIN)) == (1, 1)
        assert size(messages) <= 2000
    assert 3 <= paid <= 10


def test_the_request_outlasts_the_compactions_of_a_long_run_of_tool_calls():
    request = f"Fetch the crates. {words(777, 300)}Then rest."
    messages = [SYSTEM, say("user", request)]
    for number in range(20):
        messages += [say("user", "Skip the wet ones.")] * (number == 10)
        messages = compact([*messages, *openai_round(number, 80)[1:-1]], 1500, model=Summarizer())
    assert messages[1]["content"].endswith(f"</handoff>\n\n{request}\n\nSkip the wet ones.")
    assert messages[1]["content"].count(request) == 1


@pytest.mark.parametrize("model", ["none", Summarizer()], ids=["no model", "a model"])
def test_the_seed_does_not_repeat_the_open_request_and_tells_of_it_once_it_is_answered(model):
    request = "Fetch the crates from the north quay. Then rest."
    messages = [SYSTEM, say("user", request)]
    for number in range(12):
        messages = compact([*messages, *openai_round(number, 80)[1:-1]], 1500, model=model)
        assert json.dumps(messages).count("from the north quay") == 1
    later = [say("assistant", "They are here."), *rounds(openai_round, 10)]
    seed = compact([*messages, *later], 1500, model="none")[1]["content"]
    assert ("from the north quay" in seed, "request that follows" in seed) == (True, False)


def test_a_childs_task_outlasts_the_compactions_and_stays_a_task():
    task = f"Fetch the crates.\n{words(777, 300)}"
    messages = inject(parent(), into=[SYSTEM], task=task)
    for number in range(20):
        messages = compact([*messages, *openai_round(number, 80)[1:-1]], 1500, model=Summarizer())
    assert unwrap(messages[1]["content"]).task == task
    assert messages[1]["content"].count("Fetch the crates.") == 1


def test_an_answered_request_is_not_asked_again():
    compacted = compact([SYSTEM, *rounds(openai_round, 20)], 1500, model=Summarizer())
    assert unwrap(compacted[1]["content"]).rest == ""


def test_the_open_request_keeps_its_image():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}
    work = [message for number in range(30) for message in openai_round(number, 80)[1:-1]]
    compacted = compact(
        [say("user", [{"type": "text", "text": "Copy it."}, image]), *work], 4000, model=Summarizer()
    )
    assert compacted[0]["content"][1:] == [{"type": "text", "text": "Copy it."}, image]


def test_a_large_result_that_the_model_has_yet_to_see_stays_whole():
    last = openai_round(99, 350)[1:-1]
    compacted = compact([SYSTEM, *rounds(openai_round, 10), *last], 2000, model=Summarizer())
    assert compacted[-len(last) :] == last
    assert 1000 < size(compacted) <= 2000


def test_a_caller_that_keeps_the_whole_history_pays_only_for_new_episodes():
    model, messages = Summarizer(), rounds(openai_round, 40)
    compact(messages, 2000, model=model, episode_tokens=600)
    first, model.prompts = len(model.prompts), []
    compact(messages, 2000, model=model, episode_tokens=600)
    assert model.prompts == []
    compact([*messages, *rounds(openai_round, 3, start=40)], 2000, model=model, episode_tokens=600)
    assert 0 < len(model.prompts) < first / 2


def test_a_call_that_awaits_its_results_stays_whatever_its_size():
    asked, result = openai_round(99)[1:3]
    waiting = [asked | {"content": words(99, 500)}, result]
    compacted = compact([SYSTEM, *rounds(openai_round, 10), *waiting], 1000, model=Summarizer())
    assert compacted[2:] == waiting
    assert size(compacted) <= 1000


def test_a_last_message_larger_than_the_budget_goes_into_the_seed():
    compacted = compact([SYSTEM, say("user", f"{words(1, 5000)} Count them.")], 1000, model=Summarizer())
    assert (len(compacted), seeds(compacted), "Count them." in compacted[1]["content"]) == (2, 1, True)
    assert size(compacted) <= 500


def test_a_latest_request_after_a_long_reply_joins_the_seed_where_roles_must_alternate():
    messages = [*rounds(anthropic_round, 5)[:-1], say("assistant", words(7, 900)), say("user", "And now?")]
    (only,) = compact(messages, 1000, model=Summarizer())
    assert only["content"].endswith("</handoff>\n\nAnd now?")


def test_a_responses_call_keeps_its_reasoning_and_its_result():
    def items(number):
        return [
            say("user", words(number)),
            {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "x" * 9000},
            {"type": "function_call", "call_id": f"c{number}", "name": "look", "arguments": "{}"},
            {"type": "function_call_output", "call_id": f"c{number}", "output": words(number)},
        ]

    for budget in range(600, 1500, 100):
        compacted = compact(rounds(items, 20), budget, model=Summarizer())
        assert compacted[1]["type"] == "reasoning"


def test_an_image_is_not_counted_by_its_bytes():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 100_000}}
    messages = [say("user", [{"type": "text", "text": "What is this?"}, image])]
    assert compact(messages, 2000, model=Summarizer()) is messages


def test_langchain_messages_give_langchain_messages():
    lc = need("langchain_core.messages", "langchain")
    messages = lc.convert_to_messages(
        [SYSTEM, *(one | {"content": one["content"] or ""} for one in rounds(openai_round, 20))]
    )
    system, seed, *tail = compact(messages, 2000, model=Summarizer())
    assert (system, type(seed), tail) == (messages[0], lc.HumanMessage, messages[-len(tail) :])
    assert_valid(lc.convert_to_openai_messages([system, seed, *tail]))


def test_a_large_system_prompt_or_pin_may_pass_the_half_but_never_the_budget():
    history = rounds(openai_round, 10)
    for system, pins in ((say("system", words(0, 550)), []), (SYSTEM, [words(0, 550)])):
        compacted = compact([system, *history], 1000, model=Summarizer(), pins=pins)
        assert words(0, 550) in "".join(message["content"] or "" for message in compacted)
        assert 500 < size(compacted) <= 1000


@pytest.mark.parametrize(
    ("messages", "budget", "error"),
    [
        ([say("system", words(0, 2000)), say("user", "Hello.")], 1000, BudgetError),
        ([SYSTEM], 0, BudgetError),
        ("history.json", 1000, InputError),
        ([{"from": "human", "value": "Hello."}], 1000, InputError),
        (["Hello."], 1000, InputError),
    ],
)
def test_what_cannot_be_compacted_is_refused_before_any_call(messages, budget, error):
    with pytest.raises(error):
        compact(messages, budget, model=(model := Summarizer()))
    assert model.prompts == []
