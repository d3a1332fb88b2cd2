"""The real AutoGen Studio, in an environment of its own, with a scripted loopback model."""

import json
import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

from handoff import Store
from tests.frameworks.kit import seeds_in
from tests.support.needs import missing

EXAMPLE = Path(__file__).parents[2] / "examples" / "studio"
ASKED, ASKED_AGAIN = "Think of a name for my boat.", "What name did you give my boat?"
USER = "guestuser@gmail.com"  # Studio's user when it has no sign-in.

# What Studio's page does to start a run. Its environment has the websocket client.
BROWSER = """
import json, sys
from websockets.sync.client import connect

with connect(sys.argv[1], proxy=None) as socket:
    socket.send(sys.stdin.read())
    for message in socket:
        print(message)
        if json.loads(message)["type"] in ("result", "completion", "error"):
            break
"""


def namer(request):
    """Makes a name up when asked for one, and afterwards knows it only from its prompt."""
    if request.messages[-1]["content"] == ASKED:
        return f"Call her Tern-{uuid4().hex[:6]}."
    name = re.search(r"Tern-\w+", request.prompt)
    return f"It was {name[0]}." if name else "I do not know."


@pytest.fixture
def python():
    return os.environ.get("HANDOFF_TEST_STUDIO") or missing("set HANDOFF_TEST_STUDIO: see .ci/studio")


@pytest.fixture
def environment(server, tmp_path):
    """Nothing else is passed on: no keys, proxies or telemetry settings. Studio writes under HOME."""
    server.reply = namer
    kept = {name: os.environ[name] for name in ("PATH", "HANDOFF_HOME")}
    return kept | {"HOME": str(tmp_path), "OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "loopback"}


def assert_the_second_run_recalled_the_first(server, replies):
    first, second = server.requests
    assert replies[1] == replies[0].replace("Call her", "It was")
    assert "Tern" not in first.prompt
    _, seed, request = second.messages
    assert (seed["role"], seeds_in(second), request["content"]) == ("user", 1, ASKED_AGAIN)
    assert [second.prompt.count(text) for text in (ASKED, replies[0], ASKED_AGAIN)] == [1, 1, 1]
    with Store() as store:
        stored = [message.text for message in store.agent("floyd").history().messages]
    assert stored == [ASKED, replies[0], ASKED_AGAIN, replies[1]]


def test_a_second_run_of_studios_team_manager_recalls_the_first(python, environment, server):
    done = subprocess.run([python, EXAMPLE / "two_runs.py"], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_the_second_run_recalled_the_first(server, done.stdout.splitlines())


@contextmanager
def studio(python, environment):
    """A client of Studio's web server, which is killed afterwards with no chance to tidy up."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [python, "-m", "autogenstudio.cli", "ui", "--host", "127.0.0.1", "--port", str(port)]
    process = subprocess.Popen(command, env=environment)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False, timeout=120) as api:
            deadline = time.monotonic() + 300
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.ConnectError):
                    api.get("/health").raise_for_status()
                    break
                time.sleep(0.1)
            yield api
    finally:
        process.kill()
        process.wait()


def ask(python, api, task):
    """Run the saved team in a new session, and give the reply that Studio shows."""
    (team,) = api.get("/teams/", params={"user_id": USER}).json()["data"]
    session = api.post("/sessions/", json={"user_id": USER, "team_id": team["id"]}).json()["data"]
    run = api.post("/runs/", json={"user_id": USER, "session_id": session["id"]}).json()["data"]
    start = json.dumps({"type": "start", "task": task, "files": [], "team_config": team["component"]})
    command = [python, "-c", BROWSER, f"ws://127.0.0.1:{api.base_url.port}/api/ws/runs/{run['run_id']}"]
    shown = subprocess.run(command, input=start, stdout=subprocess.PIPE, text=True, check=True, timeout=300)
    *events, last = map(json.loads, shown.stdout.splitlines())
    assert (last["type"], last.get("status")) == ("result", "complete"), last
    said = [event["data"] for event in events if event["type"] == "message"]
    (reply,) = [message["content"] for message in said if message["source"] == "floyd"]
    return reply


def test_a_run_in_studios_web_server_is_recalled_after_the_server_is_killed(python, environment, server):
    team = json.loads((EXAMPLE / "team.json").read_text())
    with studio(python, environment) as api:
        checked = api.post("/validate/", json={"component": team}).json()
        assert (checked["is_valid"], checked["errors"]) == (True, [])
        api.post("/teams/", json={"user_id": USER, "component": team}).raise_for_status()
        replies = [ask(python, api, ASKED)]
    with studio(python, environment) as api:
        replies.append(ask(python, api, ASKED_AGAIN))
    assert_the_second_run_recalled_the_first(server, replies)


def test_the_memorys_own_tests_pass_on_the_older_autogen_that_studio_needs(python, environment):
    tests = Path(__file__).with_name("test_autogen_store.py")
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "not postgres", tests]
    strict = environment | {"HANDOFF_REQUIRE_ALL": "1"}
    done = subprocess.run(command, env=strict, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
