"""What happens when the model fails, or replies with something that is no summary."""

import asyncio

import pytest

from handoff import HandoffWarning, ModelError, Reply, export, tokens
from handoff.errors import ContextOverflowError, RequestRejectedError
from tests.support.scripted import (
    VAGUE,
    ScriptedModel,
    as_data,
    assistant,
    chat,
    exported,
    in_turn,
    user,
    word,
)

UNUSABLE = {
    "none": Reply(None),
    "empty": "",
    "blank": " \n ",
    "only thinking": "<think>They want a summary.</think>",
    "unclosed thinking": "<think>They want a summary, so",
    "cut off": Reply("The user asked about the garden and", cut_off=True),
    "refusal": "I'm sorry, but I can't help with that.",
    "chat": "Sure! Let me check the next plan for you.",
    "role label": "assistant: The plan is fine.",
    "tool markup": '<tool_call>{"name": "look"}</tool_call>',
    "tool json": '{"name": "look", "arguments": {}}',
    "loop": "The plan is on course again. " * 6,
    "all invented": "They edited src/made_up.py.",
}


@pytest.mark.parametrize("bad", UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_reply_is_retried_and_never_stored(bad):
    model = ScriptedModel(in_turn(bad, VAGUE))
    data = as_data(export(chat(5), model=model))
    assert [node["text"] for node in data["nodes"]] == [VAGUE]
    assert len(model.prompts) == 3  # The episode twice, and the brief.
    assert model.prompts[0] != model.prompts[1]


@pytest.mark.parametrize("bad", UNUSABLE.values(), ids=UNUSABLE)
def test_no_usable_reply_is_an_error_and_a_later_run_succeeds(bad):
    model = ScriptedModel(bad)
    with pytest.raises(ModelError, match="no usable summary"):
        export(chat(5), model=model)
    assert len(model.prompts) == 6  # The notes and the brief, three times each.
    assert as_data(export(chat(5), model=ScriptedModel()))["nodes"][0]["text"] == VAGUE


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        (f"<think>Be brief.</think>\n{VAGUE}", VAGUE),
        (f"Sure, here is the summary:\n\n{VAGUE}", VAGUE),
        (
            "사용자가 정원 계획에 대해 물었고 순조롭다는 답을 받았다.",
            "사용자가 정원 계획에 대해 물었고 순조롭다는 답을 받았다.",
        ),
        (
            "Goal: review plans.\nDead ends: none\nOpen work: none",
            "Goal: review plans.\nDead ends: none\nOpen work: none",
        ),
    ],
)
def test_any_fluent_summary_is_valid(reply, kept):
    assert as_data(exported(chat(5), reply))["sources"][0]["briefs"][0]["text"] == kept


def test_the_instruction_follows_the_transcript_and_the_cap_is_above_the_target():
    model = ScriptedModel()
    export(chat(5), model=model)
    assert "Summarize" in model.prompts[0].rpartition("</transcript>")[2]
    target = int(model.prompts[0].split("at most ")[1].split()[0])
    assert model.caps[0] > 2 * target


def test_a_model_that_raises_gives_a_typed_error_and_finished_episodes_are_reused():
    history = chat(40)
    whole = ScriptedModel(name="other")
    export(history, model=whole, episode_tokens=300)
    broken = ScriptedModel(in_turn(VAGUE, VAGUE, RuntimeError("the disk is on fire")))
    with pytest.raises(ModelError, match="the disk is on fire"):
        export(history, model=broken, episode_tokens=300, concurrency=1)
    mended = ScriptedModel()
    doc = export(history, model=mended, episode_tokens=300)
    assert len(mended.prompts) == len(whole.prompts) - 2
    assert "on fire" not in doc.to_json()


def test_a_model_that_echoes_costs_a_bounded_number_of_calls():
    model = ScriptedModel(lambda prompt: prompt)
    with pytest.raises(ModelError):
        export(chat(40), model=model, episode_tokens=300)
    assert len(model.prompts) <= 3 * len(as_data(exported(chat(40)))["nodes"])


def test_a_tiny_history_passes_through_with_no_call():
    model = ScriptedModel(RuntimeError())
    seed = str(export([user("Name a colour."), assistant("Teal.")], model=model).seed())
    assert not model.prompts
    assert seed.count("Name a colour.") == seed.count("Teal.") == 1


