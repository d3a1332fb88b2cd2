"""Many processes and threads on one store."""

import gc
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from handoff import Store, StoreError
from handoff.memory.db.database import Database
from tests.support.processes import PATIENCE, Child, forking, forks_beside_threads, in_a_child
from tests.support.scripted import VAGUE, ScriptedModel, assistant, chat, user

pytestmark = forks_beside_threads

WORKERS, ROUNDS, TASKS = 8, 6, 10


def texts(agent):
    return [message.text for message in agent.history().messages]


def work(store, worker, together):
    """Append and edit, then race for every task. Returns the tasks that it won."""
    agent, board = store.agent("floyd"), store.acting_as(f"worker {worker}").whiteboard("crew")
    try:
        for turn in range(ROUNDS):
            name = f"{worker}.{turn}"
            agent.append([user(f"ask {name}"), assistant(f"answer {name}")])
            agent.blocks["plan"].append(f"open {name}")
            agent.blocks["plan"].replace(f"open {name}", f"done {name}")
        for task in range(worker, TASKS, WORKERS):
            board.add_task(f"task {task}")
    finally:  # Or one worker's failure would leave the others waiting.
        together.wait(PATIENCE)
    return [item.id for item in board.items() if board.claim(item.id)]


def assert_nothing_is_lost(store, won):
    agent, said = store.agent("floyd"), texts(store.agent("floyd"))
    names = [f"{worker}.{turn}" for worker in range(WORKERS) for turn in range(ROUNDS)]
    asked = [text.removeprefix("ask ") for text in said[::2]]
    assert sorted(asked) == names
    assert said[1::2] == [f"answer {name}" for name in asked]
    assert sorted(asked, key=lambda name: name[0]) == names  # Each worker's own order.
    assert sorted(agent.blocks["plan"].text.splitlines()) == [f"done {name}" for name in names]
    assert len(agent.blocks["plan"].history()) == 2 * len(names)
    winners = sorted((task, f"worker {worker}") for worker, tasks in enumerate(won) for task in tasks)
    assert len(winners) == TASKS
    assert winners == [(item.id, item.claimed_by) for item in store.whiteboard("crew").items()]


def test_eight_processes_make_one_store_and_lose_nothing_while_a_reader_misses_no_event(db_url):
    start, together, ended = forking.Barrier(WORKERS + 1), forking.Barrier(WORKERS), forking.Event()

    def write(worker):
        start.wait(PATIENCE)
        with Store(db_url) as store:
            return work(store, worker, together)

    def follow():
        start.wait(PATIENCE)
        seen, is_last = [], False
        with Store(db_url) as store:
            while not is_last:
                is_last = ended.wait(0.002)
                seen += store.agent("floyd").log(after=seen[-1].id if seen else 0)
        return seen

    with ExitStack() as stack:
        reader = stack.enter_context(Child(follow))
        writers = [stack.enter_context(Child(write, worker)) for worker in range(WORKERS)]
        won = [writer.result() for writer in writers]
        ended.set()
        seen = reader.result()

    with Store(db_url) as store:
        assert_nothing_is_lost(store, won)
        assert seen == store.agent("floyd").log()


def test_eight_threads_share_one_store_and_lose_nothing(db_url):
    together = threading.Barrier(WORKERS)
    with Store(db_url) as store, ThreadPoolExecutor(WORKERS) as pool:
        won = list(pool.map(lambda worker: work(store, worker, together), range(WORKERS)))
        assert_nothing_is_lost(store, won)


def test_two_processes_that_consolidate_one_agent_summarize_each_message_once(db_url):
    start = forking.Barrier(2)

    def consolidate():
        start.wait(PATIENCE)
        return store.agent("floyd").consolidate(model=ScriptedModel(), episode_tokens=300)

    with Store(db_url) as store:
        store.agent("floyd").append(chat(20))
        with Child(consolidate) as one, Child(consolidate) as other:
            idle, busy = sorted([one.result(), other.result()], key=lambda done: done.messages)
    assert (idle.messages, idle.usage.calls, busy.messages) == (0, 0, 40)


