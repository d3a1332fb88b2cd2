"""A night through the library, with scripted models."""

import asyncio
import logging
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from handoff import InputError, ModelError, anightly, load, nightly
from handoff.api.store import Store
from handoff.jobs import due, out, walk
from handoff.jobs.plan import Plan
from handoff.memory.consolidate.model_choice import choose
from handoff.models.client import Client
from tests.support.fleet import fleet, lines, statuses, stored, write
from tests.support.needs import need
from tests.support.scripted import VAGUE, ScriptedModel, chat, to_length, word
from tests.support.wire import Failure, OpenAIServer


def failing_on(*numbers):
    """It fails on these agents of ``fleet``."""
    words = [f"{word(100 * (number + 1))} " for number in numbers]
    return ScriptedModel(lambda prompt: ModelError("No.") if any(w in prompt for w in words) else VAGUE)


def test_only_what_is_new_costs_a_call(db_url):
    first = nightly(fleet(3), db=db_url, model=ScriptedModel())
    assert [(one.added, one.summarized, one.calls) for one in first.agents] == [(8, 8, 2)] * 3
    assert (first.ok, first.totals.updated, first.totals.calls) == (True, 3, 6)

    write("logs/1.jsonl", 50)
    second, idle = ScriptedModel(), ScriptedModel()
    assert statuses(nightly("logs", db=db_url, model=second)) == {"1.jsonl": "updated"}
    assert word(50) in second.sent
    assert word(200) not in second.transcripts
    assert nightly("logs", db=db_url, model=idle).ok
    assert idle.prompts == []


def test_agents_that_a_program_feeds_are_summarized_too(db_url):
    with Store(db_url) as store:
        store.agent("floyd").append(chat(4))
        assert statuses(asyncio.run(anightly(db=store, model=ScriptedModel()))) == {"floyd": "updated"}
        assert store.agents()[0].waiting_since is None


@pytest.mark.parametrize(
    ("db_url", "nights"),
    [("sqlite", range(6)), ("sqlite", [0, 4, 5]), ("postgres", [0, 4, 5])],
    ids=["every night", "three missed", "three missed on postgres"],
    indirect=["db_url"],
)
def test_each_message_is_summarized_once_under_its_local_day(db_url, nights):
    """Clocks in Los Angeles went back on 2 November. In UTC, each 23:30 is in the next day."""
    zone, model = ZoneInfo("America/Los_Angeles"), ScriptedModel()
    days = [datetime(2025, 10, 31, tzinfo=zone) + timedelta(days=day) for day in range(6)]
    Path("logs").mkdir()
    summarized = 0
    for number, day in enumerate(days):
        times = [day.replace(hour=hour, minute=30).astimezone(UTC) for hour in (0, 23) for _ in range(4)]
        said = zip(chat(4, 10 * number), times, strict=True)
        with Path("logs/a.jsonl").open("a") as file:
            file.write(lines(one.model_copy(update={"time": time}) for one, time in said))
        if number in nights:
            summarized += nightly("logs", db=db_url, model=model, timezone=zone.key).totals.summarized
    with Store(db_url) as store:
        document = store.agent("a.jsonl").export()._document
    filed = Counter()
    for node in (node for node in document.nodes if not node.children):
        assert node.first_date == node.last_date
        filed[node.first_date] += node.end - node.start
    assert filed == {day.date().isoformat(): 8 for day in days}
    assert (summarized, stored(db_url)) == (48, {"a.jsonl": (48, 0)})


def test_a_zone_is_given_only_to_stored_agents_without_one():
    late = chat(4, first_day="2025-03-04T07:30:00+00:00")
    with Store() as store:
        agents = store.agent("plain"), store.agent("norse", timezone="Europe/Oslo")
        for agent in agents:
            agent.append(late)
        nightly(db=store, model=ScriptedModel(), timezone="America/Los_Angeles")
        assert [agent.history().messages[0].date for agent in agents] == ["2025-03-03", "2025-03-04"]


