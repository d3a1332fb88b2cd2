"""A run on Temporal does what one machine does, and tells Temporal only ids and counts."""

import json
import time
from pathlib import Path
from urllib.parse import urlsplit

from sqlalchemy import select

from handoff import load
from handoff.loop import run_sync
from handoff.memory.db.schema import marks
from tests.support.command import run
from tests.support.scripted import VAGUE
from tests.support.temporal import agent_in, reply_to, stack_fixture, write_transcripts  # noqa: F401
from tests.support.wire import Answer, Failure

AGENTS = [f"a{number}" for number in range(7)]
PRICED = "openai/gpt-4o-mini"


def test_the_command_gives_the_report_and_handoffs_of_one_machine(stack):
    write_transcripts("ada", "bo")
    Path("logs/bad.json").write_bytes(b"\0\1")
    options = ["logs", *stack.model_flags, "--focus", "the harbour", "--episode-tokens", 300, "--json"]
    alone = run("nightly", *options, "--db", "alone.db", "--out", "alone")
    asked = sorted(stack.prompts())
    stack.model.requests.clear()
    stack.start_workers(2)

    shared = stack.nightly(*options, "--out", "shared")

    assert (shared.code, alone.code) == (1, 1), shared.err
    assert "Failed: bad.json" in shared.err
    assert json.loads(shared.out) | {"seconds": 0} == json.loads(alone.out) | {"seconds": 0}
    assert sorted(stack.prompts()) == asked
    assert [VAGUE in str(load(path).seed()) for path in Path("shared").iterdir()] == [True, True]

    Path("logs/bad.json").unlink()
    assert stack.nightly(*options).code == 0
    assert len(stack.prompts()) == len(asked)
    with stack.store._access.database.read() as connection:
        assert connection.scalars(select(marks.c.key).where(marks.c.key.startswith("temporal/"))).all() == []


def test_pages_continue_as_new_and_replay(stack):
    from temporalio.worker import Replayer

    from handoff.jobs.temporal.workflow import Nightly

    stack.add(*AGENTS)
    stack.start_workers(2)

    report = stack.run(page_size=2, concurrency=2)

    assert [(one.name, one.status) for one in report.agents] == [(name, "updated") for name in AGENTS]
    assert report.totals.calls == len(stack.prompts()) == len(set(stack.prompts()))
    assert (stack.waiting(), stack.progress[-1]) == ([], (7, 7))
    assert len(stack.histories()) == 5  # Four pages of waiting agents, and one of those with only chores.
    for history in stack.histories():
        run_sync(Replayer(workflows=[Nightly]).replay_workflow(history))


def test_a_slow_agent_does_not_hold_up_the_next_page_and_repeats_no_call(stack):
    def reply(request):
        if agent_in(request) == "slow" and "late" not in map(agent_in, stack.model.requests):
            time.sleep(0.5)
        return reply_to(request)

    stack.add("slow", exchanges=150)
    stack.add("quick", "late")
    stack.model.reply = reply
    stack.start_workers()

    report = stack.run(page_size=2, concurrency=2)

    order = [agent_in(request) for request in stack.model.requests]
    assert "slow" in order[order.index("late") :]
    assert (report.ok, stack.waiting()) == (True, [])
    assert report.totals.calls == len(order)
    episodes = [prompt for prompt in stack.prompts() if VAGUE not in prompt]
    assert len(episodes) == len(set(episodes))


def test_histories_hold_no_name_text_address_or_secret(stack, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-private-key")
    stack.add("ada", "bo")
    stack.model.reply = lambda request: (
        Failure(400, "Cannot take: the garden plan") if agent_in(request) == "bo" else reply_to(request)
    )
    stack.start_workers()

    report = stack.run(page_size=1)

    assert "the garden plan" in report.agents[1].error
    recorded = b"".join(
        event.SerializeToString() for one in stack.histories() for event in one.events
    ).decode("latin-1")
    assert '"agent_id"' in recorded
    database = urlsplit(stack.db)
    private = [
        '"ada"',
        '"bo"',
        "garden",
        "progress on it",
        "a-private-key",
        stack.model.url,
        database.path,
        database.password,
    ]
    assert [text for text in private if text and text in recorded] == []


def test_forget_erases_the_error_texts_that_an_abandoned_run_has_kept(stack, monkeypatch):
    from handoff.jobs.temporal.records import RunRecords

    def kept():
        with stack.store._access.database.read() as connection:
            return " ".join(connection.scalars(select(marks.c.value)))

    monkeypatch.setattr(RunRecords, "erase", lambda _: None)
    stack.add("ada", "bo", "cy")
    stack.model.reply = lambda request: (
        Failure(400, f"Cannot take {agent_in(request)}'s plan")
        if agent_in(request) in ("bo", "cy")
        else reply_to(request)
    )
    stack.start_workers()
    stack.run()
    assert "bo's plan" in kept()

    stack.store.agent("bo").forget()

    assert ("bo's plan" in kept(), "cy's plan" in kept()) == (False, True)


def test_a_failing_agent_is_named_is_not_retried_and_stops_no_other(stack):
    stack.add("ada", "bad", "cy")
    stack.model.reply = lambda request: Failure(400) if agent_in(request) == "bad" else reply_to(request)
    stack.start_workers()

    report = stack.run(concurrency=1)

    assert [one.status for one in report.agents] == ["updated", "failed", "updated"]
    assert (report.ok, report.stopped, stack.waiting()) == (False, None, ["bad"])
    asked = [request.prompt for request in stack.model.requests if agent_in(request)]
    assert len(asked) == len(set(asked))


def test_agents_whose_failures_stopped_a_run_go_last_in_the_next(stack):
    stack.add("bad", "good")
    stack.model.reply = lambda request: Failure(403) if agent_in(request) == "bad" else reply_to(request)
    stack.start_workers()

    assert stack.run(concurrency=1).stopped
    assert "good" in stack.waiting()
    stack.run(concurrency=1)
    assert stack.waiting() == ["bad"]


def test_a_bad_key_stops_the_run_at_once(stack):
    stack.add(*AGENTS)
    stack.model.reply = Failure(401, "Incorrect API key")
    stack.start_workers(2)

    report = stack.run(page_size=3, concurrency=2)

    assert "valid key" in report.stopped
    assert len(stack.model.requests) <= 2
    assert (report.totals.waiting, report.totals.failed) == (7, 0)


def test_concurrency_holds_across_workers_and_a_lone_agent_gets_all_of_it(stack):
    stack.add(*AGENTS, exchanges=12)
    stack.model.latency = 0.1
    stack.start_workers(3, agents=2)
    assert stack.run(concurrency=3).ok
    assert stack.model.most_at_once <= 3

    stack.add("huge", exchanges=40)
    stack.model.most_at_once, stack.model.latency = 0, 0.3
    assert stack.run(concurrency=3).ok
    assert stack.model.most_at_once == 3


def test_max_cost_holds_across_workers_and_the_longest_wait_goes_first(stack):
    names = [f"a{number}" for number in range(9, -1, -1)]
    stack.add(*names)
    stack.model.reply = lambda request: Answer(reply_to(request), output_tokens=request.max_tokens - 1)
    stack.start_workers(3, agents=1)

    report = stack.run(model=PRICED, concurrency=3, max_cost=0.003)

    assert "--max-cost" in report.stopped
    assert report.totals.calls == len(stack.model.requests)
    assert 0.002 < report.totals.cost <= 0.003
    assert names[0] not in stack.waiting()
    assert names[-1] in stack.waiting()
    assert stack.run(model=PRICED).ok
    assert len(stack.prompts()) == len(set(stack.prompts()))
