"""The examples, run as they are, with their model's address set to a loopback server."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from handoff import tokens
from tests.frameworks.kit import FACT, SUMMARY, Call, parent, seeds_in, words
from tests.frameworks.live import import_loopgpt
from tests.support.needs import need
from tests.support.wire import OpenAIServer

EXAMPLES = Path(__file__).parents[2] / "examples" / "frameworks"
LAST_LINE = "and gulls file the morning's report."


@pytest.fixture
def summarizer():
    with OpenAIServer(SUMMARY) as running:
        yield running


@pytest.fixture
def run(server, summarizer, monkeypatch, capsys):
    def example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "loopback")
    monkeypatch.setenv("HANDOFF_MODEL", summarizer.model)
    monkeypatch.setenv("HANDOFF_API_BASE", summarizer.url)
    return example


def test_a_new_autogen_agent_in_a_new_process_has_the_poems_last_line_exactly_once(run, server):
    need("autogen_ext.models.openai", "autogen")
    poem = (
        f"The lamp turns over the sound,\nthe keeper has gone to bed,\nthe tide signs the sand,\n{LAST_LINE}"
    )
    server.reply = [poem, "It was about gulls."]
    run("with_autogen.py", "write")
    command = [sys.executable, str(EXAMPLES / "with_autogen.py"), "recall"]
    assert (
        subprocess.run(command, capture_output=True, text=True, check=True).stdout == "It was about gulls.\n"
    )
    assert server.last.messages[-1]["content"] == "What was the last line of the poem you wrote?"
    assert server.last.prompt.count(LAST_LINE) == 1


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("with_langgraph.py", "langchain_openai", "langchain"),
        ("with_openai_agents.py", "agents", "openai-agents"),
        ("with_pydantic_ai.py", "pydantic_ai", "pydantic-ai"),
    ],
)
def test_the_child_in_an_example_is_told_the_parents_fact(run, server, name, module, extra):
    need(module, extra)
    assert run(name) == "Noted.\n"
    assert (seeds_in(server.last), server.last.prompt.count("birch-07")) == (1, 1)


def test_the_plain_loop_runs_the_models_search(run, server):
    server.reply = [Call(name="search", arguments={"query": "staging"}), "Birch."]
    assert run("plain_loop.py") == "Birch.\n"
    assert "birch-07" in server.last.messages[-1]["content"]


def test_both_loopgpt_children_are_told_the_scouts_goal(run, server, monkeypatch):
    import_loopgpt(monkeypatch)
    server.reply = '{"thoughts": {"text": "Noted."}}'
    try:
        run("with_loopgpt.py")
    finally:  # Other libraries would take the example's empty torch for the real one.
        for name in [
            name for name in sys.modules if name.startswith("torch") and not sys.modules[name].__spec__
        ]:
            del sys.modules[name]
    assert [seeds_in(request) for request in server.requests] == [0, 1, 1]
    assert "birch-07" in server.last.prompt


def test_the_letta_example_prints_the_childs_new_block(run, monkeypatch):
    from tests.frameworks.letta_stand_in import LettaStandIn

    with LettaStandIn("parent", "child") as letta:
        letta.add("parent", "user_message", content=FACT)
        monkeypatch.setenv("LETTA_BASE_URL", letta.url)
        assert FACT in run("with_letta.py", "parent", "child")


def test_the_mcp_example_prints_what_it_finds():
    need("mcp", "mcp")
    parent().save("parent.handoff.json")
    command = [sys.executable, str(EXAMPLES / "with_mcp.py"), "parent.handoff.json", "vault", "code"]
    assert FACT in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_planner_stays_bounded_and_keeps_the_first_rounds_findings(run, server, summarizer):
    for module in ("pydantic_ai", "agents", "langchain_openai"):
        need(module, "frameworks")

    def reply(request):
        if request.messages[0]["content"] == "You are the planner.":
            return "Look further."
        number, area = re.findall(r"Round (\d): examine the (\w+)", request.prompt)[-1]
        return f"I found {area}-fault-{number}00 in the logs. {words(number, 300)}"

    def summarize(request):
        """Stands in for a model that keeps every finding that it is shown."""
        findings = dict.fromkeys(re.findall(r"\w+-fault-\d00", request.prompt))
        return f"The work so far found {', '.join(findings)}." if findings else SUMMARY

    server.reply, summarizer.reply = reply, summarize
    assert run("planner.py") == "Look further.\n"
    planner = [request for request in server.requests if "You are the planner." in request.prompt]
    sizes = [tokens.count(request.prompt) for request in planner]
    assert (len(planner), len(server.requests), max(sizes) <= 4000) == (5, 20, True)
    assert any("key=compact" in request.prompt for request in planner)
    for area in ("database", "network", "parser"):
        assert f"{area}-fault-100" in planner[-1].prompt
        assert f"{area}-fault-500" in planner[-1].prompt
