import io
import json

import pytest

from handoff import BudgetError, inject
from tests.frameworks.kit import FACT, PIN, exported, parent, seeds_in, words
from tests.frameworks.live import import_loopgpt


def thinks(text):
    return json.dumps(
        {"thoughts": {"text": text, "speak": text}, "command": {"name": "do_nothing", "args": {}}}
    )


@pytest.fixture
def loopgpt(server, monkeypatch):
    server.reply = thinks("Noted.")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    return import_loopgpt(monkeypatch)


def test_one_agent_seeds_several_and_the_seed_survives_save_and_load(loopgpt, server):
    server.reply = thinks(f"{FACT} I found it with loop-key-0123456789.")
    scout = loopgpt.Agent(name="scout", goals=["Find the vault code."], tools=[])
    scout.chat("Start.")
    doc = exported(scout, pins=[PIN])
    assert "loop-key" not in doc.to_json()

    server.reply = thinks("Noted.")
    new, running = (loopgpt.Agent(name=name, tools=[]) for name in ("new", "running"))
    running.chat("Hello.")
    for child in (new, running):
        inject(doc, into=inject(doc, into=child, budget=800), budget=1000)
        child.save(saved := io.StringIO())
        loaded = loopgpt.Agent.load(io.StringIO(saved.getvalue()))
        loaded.chat("What is the code?")
        assert (server.last.prompt.count(FACT), seeds_in(server.last)) == (1, 1)
        assert exported(loaded).pins == (PIN,)


def test_a_seed_that_would_overflow_the_agents_window_is_refused(loopgpt):
    agent = loopgpt.Agent(tools=[])
    with pytest.raises(BudgetError, match="smaller budget"):
        inject(parent(words(1, 3000)), into=agent, budget=20_000)
    assert agent.constraints == []
