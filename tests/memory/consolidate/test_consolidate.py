import asyncio
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from handoff import HandoffWarning, InputError, ModelError, Store
from handoff.memory.consolidate import batches
from tests.support.scripted import ScriptedModel, chat, word
from tests.support.stored import consolidated, nodes, noting, said, telling, texts
from tests.support.wire import OpenAIServer


def episode_prompts(*models):
    return [prompt for model in models for prompt in model.prompts if "<transcript>" in prompt]


def test_only_new_messages_are_summarized_and_each_once(floyd):
    models = []
    for night in range(12):
        floyd.append(chat(11, start=night * 11))
        models.append(consolidated(floyd))
    tree = nodes(floyd)
    too_short = [node["text"] for node in tree if node["origin"] == "verbatim"]
    sent = "\n".join(episode_prompts(*models) + too_short)
    assert {sent.count(f"plan called {word(number)} ") for number in range(132)} == {1}
    episodes = [(node["start"], node["end"]) for node in tree if not node["layer"]]
    assert [start for start, _ in episodes] == [0, *(end for _, end in episodes[:-1])]
    assert max(node["layer"] for node in tree) == 1
    assert max(len(model.prompts) for model in models) <= 5


def test_an_outage_stores_no_parent_and_the_next_run_equals_an_uninterrupted_one(store):
    broken, smooth = store.agent("broken"), store.agent("smooth")
    for agent in (broken, smooth):
        agent.append(chat(70))
    model = ScriptedModel(lambda prompt: ModelError("down") if f"{word(14)} " in prompt else telling(prompt))
    with pytest.raises(ModelError):
        broken.consolidate(model=model, episode_tokens=300, concurrency=1)
    assert nodes(broken) == []
    assert store.agents()[0].unsummarized == 140
    again, whole = consolidated(broken), consolidated(smooth)
    finished = len(model.prompts) - 1
    assert finished > 0
    assert len(again.prompts) == len(whole.prompts) - finished
    assert nodes(broken) == nodes(smooth)


def test_a_model_with_no_usable_reply_is_an_error_and_moves_nothing(floyd):
    floyd.append(chat(20))
    with pytest.raises(ModelError, match="no usable summary"):
        consolidated(floyd, "")
    assert consolidated(floyd).result.messages == 40


def test_an_unusable_episode_becomes_extracts_until_a_rebuild(floyd):
    floyd.append(chat(30))
    with pytest.warns(HandoffWarning, match="--rebuild"):
        consolidated(floyd, lambda prompt: "" if f"called {word(29)} " in prompt else telling(prompt))
    assert consolidated(floyd).prompts == []
    assert len(episode_prompts(consolidated(floyd, rebuild=True))) == 1


def test_writes_during_a_model_call_all_survive(floyd):
    floyd.append([*chat(10), *said("I live in Oslo.")], conversation="dm", participants=["john"])
    calls = []

    def meddling(prompt):
        calls.append(f"Edit {word(900 + len(calls))}")
        floyd.append(said(calls[-1]), conversation="dm")
        floyd.blocks["john"].append(calls[-1])
        return noting(prompt)

    assert consolidated(floyd, meddling).result.messages == 22
    block = floyd.blocks["john"].get()
    assert "Oslo" in block
    assert all(edit in block and edit in texts(floyd) for edit in calls)
    assert consolidated(floyd).result.messages == 2 * len(calls)


def test_two_jobs_at_once_write_one_summary_for_each_range(db_url):
    class Slow(ScriptedModel):
        async def complete(self, messages, max_tokens):
            await asyncio.sleep(0.01)
            return await super().complete(messages, max_tokens)

    async def both(*agents):
        return await asyncio.gather(*(one.aconsolidate(model=model, episode_tokens=300) for one in agents))

    model = Slow(telling)
    with Store(db_url) as one, Store(db_url) as other:
        one.agent("floyd").append(chat(40))
        done = asyncio.run(both(one.agent("floyd"), other.agent("floyd"), one.agent("floyd")))
    assert sorted(result.messages for result in done) == [0, 0, 80]
    assert len(set(model.prompts)) == len(model.prompts)


def test_a_new_model_or_template_applies_to_new_episodes_until_a_rebuild(floyd):
    floyd.append(chat(20))
    old = len(episode_prompts(consolidated(floyd)))
    Path("episode.j2").write_text("<transcript>{{ text }}</transcript> Sum it up.")
    assert consolidated(floyd, name="newer", templates=".").prompts == []
    with pytest.raises(ModelError):
        consolidated(floyd, ModelError("bad key"), name="newer", rebuild=True)
    assert "An episode went from" in str(floyd.episodes())
    assert len(episode_prompts(consolidated(floyd, "It was redone.", templates=".", rebuild=True))) == old
    assert "An episode went from" not in str(floyd.episodes()) + floyd.export().to_json()
    assert consolidated(floyd, templates=".", rebuild=True).prompts == []


