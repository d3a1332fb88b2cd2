"""Each recipe in docs/recipes.md runs as it is written, on a scripted model, and does what it says."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from handoff import tokens
from tests.hosts.kit import claude_session, project, scratch_home  # noqa: F401
from tests.support.command import run
from tests.support.scripted import EXAMPLE, ROOT, VAGUE
from tests.support.wire import OpenAIServer

PAGE = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")
RECIPES = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])

pytestmark = pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")


@pytest.fixture(autouse=True)
def summarizer(monkeypatch):
    with OpenAIServer(VAGUE) as server:
        monkeypatch.setenv("HANDOFF_MODEL", server.model)
        monkeypatch.setenv("HANDOFF_API_BASE", server.url)
        yield server


def code_of(title, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", RECIPES[title], re.DOTALL))


def run_python(title, reply, **given):
    """The recipe's names, and the text of each request that it gave to ``chat``."""
    requests = []

    def chat(messages):
        requests.append("\n".join(message["content"] for message in messages))
        return reply(len(requests))

    names = {"chat": chat, **given}
    exec(code_of(title, "python"), names)
    return names, requests


def run_commands(title):
    outcomes = [run(*shlex.split(line, comments=True)[1:]) for line in code_of(title, "sh").splitlines()]
    assert [outcome.err for outcome in outcomes if outcome.code] == []
    return [outcome.out for outcome in outcomes]


def test_children_get_their_own_tasks_and_the_lead_hears_what_each_did():
    shutil.copytree(EXAMPLE.parent, "examples")
    names, requests = run_python("Spawn children and hear back", lambda number: f"I filed DONE-{number}00.")
    for request, task in zip(requests, names["tasks"].values(), strict=True):
        assert task in request
        assert "Do not deploy to production." in request
    heard = names["lead"][-1]["content"]
    assert all(text in heard for text in ("DONE-100", "DONE-200", *names["tasks"]))
    assert "SUP-4172" in requests[0]
    assert "SUP-4172" not in heard


def test_a_long_run_stays_within_its_window_and_keeps_its_pin():
    inbox = [f"Look into ticket T-{number}." for number in range(100, 112)]
    reply = " ".join(f"Line {number} of the report is fine." for number in range(100))
    names, requests = run_python("Keep a long-running agent within its window", lambda _: reply, inbox=inbox)
    assert tokens.count(reply) * len(inbox) > names["WINDOW"]
    assert max(map(tokens.count, requests)) <= names["WINDOW"]
    assert "Never refund over 100 euros." in requests[-1]
    assert inbox[-1] in requests[-1]


def test_a_claude_session_goes_on_in_codex(project):  # noqa: F811
    claude_session(project, "3f2a", "Rename the billing module to invoices.")
    listed, continued, setup = run_commands("Switch coding agents")
    assert "claude:3f2a" in listed
    assert all(text in continued for text in ("codex", "Rename the billing module", "Finish the tests"))
    assert "PreCompact" in setup


def test_the_bot_remembers_a_person_and_tells_nobody_else():
    names, (_, to_mary, to_john) = run_python("A bot that remembers people", lambda _: "Noted.")
    assert "Guinness" in to_john
    assert "Guinness" not in to_mary
    assert "I keep the bar" in to_mary
    assert "Guinness" not in str(names["floyd"].resume())


def test_the_nightly_job_gives_a_digest_and_a_search():
    Path("logs").mkdir()
    turns = {"user": "Take the Redis lock out of the job.", "assistant": "I removed it from reminders.py."}
    Path("logs/rentals.json").write_text(json.dumps([{"role": who, "content": turns[who]} for who in turns]))
    *_, digest, found, agents = run_commands("A nightly job")
    assert all("rentals.json" in page for page in (digest, found, agents))
    assert "reminders.py" in digest
    assert len(list(Path("handoffs").glob("*.handoff.json"))) == 1
