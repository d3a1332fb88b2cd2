"""kill -9 at random moments."""

import os
import random
import select
import time
from collections import Counter
from itertools import count

from handoff import Store
from handoff.memory.db import schema
from handoff.memory.db.database import Database
from tests.support.processes import PATIENCE, Child, forks_beside_threads
from tests.support.scripted import VAGUE, ScriptedModel, assistant, user

pytestmark = forks_beside_threads

KILLS = 100
AGENTS = 10  # Each is killed ten times, so work resumes on what a kill left, yet stays short.
PADDING = "The orchard plan is on course, and the harbour should open as planned in the spring. " * 6


def append(agent, name):
    agent.append([user(f"ask {name} {PADDING}"), assistant(f"answer {name}")], participants=["john"])


def edit(agent, name):
    agent.blocks["plan"].append(name, limit=100_000)


def consolidate(agent, _):
    model = ScriptedModel(lambda prompt: "none" if prompt.rstrip().endswith("write: none") else VAGUE)
    agent.consolidate(model=model, episode_tokens=300)


STEPS = (append, edit, append, consolidate)


def step_of(name):
    return STEPS[int(name.partition(".")[2]) % len(STEPS)]


def killed_run(agent, life, last, delay):
    """The names of the steps that were acknowledged, and of the one that the kill came in."""
    heard, tell = os.pipe()

    def run():
        for number in count():
            os.write(tell, b".")  # All the earlier steps have returned.
            step_of(f"{life}.{number}")(agent, f"{life}.{number}")

    with Child(run) as child, open(heard, "rb", buffering=0) as progress:  # noqa: PTH123
        os.close(tell)
        for _ in range(last + 1):
            assert select.select([progress], [], [], PATIENCE)[0]
            assert progress.read(1), child.result()
        time.sleep(delay)
        child.kill()
        started = last + 1 + len(progress.readall())
    *acknowledged, cut_short = (f"{life}.{number}" for number in range(started))
    return acknowledged, cut_short


def durations(agent):
    """How long each step takes here, so that kills fall all through it on a machine of any speed."""
    taken = {}
    for step in STEPS * 2:  # The first round warms this process up.
        start = time.perf_counter()
        step(agent, "trial")
        taken[step] = time.perf_counter() - start
    return taken


def views(url):
    database = Database(url)
    with database.read() as connection:
        found = {
            table.name: set(connection.execute(table.select())) for table in (schema.streams, *schema.VIEWS)
        }
        found["words"] = set(connection.exec_driver_sql("SELECT terms FROM handoff_words"))
        if database.path:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
    database.close()
    return found


def stored_names(agent):
    """Those of the appends and of the edits, each in its order."""
    said = [message.text.split()[:2] for message in agent.history().messages]
    assert said[1::2] == [["answer", name] for _, name in said[::2]], "An exchange was stored in part."
    return {append: [name for _, name in said[::2]], edit: agent.blocks["plan"].text.split()}


def test_a_hundred_kills_lose_no_acknowledged_write_and_leave_none_half_done(db_url):
    chance, cut = random.Random(5), Counter()
    with Store(db_url) as store:
        taken = durations(store.agent("trial"))
        agents = [store.agent(f"agent {number}") for number in range(AGENTS)]
        for life in range(KILLS):
            agent, last = agents[life % AGENTS], chance.randrange(len(STEPS))
            before = stored_names(agent)
            acknowledged, cut_short = killed_run(agent, life, last, chance.uniform(0, 2 * taken[STEPS[last]]))
            cut[step_of(cut_short)] += 1
            # A server may still be ending the dead client's commit. Any write waits for that.
            agent.blocks["life"].set(str(life))
            for step, names in stored_names(agent).items():
                sure = before[step] + [name for name in acknowledged if step_of(name) is step]
                assert names == sure or (names == [*sure, cut_short] and step_of(cut_short) is step)
        assert set(cut) == set(STEPS)

        as_left = views(db_url)
        store.replay()
        assert views(db_url) == as_left

        for agent in agents:
            consolidate(agent, "")
            summaries = [event.data for event in agent.log() if event.kind == "summary"]
            covered = sorted(number for summary in summaries for number in summary["messages"])
            assert covered == list(range(1, len(agent.history().messages) + 1))
