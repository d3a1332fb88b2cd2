"""``handoff nightly`` against a scripted server: its report, its exit codes and its limits."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from handoff.api.store import Store
from handoff.models import client, retries
from tests.support.command import run
from tests.support.fleet import fleet, stored, write
from tests.support.scripted import VAGUE, chat
from tests.support.wire import Answer, Failure, OpenAIServer

PRICED = "openai/gpt-4o-mini"


def night(server, *arguments, model=OpenAIServer.model):
    return run("nightly", "--model", model, "--api-base", server.url, *arguments)


def test_json_reports_each_agents_calls_tokens_cost_and_error():
    Path(fleet(2), "bad.json").write_text("{")
    with OpenAIServer(Answer(VAGUE, input_tokens=100, output_tokens=10)) as server:
        done = night(server, "logs", "--json", model=PRICED)
    report = json.loads(done.out)
    first, _, bad = report["agents"]
    assert (done.code, report["ok"], report["totals"]["calls"]) == (1, False, len(server.requests))
    assert [first[key] for key in ("name", "calls", "input_tokens", "output_tokens")] == [
        "0.jsonl",
        2,
        200,
        20,
    ]
    assert report["totals"]["cost"] == pytest.approx(2 * first["cost"])
    assert first["cost"] > 0
    assert (bad["status"], "not valid JSON" in bad["error"]) == ("failed", True)
    assert "Failed: bad.json" in done.err


def test_the_next_night_uses_the_model_of_the_last_and_an_idle_one_imports_none():
    with OpenAIServer(VAGUE) as server:
        assert night(server, fleet(1)).out.startswith("1 agent updated. 8 messages summarized in 2 calls")
        write("logs/0.jsonl", 50)
        assert run("nightly", "logs").code == 0
        assert len(server.requests) == 4
    command = [sys.executable, "-X", "importtime", "-m", "handoff", "nightly", "logs"]
    idle = subprocess.run(command, capture_output=True, text=True, check=True)
    assert idle.stdout.startswith("0 agents updated")
    assert "sqlalchemy" in idle.stderr
    assert not any(name in idle.stderr for name in (" litellm\n", "llama_cpp", "temporalio"))


@pytest.mark.parametrize(
    "arguments", [["missing"], ["logs", "--schedule", "0 3 * * *"], ["logs", "--episode-tokens", "-1"]]
)
def test_bad_usage_exits_2(arguments):
    fleet(1)
    with OpenAIServer(VAGUE) as server:
        done = night(server, *arguments)
    assert (done.code, done.err.count("\n"), server.requests) == (2, 1, [])


def test_a_bad_key_stops_the_run_at_once():
    with OpenAIServer(Failure(401, "The key is not valid.")) as server:
        done = night(server, fleet(30), "--concurrency", "2", "--json")
    report = json.loads(done.out)
    assert (done.code, report["totals"]["waiting"], report["totals"]["failed"]) == (1, 30, 0)
    assert len(server.requests) <= 2
    assert done.err.count("OPENAI_API_KEY") == 1


def test_the_limits_are_one_set_for_all_agents(monkeypatch):
    made, pacer = [], client.Pacer
    monkeypatch.setattr(client, "Pacer", lambda *limits: made.append(limits[:2]) or pacer(*limits))
    with OpenAIServer(VAGUE, latency=0.05) as server:
        done = night(server, fleet(8), "--concurrency", "2", "--rpm", "60000", "--tpm", "90000000")
    assert (done.code, made) == (0, [(60_000, 90_000_000)])
    assert server.most_at_once <= 2


def test_a_429_or_a_500_loses_no_agent(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.01)
    with OpenAIServer([VAGUE, Failure(429, headers={"Retry-After": "0"}), Failure(500), VAGUE]) as server:
        assert night(server, fleet(2)).code == 0
    assert list(stored().values()) == [(8, 0)] * 2
    assert len(server.requests) == 6


def test_a_capped_run_serves_the_longest_wait_first_and_leaves_the_rest_waiting():
    fleet(6)
    with Store() as store:
        for start, name in enumerate(("zed", "amy")):
            store.agent(name).append(chat(4, 10 * start))
    with OpenAIServer(Answer(VAGUE, input_tokens=600, output_tokens=300)) as server:
        done = night(server, "logs", "--max-cost", "0.0025", "--json", model=PRICED)
        report, behind = json.loads(done.out), stored()
        in_line = [behind[name][1] > 0 for name in ("zed", "amy", *(f"{n}.jsonl" for n in range(6)))]
        assert in_line == sorted(in_line)
        assert 2 <= report["totals"]["updated"] == 8 - report["totals"]["waiting"] < 8
        assert (done.code, "--max-cost" in done.err, report["totals"]["cost"] <= 0.0025) == (1, True, True)

        assert night(server, "logs", model=PRICED).code == 0
        assert len(server.requests) == 16


def test_a_run_that_finishes_no_agent_still_leaves_its_model_for_the_next():
    limits = ("--max-cost", "0.003", "--concurrency", "1")
    with OpenAIServer([Answer(VAGUE, output_tokens=5000), VAGUE]) as server:
        assert "0 agents updated" in night(server, fleet(1), *limits, model=PRICED).out
        assert json.loads(run("nightly", "--dry-run", "--json").out)["model"] == PRICED


def test_a_dry_run_prints_an_estimate():
    with OpenAIServer(VAGUE) as server:
        done = night(server, fleet(2), "--dry-run", model=PRICED)
    assert done.out.startswith(f"Estimate for {PRICED}: 2 agents to update, 16 messages, 4 calls")
    assert (done.code, "$0.0" in done.out, server.requests, stored()) == (0, True, [], {})
