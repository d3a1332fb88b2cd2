"""The main job through litellm, replayed from a real model and server. See docs/development.md."""

import json
from pathlib import Path

import pytest

from handoff import export, inject, tokens
from tests.support.command import run
from tests.support.scripted import EXAMPLE, ROOT, as_data

SERVER = {
    "model": "openai/smollm2-1.7b-instruct",
    "api_base": "http://127.0.0.1:8089/v1",
    "context_window": 8192,
}


@pytest.fixture
def vcr_cassette_dir():
    return str(ROOT / "cassettes")


@pytest.fixture
def vcr_config():
    def without_server_headers(response):
        response["headers"] = {"Content-Type": ["application/json"]}
        return response

    def without_headers(request):
        request.headers = {"Content-Type": "application/json"}  # Drops keys, and details of the machine.
        return request

    return {
        "match_on": ["method", "path", "body"],
        "filter_query_parameters": ["key", "api_key"],
        "before_record_request": without_headers,
        "before_record_response": without_server_headers,
        "decode_compressed_response": True,
    }


@pytest.mark.vcr
def test_a_real_model_writes_layers_and_a_brief_that_a_child_receives(vcr):
    doc = export(EXAMPLE, **SERVER, episode_tokens=700, concurrency=1, pins=["Do not deploy to production."])
    data = as_data(doc)
    assert doc.usage.calls == len(vcr.requests) >= 6
    assert {node["layer"] for node in data["nodes"]} == {0, 1}
    assert {node["origin"] for node in data["nodes"]} == {"model"}
    assert "reminder" in data["sources"][0]["brief"]
    assert "Redis" in data["nodes"][1]["text"]

    (message,) = inject(doc, [], budget=1500, task="Draft the apology.")
    seed = message["content"]
    assert tokens.count(seed) <= 1500
    for part in ("== Brief ==", "Do not deploy to production.", "SUP-4172", "Migration 0042 must run before"):
        assert part in seed
    assert export(EXAMPLE, **SERVER, episode_tokens=700).usage.calls == 0


@pytest.mark.vcr
def test_a_real_model_answers_probes_from_a_seed():
    probes = [
        {"question": "How many customers were emailed twice?", "answer": "212"},
        {"question": "Who has to approve the production release?", "answer": "Priya"},
    ]
    Path("probes.json").write_text(json.dumps(probes))
    flags = [part for name, value in SERVER.items() for part in (f"--{name.replace('_', '-')}", value)]
    frozen = ROOT / "tests" / "api" / "version-1.handoff.json"
    done = run("check", frozen, "--budget", 400, "--probes", "probes.json", "--concurrency", 1, *flags)
    assert (done.code, done.out.splitlines()[-1]) == (0, "2 of 2 passed.")
