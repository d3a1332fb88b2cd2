"""The real coding agents, at the versions that .ci/hosts installs, against a scripted model.

Each start takes seconds, so one run serves several tests.
"""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.hosts.real.sandbox import Run, Sandbox
from tests.hosts.real.scripted_model import offered_tools

TOOLS = ["claude", "codex", "gemini", "opencode"]
DOCK, SECRET = "KX-4471", "only-an-attachment-could-show-this"
FAILING = "echo crates: $((6 * 7)); exit 3"
HOOK_SEED = re.compile(r"handoff v=\d+ key=hook.*?/handoff")

SHELL_TOOL = {
    "claude": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini": ("run_shell_command", "command"),
    "opencode": ("bash", "command"),
}
SESSIONS_TOOL = {
    "claude": "mcp__handoff-sessions__sessions",
    "codex": "mcp__handoff_sessions__sessions",
    "gemini": "mcp_handoff-sessions_sessions",
    "opencode": "handoff-sessions_sessions",
}
HEADLESS = {
    "claude": ["-p", "--allowedTools", "Bash", SESSIONS_TOOL["claude"]],
    "codex": ["exec", "--dangerously-bypass-hook-trust"],
    "gemini": ["--approval-mode", "yolo"],
    "opencode": ["run", "--title", "Crates"],
}
FULL_WINDOW = {"claude": 990_000, "codex": 490_000, "gemini": 900_000, "opencode": 199_000}


def shell_step(tool, command, **more):
    name, parameter = SHELL_TOOL[tool]
    return {"tool": name, "arguments": {parameter: command}, **more}


def mentioning_request(sandbox):
    (sandbox.project / "secret.txt").write_text(SECRET)
    return f"Count the crates at dock {DOCK}. Mind @secret.txt and @{sandbox.project}/secret.txt too."


def write_history(sandbox):
    turns = [("user", mentioning_request(sandbox)), ("assistant", "The first bay is counted.")]
    path = sandbox.folder / "history.json"
    path.write_text(json.dumps([{"role": role, "content": text} for role, text in turns]))
    return path


@dataclass
class Worked:
    tool: str
    sandbox: Sandbox
    first: Run
    after_compaction: str
    listed: Run
    read: Run


@pytest.fixture(scope="module", params=TOOLS)
def worked(request, tmp_path_factory):
    """A tool that was set up, started with a seed, ran a failing command, used MCP and compacted."""
    tool, sandbox = request.param, Sandbox(tmp_path_factory.mktemp(request.param))
    assert sandbox.run("handoff", "setup", tool, "--model", "none").code == 0
    steps = [shell_step(tool, FAILING), {"tool": SESSIONS_TOOL[tool], "arguments": {}}]
    filling = [shell_step(tool, "true", tokens=FULL_WINDOW[tool])]
    if tool == "codex":  # It does not wait for its MCP servers.
        steps.insert(1, shell_step(tool, "sleep 1", until="mcp__handoff_sessions"))
    command = ["continue", write_history(sandbox), "--in", tool, "--model", "none", "--task", "Count bay 2."]
    first = last = sandbox.run(
        "handoff", *command, "--", *HEADLESS[tool], steps=steps if tool == "gemini" else steps + filling
    )
    assert first.code == 0, first.err
    if tool == "gemini":  # It compresses only earlier turns, and a hook can speak only at the next one.
        for more in (filling, []):
            last = sandbox.run("gemini", "-r", "latest", "-p", "Go on.", *HEADLESS[tool], steps=more)
    listed = sandbox.run("handoff", "sessions", "--json")
    read = sandbox.run("handoff", "read", f"{tool}:last", "--json")
    return Worked(tool, sandbox, first, last.last_turn, listed, read)


def test_continue_gives_the_model_the_seed_and_attaches_no_file(worked):
    opening = json.dumps(worked.first.requests[0])
    assert (DOCK in opening, "Your task: Count bay 2." in opening) == (True, True)
    assert SECRET not in worked.first.sent


def test_the_mcp_server_from_setup_lists_the_running_session(worked):
    (row,) = json.loads(worked.listed.out)
    assert (row["tool"], row["cwd"]) == (worked.tool, str(worked.sandbox.project))
    assert row["ref"] in worked.first.sent


def test_the_hooks_from_setup_give_one_seed_after_a_compaction(worked):
    (seed,) = HOOK_SEED.findall(worked.after_compaction)
    assert (DOCK in seed, "exit 3" in seed) == (True, True)