@pytest.mark.parametrize("change", ["model", "templates"])
def test_a_new_model_or_template_leaves_old_episodes_until_a_rebuild(change):
    nightly(fleet(2), model=ScriptedModel())
    Path("own").mkdir()
    Path("own/episode.j2").write_text("Retell this briefly. {{ text }}")
    model = ScriptedModel(name="newer" if change == "model" else "scripted")
    options = {"model": model, "templates": "own" if change == "templates" else None}
    write("logs/0.jsonl", 50)
    assert nightly("logs", **options).totals.summarized == 8
    assert word(100) not in model.transcripts
    assert nightly("logs", rebuild=True, **options).totals.summarized == 24
    assert nightly("logs", rebuild=True, **options).agents == ()


def test_a_failing_agent_stops_no_other_and_is_tried_again(db_url):
    report = nightly(fleet(3), db=db_url, model=failing_on(0))
    assert statuses(report) == {"0.jsonl": "failed", "1.jsonl": "updated", "2.jsonl": "updated"}
    assert (report.ok, report.stopped, report.agents[0].error_type) == (False, None, "ModelError")
    assert statuses(nightly("logs", db=db_url, model=ScriptedModel())) == {"0.jsonl": "updated"}


def test_agents_whose_failures_stopped_a_run_go_last_in_the_next():
    options = {"model": failing_on(*range(8)), "concurrency": 1}
    assert "in a row" in nightly(fleet(12), **options).stopped
    nightly("logs", **options)
    assert {name for name, (_, behind) in stored().items() if not behind} == {
        f"{n}.jsonl" for n in range(8, 12)
    }


def test_a_store_that_takes_no_writes_stops_the_run_before_any_call():
    Store("memory.db").close()
    model = ScriptedModel()
    report = nightly(fleet(9), db="sqlite:///memory.db?mode=ro", model=model)
    assert "read-only" in report.stopped
    assert (report.totals.failed, report.totals.waiting, model.prompts) == (5, 4, [])


def test_an_agent_that_the_policy_closes_is_left_alone():
    with Store() as store:
        store.agent("open").append(chat(4)), store.agent("shut").append(chat(4, 10))
    with Store(policy=lambda _, __, topic: not topic.startswith("agents/shut")) as store:
        assert statuses(nightly(db=store, model=ScriptedModel())) == {"open": "updated"}


def test_a_new_embedder_reaches_agents_that_have_nothing_new():
    need("numpy", "embeddings")

    class Embedder:
        name, texts = "scripted", []

        def embed(self, texts):
            self.texts += texts
            return [[1.0, float(len(text))] for text in texts]

    nightly(fleet(2), model=ScriptedModel())
    with Store(embedder=Embedder()) as store:
        assert nightly(db=store, model=ScriptedModel()).totals.calls == 0
        assert len(Embedder.texts) == 16
        chores = due.list_chores(Plan(), Client("none"), Embedder())
        assert due.list_agents(store._access, chores) == ([], [])


def test_the_pages_give_the_longest_wait_first_and_no_latecomer(db_url):
    with Store(db_url) as store:
        store.agent("done").append(chat(4))
        store.agent("done").consolidate(model=ScriptedModel())
        for name in ("c", "a", "d", "b", "e", "c"):
            store.agent(name).append(chat(1))
        cursor, found = due.Cursor(datetime.now(UTC).timestamp()), []
        store.agent("late").append(chat(1))
        owed_documents = due.list_chores(Plan(out="out"), Client("none"))
        assert due.count_agents(store._access, owed_documents, cursor.began) == 7
        assert due.count_agents(store._access, (), cursor.began) == 5
        while cursor:
            page = due.read_page(store._access, (), cursor, limit=2)
            cursor, found = page.next, [*found, *page.names]
    assert found == ["c", "a", "d", "b", "e"]


def test_progress_counts_agents_up_to_all():
    told = []
    nightly(fleet(3), model=ScriptedModel(), progress=lambda *counts: told.append(counts))
    assert told == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_logs_hold_no_message_text_even_if_an_error_does(caplog):
    caplog.set_level(logging.DEBUG)
    model = ScriptedModel(lambda prompt: RuntimeError(word(100)) if word(100) in prompt else VAGUE)
    nightly(fleet(2), model=model)
    assert "'0.jsonl' failed" in caplog.text
    assert "'1.jsonl' is updated" in caplog.text
    assert not any(text in caplog.text for text in (word(100), word(200), VAGUE))


