"""Where the commands write, what they refuse to replace, and what other programs read from them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import handoff
from handoff import tokens
from handoff.errors import InputError
from tests.support.command import run
from tests.support.scripted import EXAMPLE, VAGUE, exported, user
from tests.support.wire import OpenAIServer


@pytest.fixture
def server(monkeypatch):
    with OpenAIServer(VAGUE) as server:
        monkeypatch.setenv("HANDOFF_MODEL", server.model)
        monkeypatch.setenv("HANDOFF_API_BASE", server.url.replace("://", "://me:hunter2@"))
        yield server


@pytest.fixture
def doc():
    exported([user("The kiln in Lisbon fires on Tuesdays.")]).save("doc.json")
    return "doc.json"


@pytest.fixture
def files(doc):
    Path("history.json").write_text(json.dumps([{"role": "user", "content": "Hello."}]))
    Path("site.html").write_text("<!doctype html><title>Mine</title>")
    Path("other.json").write_bytes(Path(doc).read_bytes())
    assert run("ingest", "history.json", "--agent", "a", "--db", "memory.db").code == 0


@pytest.mark.parametrize(
    ("command", "targets"),
    [
        (["export", EXAMPLE, "-o"], ["history.json", "memory.db", "site.html"]),
        (["export", "--agent", "a", "--db", "memory.db", "-o"], ["history.json", "memory.db"]),
        (["show", "doc.json", "--html"], ["history.json", "memory.db", "site.html", "other.json"]),
        (["inject", "doc.json", "--into", "history.json", "-o"], ["memory.db", "doc.json", "other.json"]),
    ],
)
def test_a_file_of_another_kind_is_not_replaced(server, files, command, targets):
    for target in map(Path, targets):
        before = target.read_bytes()
        done = run(*command, target)
        assert (done.code, target.read_bytes(), server.requests) == (2, before, [])
        assert str(target) in done.err


def test_saving_replaces_a_document_however_it_was_saved_and_no_history(doc):
    loaded = handoff.load(doc)
    Path("sorted.json").write_text(json.dumps(json.loads(loaded.to_json()), sort_keys=True), "utf-16")
    Path("empty.json").touch()
    for name in (doc, "sorted.json", "empty.json"):
        loaded.save(name)
        assert Path(name).read_text() == loaded.to_json()
    Path("history.json").write_text(json.dumps([{"role": "user", "content": "Hello."}]))
    with pytest.raises(InputError, match="not a Handoff document"):
        loaded.save("history.json")


def test_a_page_replaces_a_page(doc):
    assert [run("show", doc, "--html", "page.html").code for _ in range(2)] == [0, 0]


STALLED_WRITER = """
import os, pathlib, time
from handoff.files import write_atomically
os.fsync = lambda _: (print(flush=True), time.sleep(60))
write_atomically(pathlib.Path("stalled.json"), "a history")
"""


def test_a_killed_writers_draft_is_cleared_and_a_running_ones_is_not():
    from handoff import files

    def drafts_after_a_later_run():
        files._clear_abandoned_drafts.cache_clear()
        files.write_atomically(Path("later.json"), "{}")
        return list(Path().glob(".handoff-*"))

    with subprocess.Popen([sys.executable, "-c", STALLED_WRITER], stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            assert len(drafts_after_a_later_run()) == 1
        finally:
            writer.kill()
    assert drafts_after_a_later_run() == []


@pytest.mark.parametrize("source", [[EXAMPLE], ["--agent", "a", "--db", "memory.db"]])
def test_the_closing_line_names_the_model_and_its_address_without_the_password(server, files, source):
    done = run("export", *source)
    assert f"{server.model} at {server.url}:" in done.err.splitlines()[-1]
    assert "hunter2" not in done.err
    assert all(request.headers["authorization"] == "Basic bWU6aHVudGVyMg==" for request in server.requests)


def test_the_closing_line_says_how_many_values_were_masked():
    texts = ["DB_PASSWORD=tulipharbour9 and API_KEY=k7Qp2xWz9mB4nV", "Again: tulipharbour9"]
    Path("history.json").write_text(json.dumps([{"role": "user", "content": text} for text in texts]))
    done = run("export", "history.json", "--model", "none", "--json")
    assert "Masked 2 secrets." in done.err
    assert "tulip" not in done.out and "usage" not in json.loads(done.out)


def test_json_holds_the_seed_and_what_was_said_on_stderr(server):
    done = run("export", EXAMPLE, "--json", "-o", "doc.json")
    printed = json.loads(done.out)
    assert list(printed) == ["seed", "tokens", "omitted", "warnings", "usage"]
    assert printed["usage"]["calls"] == len(server.requests)
    assert printed["tokens"] == tokens.count(printed["seed"])
    assert printed["warnings"] and all(warning in done.err for warning in printed["warnings"])
    again = json.loads(run("seed", "doc.json", "--json").out)
    assert list(again) == ["seed", "tokens", "omitted", "warnings"]
    assert again["seed"] == printed["seed"] == run("seed", "doc.json").out.rstrip("\n")


def test_resume_prints_json(files):
    printed = json.loads(run("resume", "a", "--db", "memory.db", "--json").out)
    assert list(printed) == ["seed", "tokens", "omitted", "warnings"]
    assert "Hello." in printed["seed"]


def test_a_dash_after_o_is_standard_output(server, doc):
    assert "Lisbon" in handoff.load(run("export", EXAMPLE, "-o", "-").out.encode()).search("lisbon")[0]
    assert run("show", doc, "--html", "-").out.startswith("<!doctype html>")
    assert json.loads(run("inject", doc, "--into", "new.json", "-o", "-").out)[0]["role"] == "user"
    assert run("export", EXAMPLE, "-o", "-", "--json").code == 2
    assert not Path("-").exists()


@pytest.mark.parametrize("name", ["child.json", "child.jsonl"])
def test_inject_starts_a_file_that_does_not_exist_yet(doc, name):
    for _ in range(2):
        assert run("inject", doc, "--into", name, "-o", name).code == 0
    [message] = handoff.read(name).messages
    assert "kiln in Lisbon" in message.text


def test_search_looks_in_every_document_and_names_each(doc):
    exported([user("The kiln in Porto is cold.")]).save("second")
    first, second = run("search", doc, "second", "kiln").out.splitlines()
    assert first.startswith("doc.json [m0]") and "Lisbon" in first
    assert second.startswith("second [m0]") and "Porto" in second
    assert run("search", doc, "the", "kiln").out.startswith("[m0]")


@pytest.mark.parametrize("arguments", [["mistyped.json", "kiln"], ["doc.json"], []])
def test_search_takes_no_documents_name_for_a_word(doc, arguments):
    assert run("search", doc, *arguments).code == 2