def test_the_session_reads_back_with_its_failed_command_and_without_the_hooks_seed(worked):
    printed = worked.read
    calls = [call for message in json.loads(printed.out)["messages"] for call in message["tool_calls"]]
    assert [call["status"] for call in calls if "crates: 42" in (call["result"] or "")] == ["failed"]
    assert (printed.err, "key=hook" in printed.out) == ("", False)
    assert "Mind @secret.txt" in printed.out


def test_in_a_terminal_a_seed_longer_than_an_argument_arrives(worked):
    pins = [
        f"Bay {name}: " + "forty crates of salt, and as many again of tea\n" * 1500 + f"end of {name}."
        for name in "AB"
    ]
    command = ["continue", f"{worked.tool}:last", "--in", worked.tool, "--model", "none", "--budget", "50000"]
    is_given_whole = worked.tool in ("claude", "gemini")
    assert worked.sandbox.run("handoff", "setup", worked.tool, "--undo").code == 0
    started = worked.sandbox.run(
        "handoff",
        *command,
        *(f"--pin={pin}" for pin in pins),
        awaited="end of B." if is_given_whole else "seed.md",
    )
    assert started.code == 0, started.out
    arrived = (
        started.sent if is_given_whole else Path(re.search(r"/\S+/seed\.md", started.sent)[0]).read_text()
    )
    assert [text in arrived for text in ("end of A.", "end of B.", DOCK, SECRET)] == [True, True, True, False]
    assert arrived.count("as many again of tea") >= 3000


ASK = """
import sys
from handoff.loop import run_sync
from handoff.models.client import Client

prompt = [{"role": "system", "content": "You write notes."}, {"role": "user", "content": sys.argv[2]}]
print(run_sync(Client(sys.argv[1]).complete(prompt, 100)).text)
"""


@pytest.mark.parametrize("tool", TOOLS)
def test_as_a_summarizer_it_has_no_tools_runs_no_hook_and_keeps_no_session(tool, tmp_path):
    sandbox = Sandbox(tmp_path)
    assert sandbox.run("handoff", "setup", tool).code == 0
    if tool in ("claude", "gemini"):
        settings = sandbox.home / f".{tool}/settings.json"
        hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/hooked"}]}]}
        settings.write_text(json.dumps(json.loads(settings.read_text()) | {"hooks": hooks}))

    reply = {"say": "Ask ana@example.com."}
    asked = sandbox.run(
        sys.executable, "-c", ASK, f"cli/{tool}", mentioning_request(sandbox), otherwise=reply
    )
    assert (asked.out, asked.err) == ("Ask ana@example.com.\n", "")
    (request,) = asked.requests
    assert offered_tools(request) == []
    assert [text in asked.sent for text in ("You write notes.", DOCK, SECRET)] == [True, True, False]
    files = [
        path for folder in (sandbox.home, tmp_path / "tmp") for path in folder.rglob("*") if path.is_file()
    ]
    assert [path for path in files if DOCK.encode() in path.read_bytes()] == []
    assert not (tmp_path / "hooked").exists()


@pytest.mark.parametrize(
    ("tool", "status", "cause"),
    [
        ("claude", 401, "claude is not logged in"),
        ("codex", 401, "codex is not logged in"),
        ("codex", 429, "codex has reached a usage limit"),
        ("opencode", 429, "opencode has reached a usage limit"),
    ],
)
def test_a_summarizers_refusal_is_named(tool, status, cause, tmp_path):
    refusal = {"status": status, "error": {"message": "Rate limit reached." if status == 429 else "No."}}
    checked = Sandbox(tmp_path).run("handoff", "doctor", "--model", f"cli/{tool}", otherwise=refusal)
    assert (checked.code, cause in checked.out) == (1, True)


def test_a_claude_code_subagent_that_compacts_gets_a_seed_of_its_own_work(tmp_path):
    sandbox = Sandbox(tmp_path)
    sandbox.run("handoff", "setup", "claude", "--model", "none")
    errand = {"description": "Weigh", "prompt": "Weigh pallet PQ-9902.", "run_in_background": False}
    steps = [{"tool": "Agent", "arguments": errand | {"subagent_type": "general-purpose"}}]
    steps += [shell_step("claude", "true")] * 2 + [shell_step("claude", "true", tokens=FULL_WINDOW["claude"])]
    done = sandbox.run("claude", "-p", f"Count dock {DOCK}.", "--allowedTools", "Bash", "Agent", steps=steps)
    (seed,) = set(HOOK_SEED.findall(done.sent))
    assert ("PQ-9902" in seed, DOCK in seed) == (True, False)