def test_out_holds_each_agents_handoff_and_rewrites_only_the_changed(db_url):
    def written():
        return {path.name: path.stat().st_ino for path in Path("out").iterdir()}

    options = {"db": db_url, "model": ScriptedModel(), "out": "out"}
    nightly(fleet(2), **options)
    before, (same, grown) = written(), map(out.file_name, ("0.jsonl", "1.jsonl"))
    write("logs/1.jsonl", 50)
    nightly("logs", **options)
    assert written().keys() == {same, grown}
    assert [written()[name] == before[name] for name in (same, grown)] == [True, False]
    assert word(53) in load(Path("out", grown)).seed().text


def test_no_name_leaves_the_out_folder_or_shares_a_file():
    names = [
        "a/b",
        "a_b",
        "A_b",
        "../../up",
        "/etc/x",
        ".",
        "日本語",
        "中文",
        "x" * 499 + "y",
        "y" + "x" * 499,
    ]
    with Store() as store:
        for name in names:
            store.agent(name).append(chat(1))
        assert nightly(db=store, model=ScriptedModel(), out="deep/out").ok
    assert len({path.name.lower() for path in Path("deep/out").glob("[!.]*.handoff.json")}) == len(names)


def test_a_handoff_that_was_not_written_is_written_the_next_night(db_url):
    target = Path("out", out.file_name("0.jsonl"))
    target.mkdir(parents=True)
    (first,) = nightly(fleet(1), db=db_url, model=ScriptedModel(), out="out").agents
    assert (first.status, first.summarized) == ("failed", 8)
    target.rmdir()
    (second,) = nightly("logs", db=db_url, model=ScriptedModel(), out="out").agents
    assert (second.status, second.calls, target.is_file()) == ("updated", 0, True)


@pytest.mark.parametrize(
    ("db_url", "rebuild"), [("sqlite", False), ("sqlite", True), ("postgres", True)], indirect=["db_url"]
)
def test_a_dry_run_counts_the_real_runs_calls_and_changes_nothing(db_url, rebuild):
    nightly(fleet(3), db=db_url, model=ScriptedModel(name="older"))
    write("logs/0.jsonl", 1000, exchanges=60), write("logs/new.jsonl", 50)
    Path("logs/bad").write_bytes(bytes(range(256)))
    model = ScriptedModel(to_length)
    options = {"model": model, "episode_tokens": 300, "rebuild": rebuild, "timezone": "Asia/Tokyo"}
    with Store(db_url) as store:
        store.agent("floyd").append(chat(4, 60))
        before = store.agents(), store.agent("0.jsonl").log()
        dry = nightly("logs", db=store, dry_run=True, out="out", **options)
        assert (store.agents(), store.agent("0.jsonl").log()) == before
        assert (model.prompts, Path("out").exists(), dry.dry_run) == ([], False, True)
        real = nightly("logs", db=store, **options)
    assert statuses(dry) == statuses(real)
    assert (dry.totals.added, dry.totals.summarized) == (real.totals.added, real.totals.summarized)
    assert abs(dry.totals.calls - real.totals.calls) <= 1  # How many briefs there are goes by the notes.
    assert real.totals.calls > 10


@pytest.mark.parametrize(
    "bad",
    [{"agent_from": "host"}, {"format": "morse"}, {"timezone": "Mars"}, {"out": "logs/0.jsonl"}, {"rpm": 0}],
    ids=lambda bad: next(iter(bad)),
)
def test_a_bad_argument_is_refused_before_anything_is_stored(bad):
    with pytest.raises(InputError):
        nightly(fleet(1), model=ScriptedModel(), **bad)
    assert stored() == {}


def test_the_tau_bench_runs_go_through(corpus):
    runs = corpus / "openai-chat" / "tau-airline-runs.jsonl"
    report = nightly(runs, model=ScriptedModel(), out="out")
    count = len(runs.read_text().splitlines())
    assert (report.ok, report.totals.updated, len(list(Path("out").iterdir()))) == (True, count, count)
    assert report.totals.summarized == report.totals.added > 10 * count
    assert nightly(runs, model=ScriptedModel()).agents == ()


def refusing(failure, *numbers):
    words = [f"{word(100 * (number + 1))} " for number in numbers]
    return OpenAIServer(lambda prompt: failure if any(one in str(prompt) for one in words) else VAGUE)