@pytest.mark.parametrize("is_reopened", [False, True], ids=["the same store", "a new store"])
def test_a_forked_child_keeps_its_writes_when_the_parent_closes_the_store(db_url, is_reopened):
    step = forking.Barrier(2)

    def write():
        agent = (Store(db_url) if is_reopened else store).agent("floyd")
        agent.append(user("two"))
        step.wait(PATIENCE)
        step.wait(PATIENCE)
        agent.append(user("three"))

    store = Store(db_url)
    store.agent("floyd").append(user("one"))
    with Child(write) as child:
        step.wait(PATIENCE)
        store.close()
        step.wait(PATIENCE)
        child.result()
    with store:
        assert texts(store.agent("floyd")) == ["one", "two", "three"]


def test_a_child_that_closes_the_store_leaves_its_parents_transaction_and_locks_alone(db_url):
    def close():
        database.close()
        gc.collect()
        return database.locks.take(1)

    database = Database(db_url)
    assert database.locks.take(1)
    with database.read() as connection:
        assert in_a_child(close) is False
        assert connection.exec_driver_sql("SELECT count(*) FROM handoff_events").scalar() == 0
    database.locks.release(1)
    assert in_a_child(lambda: database.locks.take(1))
    database.close()


def test_forks_beside_a_writing_thread_lose_nothing(db_url):
    stop = threading.Event()

    def keep_writing():
        count = 0
        while not stop.is_set():
            agent.append(user(f"thread {count}"))
            count += 1
        return [f"thread {number}" for number in range(count)]

    with Store(db_url) as store, ThreadPoolExecutor(1) as pool:
        agent = store.agent("floyd")
        agent.append(user("first"))
        writer = pool.submit(keep_writing)
        try:
            for number in range(5):
                in_a_child(agent.append, user(f"child {number}"))
        finally:
            stop.set()
        expected = ["first", *writer.result(), *(f"child {number}" for number in range(5))]
        assert sorted(texts(agent)) == sorted(expected)


def test_a_child_forked_inside_a_sqlite_transaction_is_refused_that_store(tmp_path):
    def reopen():
        with pytest.raises(StoreError, match="forked in the middle of a call"):
            Store(database.path)
        with Store(tmp_path / "other.db") as other:
            return other.agents()

    database = Database(tmp_path / "memory.db")
    with database.read():
        assert in_a_child(reopen) == []
    database.close()


def test_a_lock_has_one_holder_even_within_a_process(db_url):
    one, other = Database(db_url), Database(db_url)
    assert one.locks.take(1)
    assert (one.locks.take(1), other.locks.take(1), other.locks.take(2)) == (False, False, True)
    assert in_a_child(lambda: other.locks.take(1)) is False  # Those attempts did not undo it.
    one.locks.release(1)
    assert other.locks.take(1)
    for number in (1, 2):
        other.locks.release(number)


def test_processes_that_race_for_a_lock_never_hold_it_together(db_url, tmp_path):
    def race():
        for _ in range(40):
            while not database.locks.take(1):
                pass
            (tmp_path / "inside").mkdir()
            time.sleep(0.001)
            (tmp_path / "inside").rmdir()
            database.locks.release(1)
        return "alone"

    database = Database(db_url)
    with Child(race) as one, Child(race) as two, Child(race) as three:
        assert [child.result() for child in (one, two, three)] == ["alone"] * 3


def test_a_killed_holder_frees_its_agent_though_its_own_child_lives_on(db_url):
    holding = forking.Semaphore(0)
    stays, leaves = os.pipe()

    def hang(_):
        if not os.fork():
            os.close(leaves)
            holding.release()
            os.read(stays, 1)
            os._exit(0)
        time.sleep(PATIENCE)
        return VAGUE

    def consolidate(reply):
        return store.agent("floyd").consolidate(model=ScriptedModel(reply)).messages

    with Store(db_url) as store, open(stays), open(leaves, "w"):  # noqa: PTH123
        store.agent("floyd").append(chat(20))
        with Child(consolidate, hang) as holder:
            assert holding.acquire(timeout=PATIENCE)
            assert not Database(db_url).locks.take(1)
            holder.kill()
        assert in_a_child(consolidate, VAGUE) == 40


def test_a_sqlite_store_at_rest_is_one_private_file(tmp_path):
    with Store(tmp_path / "memory.db") as store:
        for name in ("floyd", "mabel"):
            store.agent(name).append(chat(20))
            assert store.agent(name).consolidate(model=ScriptedModel()).messages == 40
    assert [(path.name, path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("memory.db", 0o600)]
