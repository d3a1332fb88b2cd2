"""Schedules, and what is refused."""

import json
import socket
import sys
from pathlib import Path

import pytest

from handoff.loop import run_sync
from handoff.memory.db import marks
from tests.support.command import run
from tests.support.servers import fresh_database
from tests.support.temporal import stack_fixture, until, write_transcripts  # noqa: F401


def test_a_schedule_is_updated_in_place_and_its_run_reads_and_writes_on_a_worker(stack):
    write_transcripts("ada", "bo")
    first = stack.nightly("--schedule", "0 2 1 1 *", "--model", "openai/outdated", "--json")
    handle = stack.queue.client.get_schedule_handle(f"handoff-nightly-{stack.queue.name}")
    stack.callback(lambda: run_sync(handle.delete()))
    options = ["logs", "--out", "out", "--timezone", "Europe/Oslo", *stack.model_flags]
    second = stack.nightly("--schedule", "30 3 1 1 *", *options)

    assert json.loads(first.out)["timezone"] == "UTC"
    assert "No worker" in first.err
    assert "in Europe/Oslo" in second.out
    assert "-01-01 03:30" in second.out
    assert run_sync(handle.describe()).schedule.policy.catchup_window.days == 365
    assert stack.store.agents() == []

    run_sync(handle.trigger())
    started = until(lambda: run_sync(handle.describe()).info.recent_actions)[0].action
    run_sync(handle.trigger())
    until(lambda: run_sync(handle.describe()).info.num_actions_skipped_overlap)
    stack.start_workers()
    result = run_sync(stack.queue.client.get_workflow_handle(started.workflow_id).result())

    assert (result["totals"]["updated"], result["totals"]["calls"]) == (2, len(stack.model.requests))
    assert (len(list(Path("out").iterdir())), stack.waiting()) == (2, [])


def test_a_worker_on_another_store_is_an_error(stack):
    stack.add("ada")
    stack.start_workers(db=stack.enter_context(fresh_database()))

    outcome = stack.nightly(*stack.model_flags)

    assert outcome.code == 2
    assert "uses another store" in outcome.err
    assert (stack.waiting(), stack.prompts()) == (["ada"], [])


def test_the_workers_model_is_used_only_when_the_run_names_none(stack):
    stack.start_workers(model="openai/workers", api_base=stack.model.url)
    stack.add("ada")
    assert stack.nightly().code == 0
    stack.add("bo")
    assert stack.nightly(*stack.model_flags).code == 0

    assert list(dict.fromkeys(request.body["model"] for request in stack.model.requests)) == [
        "workers",
        "scripted",
    ]


def test_an_option_that_the_worker_cannot_keep_is_bad_usage(stack):
    stack.add("ada")
    stack.start_workers()

    outcome = stack.nightly(*stack.model_flags, "--max-cost", 1)

    assert outcome.code == 2
    assert "price of openai/scripted is unknown" in outcome.err


def test_bad_usage_names_its_cure(stack):
    cures = {
        "postgresql://": ["--db", "memory.db"],
        "HOST:PORT": ["--temporal", f"http://{stack.address}"],
        "give it to each worker": ["--api-base", stack.model.url.replace("//", "//me:secret@")],
        "--rpm is 0": ["--rpm", 0],
        "Temporal refused": ["--schedule", "every night"],
        "cron line": ["--schedule", ""],
    }
    for cure, flags in cures.items():
        outcome = stack.nightly(*flags)
        assert (outcome.code, cure in outcome.err) == (2, True), outcome.err
    assert not Path("memory.db").exists()


@pytest.mark.parametrize("flag", ["--schedule", "--task-queue"])
def test_temporals_options_are_refused_without_it(flag):
    outcome = run("nightly", flag, "0 2 * * *")
    assert (outcome.code, "Add --temporal" in outcome.err) == (2, True)


def test_an_unknown_namespace_is_an_error_for_both_commands(stack, monkeypatch):
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "elsewhere")
    worker, outcome = stack.spawn("worker"), stack.nightly()

    assert (outcome.code, "elsewhere" in outcome.err) == (1, True)
    said = worker.stderr.read()
    assert (worker.wait(), "elsewhere" in said, "Traceback" in said) == (1, True, False)


def test_a_server_that_does_not_answer_is_named(stack):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        outcome = stack.nightly("--temporal", address)

    assert (outcome.code, f"Cannot reach Temporal at {address}" in outcome.err) == (1, True)


def test_a_missing_extra_names_itself(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("handoff.jobs.temporal")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "temporalio", None)

    assert "'temporal' extra" in run("worker", "--temporal", "127.0.0.1:7233").err


def test_a_schedule_made_by_the_first_release_still_fires(stack):
    """Its options in the store and its argument in Temporal are given as that release wrote them."""
    from temporalio.client import Schedule, ScheduleActionStartWorkflow, ScheduleSpec

    write_transcripts("ada")
    plan = dict.fromkeys(["format", "timezone", "out", "focus", "templates"])
    plan |= {"paths": [str(Path("logs").resolve())], "agent_from": "file", "rebuild": False}
    calls = dict.fromkeys(["context_window", "concurrency", "max_cost", "rpm", "tpm"])
    calls |= {"model": stack.model.model, "api_base": stack.model.url}
    order = {"plan": plan | {"episode_tokens": 300}, "calls": calls}
    with stack.store._access.database.write() as connection:
        marks.save(connection, "temporal/schedules/old/order", json.dumps(order))
    argument = {"order": "schedules/old", "name": "", "page_size": 500, "heartbeat_seconds": 20}
    argument |= {"fleet": None, "unfinished": []}
    name = f"handoff-nightly-{stack.queue.name}"
    action = ScheduleActionStartWorkflow("handoff-nightly", argument, id=name, task_queue=stack.queue.name)
    schedule = Schedule(action, ScheduleSpec(cron_expressions=["0 2 1 1 *"]))
    handle = run_sync(stack.queue.client.create_schedule(name, schedule, trigger_immediately=True))
    stack.callback(lambda: run_sync(handle.delete()))

    stack.start_workers()
    until(lambda: [one.consolidated for one in stack.store.agents()] not in ([], [None]))
    assert [(one.messages, one.unsummarized) for one in stack.store.agents()] == [(8, 0)]


def test_a_run_with_no_model_asks_not_even_the_workers_own(stack):
    stack.add("ada")
    stack.start_workers(model=stack.model.model, api_base=stack.model.url)
    assert stack.nightly("--model", "none", "--budget", "500").code == 0
    assert (stack.waiting(), stack.model.requests) == ([], [])