@pytest.mark.parametrize("failure", ["", RequestRejectedError("filtered")])
def test_one_failing_episode_degrades_alone_and_stays_so_until_asked_again(failure):
    def run(reply, **options):
        model = ScriptedModel(reply)
        return export(chat(40), model=model, episode_tokens=300, **options), model

    with pytest.warns(HandoffWarning, match=r"extracts \(e1\)"):
        doc, _ = run(
            lambda prompt: failure if "<transcript>" in prompt and f" {word(0)} " in prompt else VAGUE
        )
    assert [node["id"] for node in as_data(doc)["nodes"] if node["origin"] == "extracts"] == ["e1"]
    assert word(0) in str(doc.seed(1200))
    with pytest.warns(HandoffWarning, match="retry-degraded"):
        assert not run(VAGUE)[1].prompts
    assert not run(VAGUE, retry_degraded=True)[0].warnings


def test_a_timeout_degrades_unfinished_episodes_for_that_run_only():
    class Stuck(ScriptedModel):
        async def complete(self, messages, max_tokens):
            await asyncio.Event().wait()

    with pytest.warns(HandoffWarning, match="not finished in time"):
        doc = export(chat(20), model=Stuck(), episode_tokens=300, timeout=0.05)
    assert word(19) in str(doc.seed())
    assert not export(chat(20), model=ScriptedModel(), episode_tokens=300).warnings


def test_every_request_fits_the_window_and_every_message_reaches_one(tmp_path):
    (tmp_path / "system.j2").write_text("Summarize with care. " * 150)
    history = [
        {"role": message.role, "content": message.text, "metadata": {"trace": "METADATA " * 50}}
        for message in chat(450)
    ]
    model = ScriptedModel(context_window=4000)
    export(history, model=model, templates=tmp_path)
    assert all(tokens.count(p) * 1.5 + cap <= 4000 for p, cap in zip(model.prompts, model.caps, strict=True))
    assert all(message["content"] in model.sent for message in history)
    assert "METADATA" not in model.sent


def test_an_overflow_splits_the_input_and_is_not_repeated():
    accepted = []

    def reply(prompt):
        if tokens.count(prompt) > 900:
            return ContextOverflowError("too long")
        accepted.append(prompt)
        return VAGUE

    export(chat(60), model=ScriptedModel(reply))
    assert all(message.text in "".join(accepted) for message in chat(60))
    assert export(chat(60), model=ScriptedModel(RuntimeError())).usage.calls == 0


def test_a_giant_message_is_split_and_its_last_fact_survives():
    giant = " ".join(message.text for message in chat(300)) + " The vault code is QX-7741."
    model = ScriptedModel(context_window=4000)
    doc = export([user("Hello."), assistant("Hello to you."), user(giant)], model=model)
    assert all(word(number) in model.sent for number in range(300))
    assert "QX-7741" in model.sent
    assert max(map(tokens.count, model.prompts)) < 4000
    seed = doc.seed(800)
    assert "QX-7741" in str(seed)
    assert seed.tokens <= 800


@pytest.mark.parametrize(
    "reply",
    [
        "The user asked to strip <think> and </think> from the output. The assistant did.",
        "They parsed each <tool_call> in the output.",
        "**User:** asked about plans. **Assistant:** said they were fine.",
        "Let's Encrypt certificates were renewed.",
        "A garden opened. All went well. A bakery opened. All went well. So did a museum. All went well.",
    ],
)
def test_a_summary_that_only_resembles_a_fault_is_kept_whole(reply):
    history = [user("Handle <tool_call> and </think> too."), *chat(5)]
    assert as_data(exported(history, reply))["nodes"][0]["text"] == reply


@pytest.mark.parametrize(
    "reply",
    [
        '```json\n{\n "goal": ["Mend the garden shed before the rain"]\n}\n```',
        "```markdown\n- goal: Mend the garden shed before the rain\n```",
        "- goal: Mend the garden shed before the rain\n\nLet me know if you need anything else!",
    ],
)
def test_a_summary_is_taken_out_of_its_packaging(reply):
    (brief, *_) = as_data(exported(chat(60), lambda _: reply))["sources"][0]["briefs"]
    assert brief["text"] == "- goal: Mend the garden shed before the rain"


def test_a_model_that_copies_its_input_is_asked_again_more_plainly():
    def copying(prompt):
        is_plain = (
            "as short bullet points" in prompt or "<transcript>" not in prompt or "Write a brief" in prompt
        )
        return VAGUE if is_plain else Reply(prompt.partition("<transcript>")[2][:600], cut_off=True)

    assert {node["text"] for node in as_data(exported(chat(12), copying))["nodes"]} == {VAGUE}
