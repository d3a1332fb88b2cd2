import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from handoff import tokens
from tests.support.command import run
from tests.support.scripted import EXAMPLE, VAGUE, exported
from tests.support.wire import Failure, OpenAIServer


@pytest.fixture
def server(monkeypatch):
    with OpenAIServer(VAGUE) as server:
        monkeypatch.setenv("HANDOFF_MODEL", server.model)
        monkeypatch.setenv("HANDOFF_API_BASE", server.url)
        yield server


@pytest.fixture
def doc():
    exported(EXAMPLE, f"{VAGUE} It closed OPS-9911.").save("doc.json")
    return "doc.json"


def test_export_prints_only_the_seed_and_seed_prints_the_same(server):
    done = run("export", EXAMPLE, "-o", "doc.json", "--pin", "stay kind", "--budget", 900, "--task", "Go on.")
    assert done.code == 0
    assert done.out.startswith("<handoff ")
    assert tokens.count(done.out) <= 900
    assert "Pinned: stay kind" in done.out
    assert re.search(rf"{len(server.requests)} calls \(0 cached\), [\d,]+ tokens in, .* s\.", done.err)
    assert run("seed", "doc.json", "--budget", 900, "--task", "Go on.").out == done.out
    assert "0 calls" in run("export", EXAMPLE, "--budget", 900).err


def test_a_dry_run_calls_and_writes_nothing(server):
    assert "cost unknown" in run("export", EXAMPLE, "--dry-run", "-o", "doc.json").out
    assert not server.requests
    assert not Path("doc.json").exists()


def test_a_cost_cap_stops_before_the_call_that_could_pass_it(server):
    done = run("export", EXAMPLE, "--model", "openai/gpt-4o", "--max-cost", "0.0001")
    assert (done.code, server.requests) == (1, [])
    assert run("export", EXAMPLE, "--max-cost", "1").code == 2  # The price is unknown.


def test_a_failed_export_leaves_the_old_document(server, doc):
    server.reply, old = Failure(401, "bad key"), Path(doc).read_text()
    done = run("export", EXAMPLE, "-o", doc, "--context-window", 8192)
    assert (done.code, done.out, Path(doc).read_text()) == (1, "", old)
    assert len(done.err.splitlines()) <= 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.json"], "missing.json"),
        ([EXAMPLE, "-o", "no/such/doc.json"], "does not exist"),
        ([EXAMPLE, "-o", EXAMPLE], "input itself"),
        ([EXAMPLE, "--budget", 50, "--pin", "word " * 80], "Raise the budget"),
        ([EXAMPLE, "--budget", 0], "--budget"),
        ([EXAMPLE, "--pin", " "], "pin"),
        ([EXAMPLE, "--templates", "nowhere"], "No template"),
        ([EXAMPLE, "--episode-tokens", 5], "too small"),
        ([EXAMPLE, "--timeout", -1], "timeout"),
    ],
)
def test_bad_usage_exits_2_before_any_call(server, arguments, cause):
    done = run("export", *arguments)
    assert (done.code, done.out, server.requests) == (2, "", [])
    assert cause in done.err


@pytest.mark.parametrize(
    "content", [b"", b"\x89PNG\r\n\x00\x01", b'[{"role": "user", "content": "hi', b'{"a": 1}']
)
@pytest.mark.parametrize("command", ["read", "export", "seed", "show"])
def test_a_bad_file_exits_2_and_is_named(command, content):
    Path("bad.json").write_bytes(content)
    done = run(command, "bad.json")
    assert (done.code, done.out) == (2, "")
    assert "bad.json" in done.err


def test_read_prints_the_neutral_form():
    data = json.loads(run("read", EXAMPLE, "--json").out)
    assert list(data) == ["format", "messages"]
    assert list(data["messages"][2]) == ["role", "speaker", "time", "text", "tool_calls"]
    assert list(data["messages"][2]["tool_calls"][0]) == ["name", "arguments", "result", "status"]
    assert "user: Customers of our" in run("read", EXAMPLE).out