def test_batches_give_the_same_episodes_as_one_pass(store, monkeypatch):
    whole, batched = store.agent("whole"), store.agent("batched")
    for agent in (whole, batched):
        agent.append(chat(90))
    consolidated(whole)
    monkeypatch.setattr(batches, "BATCH", 50)
    assert sum("a brief" in prompt for prompt in consolidated(batched).prompts) == 1
    assert sorted(nodes(batched), key=str) == sorted(nodes(whole), key=str)


def test_conversations_that_interleave_get_episodes_of_their_own(floyd):
    for number in range(4):
        floyd.append(chat(1, start=number), conversation="one")
        floyd.append(chat(1, start=100 + number), conversation="other")
    one, other = episode_prompts(consolidated(floyd))
    assert word(103) not in one
    assert word(3) + " " not in other


def test_episodes_are_cut_at_local_midnight_and_viewed_with_no_call(store):
    floyd = store.agent("floyd", timezone="America/Los_Angeles")
    start = datetime(2026, 3, 1, 7, 30, tzinfo=UTC)  # 23:30 on 28 February there.
    for number, later in enumerate(
        [0, 20, 40, 8 * 24 * 60 - 20]
    ):  # The last is 00:10 after the clocks change.
        time = start + timedelta(minutes=later)
        floyd.append([message.model_copy(update={"time": time}) for message in chat(1, start=number)])
    consolidated(floyd)
    by = {one: {p.name: len(p.episodes) for p in floyd.episodes(one)} for one in ("day", "week", "month")}
    assert by["day"] == {"2026-02-28": 1, "2026-03-01": 1, "2026-03-09": 1}
    assert by["week"] == {"2026-W09": 2, "2026-W11": 1}
    assert by["month"] == {"2026-02": 1, "2026-03": 2}
    with pytest.raises(InputError, match="time zone"):
        store.agent("floyd", timezone="Mars/Olympus")


def test_a_store_remembers_its_model_but_not_one_that_failed(db_url):
    with OpenAIServer("The plans were reviewed.") as server, Store(db_url) as store:
        floyd = store.agent("floyd")
        floyd.append(chat(5))
        floyd.consolidate(model=server.model, api_base=server.url)
        floyd.append(chat(5, start=5))
        with pytest.raises(ModelError):
            consolidated(floyd, ModelError("no such model"))
        before = len(server.requests)
        assert floyd.consolidate().usage.calls == len(server.requests) - before > 0


def test_a_model_object_is_never_replaced_by_a_guess(floyd):
    floyd.append(chat(5))
    consolidated(floyd)
    floyd.append(chat(5, start=5))
    with pytest.raises(InputError, match="Name the model"):
        floyd.consolidate()


def test_progress_counts_messages(floyd):
    floyd.append(chat(20))
    seen = []
    consolidated(floyd, progress=lambda done, total: seen.append((done, total)))
    assert (seen[0], seen[-1]) == ((0, 40), (40, 40))


@pytest.mark.parametrize("bens_day", ["2025-01-01", "2025-03-01"])  # The latest circle goes first.
def test_one_persons_refused_episode_blocks_nobody_else(floyd, monkeypatch, bens_day):
    monkeypatch.setattr("handoff.memory.consolidate.job._AT_ONCE", 1)

    def refusing(prompt):
        return "I'm sorry, I can't." if word(1) + " " in prompt else noting(prompt)

    floyd.append(chat(4, first_day="2025-02-01"), participants=["ana"])
    floyd.append(said("I keep bees.", bens_day), participants=["ben"])
    with pytest.raises(ModelError, match="no usable summary"):
        consolidated(floyd, refusing)
    assert "bees" in floyd.blocks["ben"].get()
    floyd.append(chat(4, start=50), participants=["ben"])
    with pytest.warns(HandoffWarning):
        assert consolidated(floyd, refusing).result.messages == 16


def test_a_backfill_does_not_become_the_state_that_the_brief_ends_on(floyd):
    floyd.append(chat(10, first_day="2026-06-01"))
    consolidated(floyd)
    floyd.append(chat(10, start=50, first_day="2025-01-01"))
    brief = consolidated(floyd).prompts[-1]
    assert brief.rindex("2025-01-01") < brief.index("2026-06-01") < brief.index(chat(10)[-1].text)
