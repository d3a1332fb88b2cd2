"""The main job through litellm, replayed from a real model. See docs/development.md."""

from pathlib import Path

import pytest

from handoff import export, inject, read, tokens
from handoff.loop import run_sync
from handoff.models.client import Client
from handoff.report.probes import ProbeQuestion, ask_probes
from handoff.templates import Templates
from tests.support.scripted import EXAMPLE, ROOT, as_data

SERVER = {
    "model": "openai/smollm2-1.7b-instruct",
    "api_base": "http://127.0.0.1:8089/v1",
    "context_window": 8192,
}


@pytest.fixture(autouse=True)
def patience_while_recording(temporary_home, monkeypatch):
    monkeypatch.setenv("HANDOFF_REQUEST_TIMEOUT", "1800")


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
def test_a_real_model_writes_notes_and_a_brief_that_a_child_receives(vcr):
    # The prompts are the user's own. A model this small answers the ones for large models with a copy.
    Path("prompts").mkdir()
    Path("prompts/system.j2").write_text("You write short, objective summaries.")
    for name, request in {"episode": "in three sentences", "brief": "in two sentences"}.items():
        Path(f"prompts/{name}.j2").write_text(
            "<transcript>\n{{ text }}\n</transcript>\n\nSummarize this " + request + "."
        )
    history, options = read(EXAMPLE).messages[:7], SERVER | {"budget": 1000, "templates": "prompts"}
    doc = export(history, **options, concurrency=1, pins=["Do not deploy to production."])
    data = as_data(doc)
    assert doc.usage.calls == len(vcr.requests) >= 2
    assert {node["origin"] for node in data["nodes"]} == {"model"}
    assert "reminder" in data["sources"][0]["briefs"][0]["text"]
    assert "worker" in data["nodes"][0]["text"]

    (message,) = inject(doc, [], budget=1000, task="Draft the apology.")
    seed = message["content"]
    assert tokens.count(seed) <= 1000
    for part in ("== Brief ==", "Do not deploy to production.", "SUP-4172", "Never touch the billing tables"):
        assert part in seed
    assert export(history, **options).usage.calls == 0


@pytest.mark.vcr
def test_a_real_model_answers_probes_from_a_seed():
    seed = (ROOT / "tests" / "api" / "version-1.short-seed.txt").read_text(encoding="utf-8")
    probes = [
        ProbeQuestion("How many customers were emailed twice?", ("212",)),
        ProbeQuestion("Who has to approve the production release?", ("Priya",)),
    ]
    answers = run_sync(ask_probes(Client(**SERVER, concurrency=1), Templates(), seed, probes))
    assert [probe.answers[0] in answer for probe, answer in zip(probes, answers, strict=True)] == [True, True]