@pytest.mark.parametrize(
    ("failure", "bad"),
    [
        (Failure(400, "Blocked by the content policy."), range(8)),
        (Failure(403, "Blocked by a firewall."), [0]),
    ],
    ids=["content filter", "firewall"],
)
def test_refused_agents_at_the_head_of_the_line_are_named_and_starve_nobody(failure, bad):
    logs, named = fleet(12), set()
    with refusing(failure, *bad) as server:
        for _ in range(3):
            report = nightly(logs, model=server.model, api_base=server.url, concurrency=1)
            named |= {one.name for one in report.agents if one.status == "failed"}
    assert named == {f"{number}.jsonl" for number in bad}
    assert {name for name, (_, waiting) in stored().items() if waiting} == named


def test_a_model_that_writes_only_rubbish_is_not_paid_for_the_whole_fleet():
    report = nightly(fleet(30), model=ScriptedModel(""), concurrency=1)
    assert "no usable summary" in report.stopped
    assert 20 <= report.totals.failed < 25


def test_a_model_named_on_an_idle_night_is_the_one_used_next_and_keeps_its_address():
    with OpenAIServer(VAGUE) as old, OpenAIServer(VAGUE) as new:
        nightly(fleet(1), model=old.model, api_base=old.url)
        nightly("logs", model="openai/newer", api_base=new.url)
        before = len(old.requests)
        write("logs/0.jsonl", 50)
        assert nightly("logs").totals.calls == len(new.requests) == 2
        assert len(old.requests) == before
        with Store() as store:
            assert choose(store._access, "openai/newer").client.identity.endswith(new.url)


def test_the_other_way_of_naming_agents_is_refused_for_files_already_stored(monkeypatch):
    monkeypatch.setattr(walk, "SETTLING_SECONDS", 0)
    nightly(fleet(2), model=ScriptedModel(), agent_from="dir")
    with pytest.raises(InputError, match="--agent-from dir"):
        nightly("logs", model=ScriptedModel())


def test_links_into_a_hidden_folder_are_read_once_and_an_empty_file_is_no_failure():
    target = write("logs/.data/ann.jsonl").resolve()
    for name in ("ann.jsonl", "latest.jsonl"):
        Path("logs", name).symlink_to(target)
    Path("logs/new.jsonl").touch()
    assert statuses(nightly("logs", model=ScriptedModel())) == {
        "ann.jsonl": "updated",
        "new.jsonl": "unchanged",
    }


def test_an_embedders_bad_key_stops_the_run_and_holds_back_no_summary():
    need("numpy", "embeddings")

    class Refused:
        name = "refused"

        def embed(self, texts):
            raise ModelError("Access was refused.")

    with Store(embedder=Refused()) as store:
        report = nightly(fleet(12), db=store, model=ScriptedModel(), concurrency=1, out="out")
    assert "Access was refused" in report.stopped
    assert 0 < len(list(Path("out").iterdir())) == report.totals.summarized // 8 < 12


def test_a_run_with_no_model_summarizes_every_agent_by_code():
    estimate = nightly(fleet(2), model="none", dry_run=True)
    report = nightly("logs", model="none")
    assert (estimate.totals.calls, report.ok, report.totals.calls, report.totals.summarized) == (
        0,
        True,
        0,
        16,
    )
    assert nightly("logs").model == "none"


@pytest.mark.parametrize("participants", [None, ["ann"]])
def test_a_second_night_with_no_model_changes_nothing(db_url, participants):
    nightly(fleet(2), db=db_url, model="none", participants=participants, out="monday")
    report = nightly("logs", db=db_url, model="none", participants=participants, out="tuesday")
    assert (report.ok, report.totals.updated) == (True, 0)
    assert not list(Path("tuesday").glob("*"))


def test_the_first_night_with_a_model_replaces_the_extracts_of_agents_with_nothing_new(db_url):
    nightly(fleet(2), db=db_url, model="none")
    estimate = nightly("logs", db=db_url, model=ScriptedModel(), dry_run=True)
    report = nightly("logs", db=db_url, model=ScriptedModel())
    assert estimate.totals.summarized == report.totals.summarized == 16
    assert nightly("logs", db=db_url, model=ScriptedModel()).totals.calls == 0
