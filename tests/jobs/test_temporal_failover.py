"""Workers die, stop and wait for one another, and no agent is lost."""

import signal
import threading
from collections import Counter
from urllib.parse import urlsplit

import pytest

from handoff.loop import run_sync
from tests.support.scripted import VAGUE
from tests.support.servers import address
from tests.support.temporal import PATIENCE, agent_in, reply_to, stack_fixture, until  # noqa: F401


@pytest.fixture
def held_call(stack):
    """Two agents, and a model that holds back its fourth reply until ``release`` is set."""
    arrived, release = threading.Event(), threading.Event()

    def reply(request):
        if len(stack.model.requests) == 4 and not arrived.is_set():
            arrived.set()
            release.wait(PATIENCE)
        return reply_to(request)

    stack.add("ada", exchanges=40)
    stack.add("bo")
    stack.model.reply = reply
    yield arrived, release
    release.set()


def repeated(stack):
    counts = Counter(prompt for prompt in stack.prompts() if VAGUE not in prompt)
    return [prompt for prompt, count in counts.items() if count > 1]


def test_a_killed_workers_agent_is_taken_over_and_only_the_call_in_flight_is_repeated(stack, held_call):
    doomed = stack.spawn("worker")
    report = stack.submit(concurrency=1, heartbeat_seconds=4)
    assert held_call[0].wait(PATIENCE)

    doomed.kill()
    stack.start_workers()

    assert report.result(PATIENCE).ok
    assert stack.waiting() == []
    assert repeated(stack) == [stack.prompts()[3]]
    assert report.result().totals.summarized == 88


def test_sigterm_lets_the_call_in_flight_finish_and_hands_the_rest_on(stack, held_call):
    arrived, release = held_call
    leaving = stack.spawn("worker")
    report = stack.submit(concurrency=1)
    assert arrived.wait(PATIENCE)

    leaving.terminate()
    assert any("Stopping" in line for line in leaving.stderr)
    stack.model.latency = 0.5
    release.set()
    assert leaving.wait(PATIENCE) == 0
    assert stack.waiting() == ["ada", "bo"]
    stack.model.latency = 0
    stack.start_workers()

    assert report.result(PATIENCE).totals.calls == len(stack.prompts())
    assert (stack.waiting(), repeated(stack)) == ([], [])


def test_an_agent_that_another_job_holds_is_done_once_that_lets_go(stack):
    stack.add("held", "free")
    with stack.store.agent("held")._stream.read() as transaction:
        number, locks = transaction.id, stack.store._access.database.locks
    assert locks.take(number)
    stack.start_workers()

    report = stack.submit()
    until(lambda: (1, 2) in stack.progress)
    assert "held" not in map(agent_in, stack.model.requests)
    locks.release(number)

    assert report.result(PATIENCE).totals.updated == 2


def test_with_no_worker_the_follower_says_so_and_the_run_outlives_its_ctrl_c(stack):
    stack.add("ada")
    follower = stack.spawn("nightly", *stack.model_flags)
    assert f"No worker is taking work from the task queue {stack.queue.name}" in follower.stderr.readline()

    follower.send_signal(signal.SIGINT)

    assert "The run goes on" in follower.stderr.read()
    assert follower.wait(PATIENCE) == 130
    stack.start_workers()
    until(lambda: not stack.waiting())


def test_a_run_that_is_cancelled_in_temporal_reports_what_is_left(stack, held_call):
    stack.start_workers()
    report = stack.submit(concurrency=1)
    assert held_call[0].wait(PATIENCE)

    run_sync(stack.submission.handle.cancel())

    assert "ended early in Temporal" in report.result(PATIENCE).stopped
    assert report.result().totals.waiting == 2


def test_a_run_waits_out_an_outage_of_the_store(stack, held_call, caplog):
    import psycopg

    arrived, release = held_call
    stack.start_workers()
    report = stack.submit(concurrency=1)
    assert arrived.wait(PATIENCE)

    name = urlsplit(stack.db).path[1:]
    with psycopg.connect(address("HANDOFF_TEST_POSTGRES"), autocommit=True) as server:
        server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        server.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])
        release.set()
        until(lambda: "met a StoreError" in caplog.text)
        server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")

    assert report.result(PATIENCE).ok
    assert stack.waiting() == []
    assert name.encode() not in b"".join(event.SerializeToString() for event in stack.histories()[0].events)
