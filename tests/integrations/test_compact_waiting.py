"""A slow or broken summarizer does not hold up or break the agent."""

import asyncio
import warnings

import pytest

from handoff import HandoffWarning, InputError, ModelError, acompact, compact
from tests.frameworks.kit import PIN, SUMMARY, Summarizer, words
from tests.integrations.test_compact import SYSTEM, openai_round, rounds, say, size
from tests.support.scripted import ScriptedModel


class Gated(Summarizer):
    """Answers only while its gate is open."""

    def __init__(self):
        super().__init__()
        self.gate = asyncio.Event()

    async def complete(self, messages, max_tokens):
        await self.gate.wait()
        return await super().complete(messages, max_tokens)


async def background_work():
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})


def turn(number):
    return say(("user", "assistant")[number % 2], words(number, 80))


def test_an_object_that_is_no_model_is_refused_before_the_threshold():
    with pytest.raises(InputError, match="is not a model"):
        compact([turn(0)], 3000, model=object())


@pytest.mark.parametrize("cache", [True, False])
def test_the_summary_is_ready_before_the_threshold(cache):
    async def scenario():
        model, messages, compactions = Summarizer(), [SYSTEM], 0
        for number in range(90):
            calls, grown = len(model.prompts), [*messages, turn(number)]
            messages = await acompact(grown, 3000, model=model, cache=cache)
            if messages is not grown:
                compactions += 1
                assert (len(model.prompts), SUMMARY in messages[1]["content"]) == (calls, True)
            await asyncio.sleep(0)
            await background_work()
        return compactions

    assert asyncio.run(scenario()) >= 3


@pytest.mark.parametrize("cache", [True, False])
def test_notes_are_written_as_the_history_grows(cache):
    async def scenario():
        model, messages = Summarizer(), [turn(number) for number in range(60)]
        options = {"model": model, "episode_tokens": 500, "cache": cache}
        await acompact(messages, 8000, **options)
        await asyncio.sleep(0)
        await background_work()
        ahead, model.prompts = model.prompts, []
        await acompact([*messages, say("user", words(999, 2500))], 8000, **options)
        assert 0 < len(model.prompts) < len(ahead)
        assert not set(ahead) & set(model.prompts)

    asyncio.run(scenario())


def test_notes_that_are_being_written_are_not_asked_for_again():
    async def scenario():
        model = Gated()
        for length in (50, 58, 66):
            await acompact([turn(number) for number in range(length)], 8000, model=model, episode_tokens=500)
            await asyncio.sleep(0.05)
        model.gate.set()
        await background_work()
        return model.prompts

    prompts = asyncio.run(scenario())
    assert len(prompts) == len(set(prompts)) > 0


def test_a_summarizer_that_is_down_gives_a_seed_with_no_model_and_a_warning():
    model, messages = ScriptedModel(ModelError("The key is wrong.")), [SYSTEM, *rounds(openai_round, 20)]
    with pytest.warns(HandoffWarning, match="The key is wrong"):
        compacted = compact(messages, 2000, model=model, pins=[PIN])
    assert PIN in compacted[1]["content"]
    assert size(compacted) <= 1000


def test_a_late_summary_takes_its_stand_ins_place():
    async def scenario():
        options = {"model": (model := Gated()), "timeout": 0.05}
        with pytest.warns(HandoffWarning, match="late"):
            messages = await acompact([SYSTEM, *rounds(openai_round, 20)], 2000, **options)
        assert SUMMARY not in messages[1]["content"]
        model.gate.set()
        await background_work()
        _, seed, *tail = await acompact(messages, 2000, **options)
        assert (SUMMARY in seed["content"], tail) == (True, messages[2:])

    asyncio.run(scenario())


def test_a_summarizer_that_still_owes_an_answer_is_not_waited_for_as_long_again():
    async def scenario():
        model = Gated()
        messages = await acompact(rounds(openai_round, 20), 2000, model=model, timeout=0)
        grown = [*messages, *rounds(openai_round, 20, start=20)]
        assert size(await acompact(grown, 2000, model=model, timeout=3600)) <= 1000

    with warnings.catch_warnings(action="ignore"):
        asyncio.run(asyncio.wait_for(scenario(), 60))


def test_a_compaction_pays_for_one_brief():
    model = ScriptedModel(context_window=128_000)
    compact([turn(number) for number in range(131)], 12_000, model=model, cache=False, timeout=600)
    assert sum("Write a brief" in prompt for prompt in model.prompts) == 1


async def grow_to_a_compaction(model_for_turn):
    """The first seed, of a list that grows by turns, with the background work done between them."""
    messages = [SYSTEM]
    for number in range(90):
        grown = [*messages, turn(number)]
        messages = await acompact(grown, 3000, model=model_for_turn(size(grown)), cache=False)
        if messages is not grown:
            return messages[1]["content"]
        await asyncio.sleep(0)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
    raise AssertionError("The list was never compacted.")


def test_a_summary_that_failed_ahead_of_time_is_asked_for_again_at_the_threshold():
    sizes = []
    model = ScriptedModel(lambda _: SUMMARY if sizes[-1] > 3000 else ModelError("Down."))
    assert SUMMARY in asyncio.run(grow_to_a_compaction(lambda size: sizes.append(size) or model))


def test_a_bound_method_is_one_model_although_it_is_a_new_object_each_time():
    class Bot:
        calls = 0

        def summarize(self, prompt):
            self.calls += 1
            return SUMMARY

    one, other = Bot(), Bot()
    kept = one.summarize
    asyncio.run(grow_to_a_compaction(lambda _: kept))
    asyncio.run(grow_to_a_compaction(lambda _: other.summarize))
    assert other.calls == one.calls