def test_inject_writes_the_target_in_place_once(doc):
    target = {"model": "any", "messages": [{"role": "system", "content": "Be brief."}]}
    Path("child.json").write_text(json.dumps(target))
    for _ in range(2):
        assert run("inject", doc, "--into", "child.json", "-o", "child.json", "--task", "Go on.").code == 0
    child = json.loads(Path("child.json").read_text())
    assert (child["model"], [message["role"] for message in child["messages"]]) == ("any", ["system", "user"])
    assert child["messages"][1]["content"].endswith("Go on.")


def test_show_expand_and_search_look_inside(doc):
    assert re.search(r"── \[s1\].*── \[e1\]", run("show", doc).out, re.DOTALL)
    assert "worker-a sent reminder" in run("expand", doc, "e1").out
    assert "Files changed" in run("expand", doc, "ledger").out
    assert "Lisbon" in run("search", doc, "lisbon", "shop").out
    assert run("expand", doc, "e99").code == 2


def test_history_text_cannot_drive_the_terminal():
    text = "[bold]hi[/nope] \x1b]0;title\x07\x1b[2J \x9b31m"
    Path("h.json").write_text(json.dumps([{"role": "user", "content": text}]))
    exported("h.json").save("doc.json")
    for command in (
        "read h.json",
        "show doc.json",
        "seed doc.json",
        "expand doc.json e1",
        "search doc.json hi",
    ):
        done = run(*command.split())
        assert "[bold]hi[/nope]" in done.out
        assert not re.search("[\x1b\x07\x9b]", done.out)


def test_check_says_what_is_kept_lost_and_dropped(doc):
    roomy, tight = run("check", doc, "--budget", 2000).out, run("check", doc, "--budget", 250).out
    assert "5 of 5 changed files" in roomy
    assert "e1: It closed [not in the source]." in roomy
    assert tight.count("lost: ") > roomy.count("lost: ")
    spent = [int(count.replace(",", "")) for count in re.findall(r"^ +([\d,]+)  \w", roomy, re.MULTILINE)]
    assert sum(spent) == tokens.count(run("seed", doc, "--budget", 2000).out.rstrip())


def test_probes_set_the_exit_code(doc, server):
    server.reply = "It is ticket SUP-4172."
    probes = [
        {"question": "Which ticket?", "answer": "SUP-4172"},
        {"question": "Which shop?", "answer": ["Lisbon"]},
    ]
    Path("probes.json").write_text(json.dumps(probes))
    done = run("check", doc, "--probes", "probes.json")
    assert done.code == 1
    assert "FAIL  Which shop?" in done.out
    assert server.requests[0].prompt.startswith(run("seed", doc).out.rstrip())
    assert run("check", doc, "--probes", "probes.json", "--min-pass", 0.5).code == 0
    Path("probes.json").write_text('[{"question": "Which?"}]')
    assert run("check", doc, "--probes", "probes.json").code == 2


def test_doctor_tries_the_model(server):
    assert run("doctor").code == 0
    server.reply = Failure(401, "bad key")
    done = run("doctor")
    assert done.code == 1
    assert "FAIL  model" in done.out


def test_a_flag_beats_a_variable_which_beats_the_env_file(doc, monkeypatch):
    def size(*flags):
        return tokens.count(run("seed", doc, *flags).out)

    Path(".env").write_text("HANDOFF_BUDGET=200\n")
    assert size() <= 200
    monkeypatch.setenv("HANDOFF_BUDGET", "500")
    assert 200 < size() <= 500 < size("--budget", 900)


def test_a_dash_is_standard_input(server):
    command = [sys.executable, "-m", "handoff", "export", "-"]
    done = subprocess.run(command, input=EXAMPLE.read_bytes(), capture_output=True, check=True)
    assert done.stdout.decode().startswith("<handoff ")
    assert VAGUE in done.stdout.decode()
