"""A store, a task queue and a scripted model of a test's own, on the real servers."""

import asyncio
import json
import re
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from handoff import Store
from handoff.jobs.plan import Plan
from handoff.loop import run_sync, shared_loop
from tests.support.command import run
from tests.support.needs import need
from tests.support.scripted import ROOT, VAGUE, chat
from tests.support.wire import OpenAIServer

need("temporalio", "temporal")

from handoff.jobs.temporal.connection import connect, shared_store  # noqa: E402
from handoff.jobs.temporal.order import plan_for_workers  # noqa: E402
from handoff.jobs.temporal.submit import Submission  # noqa: E402
from handoff.jobs.temporal.worker import make_worker  # noqa: E402

PATIENCE = 120  # Seconds before a test that hangs fails.
EPISODE_TOKENS = 300


def until(is_done):
    deadline = time.monotonic() + PATIENCE
    while not (value := is_done()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def messages_of(agent, exchanges=4):
    """Each message names its agent, so that a request shows whom it is for."""
    return [{"role": one.role, "content": f"{one.text} (about-{agent}.)"} for one in chat(exchanges)]


def agent_in(request):
    found = re.search(r"about-(\w+)\.", request.prompt)
    return found and found[1]


def reply_to(request):
    """It names the agent again, so that no two agents ever send the same prompt."""
    return f"{VAGUE} It was about-{agent_in(request)}." if agent_in(request) else VAGUE


def write_transcripts(*agents):
    Path("logs").mkdir(exist_ok=True)
    for agent in agents:
        Path("logs", f"{agent}.json").write_text(json.dumps(messages_of(agent)))


class Stack(ExitStack):
    def __init__(self, address, db):
        super().__init__()
        self.address, self.db = address, db
        self.queue = run_sync(connect(address, f"test-{uuid.uuid4().hex}"))
        self.store = self.enter_context(Store(db))
        self.model = self.enter_context(OpenAIServer(reply_to))
        self.flags = ["--temporal", address, "--task-queue", self.queue.name, "--db", db]
        self.model_flags = ["--model", self.model.model, "--api-base", self.model.url]

    def add(self, *agents, exchanges=4):
        for agent in agents:
            self.store.agent(agent).append(messages_of(agent, exchanges))

    def waiting(self):
        return [status.name for status in self.store.agents() if status.waiting_since]

    def prompts(self):
        return [request.prompt for request in self.model.requests]

    def start_workers(self, count=1, db=None, agents=100, **defaults):
        """In this process, each with its own connections and model client."""

        async def start(access):
            worker = make_worker(await connect(self.address, self.queue.name), access, defaults, agents)
            return worker, asyncio.create_task(worker.run())

        for _ in range(count):
            worker, _running = run_sync(start(self.enter_context(shared_store(db or self.db))))
            self.callback(lambda worker=worker: run_sync(worker.shutdown()))

    def spawn(self, *arguments):
        """A real process of the command."""
        command = [sys.executable, "-m", "handoff", *arguments, *self.flags]
        process = self.enter_context(subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True))
        self.callback(process.kill)
        return process

    def nightly(self, *arguments):
        return run("nightly", *self.flags, *arguments)

    def submit(self, page_size=500, heartbeat_seconds=20, **calls):
        """A future of the report. ``self.submission`` is the run."""
        calls = {
            "model": self.model.model,
            "api_base": self.model.url,
            "episode_tokens": EPISODE_TOKENS,
        } | calls
        self.submission = Submission(
            self.queue,
            self.store._access,
            plan_for_workers(Plan(options=calls)),
            page_size=page_size,
            heartbeat_seconds=heartbeat_seconds,
        )
        self.progress = []
        work = self.submission.carry_out(lambda *counts: self.progress.append(counts), lambda _: None)
        report = asyncio.run_coroutine_threadsafe(work, shared_loop())
        self.callback(report.cancel)
        return report

    def run(self, **options):
        return self.submit(**options).result(PATIENCE)

    def histories(self):
        """Those of the last submitted run, in order."""
        client, handle = self.queue.client, self.submission.handle
        found, run_id = [], handle.first_execution_run_id
        while run_id:
            found.append(run_sync(client.get_workflow_handle(handle.id, run_id=run_id).fetch_history()))
            run_id = (
                found[-1].events[-1].workflow_execution_continued_as_new_event_attributes.new_execution_run_id
            )
        return found


@pytest.fixture(name="stack")
def stack_fixture(temporal_address, postgres_url):
    with Stack(temporal_address, postgres_url) as stack:
        yield stack
