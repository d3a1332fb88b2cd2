"""The hook, fed the events that the hosts send. tests/hosts/real runs it in the real ones."""

import io
import json
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from handoff import load, tokens
from handoff.cli import main
from handoff.integrations.hook_job import HookFiles
from handoff.integrations.session_files import folder_for
from handoff.wrapper import unwrap
from tests.frameworks.kit import FACT, PIN, SUMMARY, words
from tests.support.wire import Failure


def claude_line(role, text):
    return {"type": role, "sessionId": "one", "message": {"role": role, "content": text}}


def codex_line(role, text):
    content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text}]
    return {"type": "response_item", "payload": {"type": "message", "role": role, "content": content}}


def append(log, *lines):
    with log.open("a") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)


def session_log(line=claude_line, text=words, turns=6):
    log = Path("session.jsonl").absolute()
    append(log, *(line(("user", "assistant")[number % 2], text(number)) for number in range(turns)))
    append(log, line("user", "What is the code?"), line("assistant", FACT))
    return log


def event(name, log, **more):
    fields = {"session_id": "one", "transcript_path": log and str(log), "cwd": ".", "hook_event_name": name}
    return json.dumps(fields | more).encode()


def after_compaction(log, **more):
    return event("SessionStart", log, **{"source": "compact"} | more)


def context_of(output):
    answer = json.loads(output)
    assert list(answer) == ["hookSpecificOutput"]  # Codex refuses any other key.
    assert list(answer["hookSpecificOutput"]) == ["hookEventName", "additionalContext"]
    return answer["hookSpecificOutput"]["additionalContext"]


@pytest.fixture
def hook(monkeypatch, capsys, tmp_path):
    """Run the command in this process. Every run must exit with 0."""
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    # Out of time, the hook ends the process with 0, which would pass for a finished test run.
    monkeypatch.setattr("handoff.cli.hook._OWN_SECONDS", threading.TIMEOUT_MAX / 2)

    def run(data, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        with pytest.raises(SystemExit) as exit:
            main(["hook", *arguments])
        os.chdir(tmp_path)
        assert exit.value.code == 0
        return capsys.readouterr()

    return run


@pytest.fixture
def export_at_once(monkeypatch):
    """Do the background work in this process, which saves starting another."""

    def work(command, **_):
        HookFiles(Path(command[-1])).run_latest_job()

    monkeypatch.setattr(subprocess, "Popen", work)


def choosing(server):
    return ["--model", server.model, "--api-base", server.url, "--pin", PIN]


def test_a_slow_export_outlives_the_hook_and_a_start_before_its_end_still_gets_a_seed(hook, server):
    log, may_answer = session_log(), threading.Event()
    server.reply = lambda _: may_answer.wait(120) and SUMMARY
    command = [sys.executable, "-m", "handoff", "hook", *choosing(server)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        assert process.communicate(event("PreCompact", log), timeout=100) == (b"", b"")
    assert process.returncode == 0
    with pytest.raises(ProcessLookupError):  # A host that ends the hook's group cannot end the export.
        os.killpg(process.pid, 0)

    early = context_of(hook(after_compaction(log), "--wait", "0").out)
    assert (FACT in early, PIN in early, SUMMARY in early) == (True, True, False)

    may_answer.set()
    late = context_of(hook(after_compaction(None), "--wait", "100").out)
    assert (FACT in late, PIN in late, SUMMARY in late) == (True, True, True)
    assert load(late.rpartition("DOC is ")[2]).search("KX-4471-ZQ")
    private = Path(os.environ["HANDOFF_HOME"], "hooks")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (private, *private.rglob("*"))} == {0o700, 0o600}


@pytest.mark.parametrize("line", [claude_line, codex_line], ids=["claude", "codex"])
def test_a_second_compaction_does_not_take_the_first_seed_for_new_history(hook, server, export_at_once, line):
    log, server.reply = session_log(line), SUMMARY
    hook(event("PreCompact", log), *choosing(server))
    first = context_of(hook(after_compaction(log)).out)
    attached = {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [first]}}
    append(log, attached if line is claude_line else line("developer", first), line("user", "Lock it again."))
    hook(event("PreCompact", log), *choosing(server))
    second = context_of(hook(after_compaction(log)).out)
    assert (second.count(FACT), second.count(PIN), "Lock it again." in second) == (1, 1, True)
    assert "9 messages" in second


@pytest.mark.parametrize(
    "filler", ["We looked at the crates. ", "부두에서 상자를 살펴보았습니다. ", '"\\" ' * 5]
)
def test_the_output_fits_both_hosts_caps(hook, server, filler):
    log = session_log(
        text=lambda number: " ".join(f"{filler} item_{number}_{n}.py" for n in range(60)), turns=30
    )
    output = hook(after_compaction(log), "--budget", "9000", *choosing(server)).out
    assert 4000 < len(output.encode()) <= 10_000
    assert tokens.count(context_of(output)) <= 2500
    assert unwrap(context_of(output)).pins == (PIN,)
    assert server.requests == []


def test_after_a_failed_export_the_start_gets_extracts(hook, server, export_at_once):
    log, server.reply = session_log(), Failure(401, "Bad key.")
    assert hook(event("PreCompact", log), *choosing(server)).out == ""
    files = HookFiles(folder_for("one"))
    assert not files.is_running(files.latest_job())
    assert FACT in context_of(hook(after_compaction(log)).out)


def test_a_projects_env_file_does_not_choose_the_model_but_the_users_does(hook, server, export_at_once):
    log, server.reply = session_log(), SUMMARY
    for folder, name in ((Path(), "project"), (Path.home(), "user")):
        (folder / ".env").write_text(f"HANDOFF_MODEL=openai/{name}\nHANDOFF_API_BASE={server.url}\n")
    hook(event("PreCompact", log))
    assert {request.body["model"] for request in server.requests} == {"user"}


def test_only_the_compacted_session_gets_the_seed(hook, server, export_at_once):
    log, server.reply = session_log(), SUMMARY
    hook(event("PreCompact", log), *choosing(server))
    others = [after_compaction(log, source=source) for source in ("startup", "clear", "resume")]
    for data in (*others, after_compaction(None, session_id="../two"), event("Stop", log)):
        assert tuple(hook(data)) == ("", "")


def test_a_subagent_gets_a_seed_of_its_own_log_and_leaves_its_parents_alone(hook, export_at_once):
    log = session_log()
    own = log.with_suffix("") / "subagents/agent-a1.jsonl"
    own.parent.mkdir(parents=True)
    append(own, claude_line("user", "Weigh pallet PQ-9902."), claude_line("assistant", "It weighs 40 kg."))
    for more in ({}, {"agent_id": "a1"}):
        hook(event("PreCompact", log, **more), "--model", "none")
    seeds = [context_of(hook(after_compaction(log, **more)).out) for more in ({"agent_id": "a1"}, {})]
    assert [("PQ-9902" in seed, FACT in seed) for seed in seeds] == [(True, False), (False, True)]
    assert hook(after_compaction(log, agent_id="no-log")).out == ""


def test_the_seed_says_what_is_uncommitted_in_the_sessions_folder(hook, tmp_path):
    subprocess.run(["git", "init", "-q"], check=True)
    seed = context_of(hook(after_compaction(session_log(), cwd=str(tmp_path))).out)
    assert "session.jsonl (untracked)" in seed


def test_an_earlier_compactions_export_is_not_given_again(hook, export_at_once):
    log = session_log()
    hook(event("PreCompact", log), "--model", "none", "--pin", PIN)
    hook(after_compaction(log))
    append(log, claude_line("user", "Lock it again."))
    seed = context_of(hook(after_compaction(log)).out)
    assert ("Lock it again." in seed, PIN in seed) == (True, True)


def test_gemini_cli_gets_one_seed_at_the_turn_after_a_compression(hook, export_at_once):
    log, reply = Path("session.jsonl").absolute(), "Got it. Thanks for the additional context!"
    append(log, {"sessionId": "one", "projectHash": "0"}, {"id": "1", "type": "user", "content": FACT})
    append(log, {"id": "2", "type": "gemini", "content": f'It would say "{reply}"'})
    turn = [event("PreCompress", log, trigger="auto"), event("AfterAgent", log), event("BeforeAgent", log)]
    assert [hook(data, "--model", "none").out for data in turn] == ["", "", ""]
    assert not folder_for("one").exists()

    append(log, {"id": "3", "type": "user", "content": "<state_snapshot>Short.</state_snapshot>"})
    append(log, {"id": "4", "type": "gemini", "content": reply})
    outputs = [hook(data, "--model", "none").out for data in turn * 2]
    assert [bool(output) for output in outputs] == [False, False, True, False, False, False]
    assert FACT in context_of(outputs[2])


@pytest.fixture
def long_log(monkeypatch):
    """A log that counts as long, with a rule in its middle and a paste near its end."""
    monkeypatch.setattr("handoff.integrations.hook_job._LONG_BYTES", 5000)
    monkeypatch.setattr("handoff.hosts.logs._ENDS_BYTES", 2500)
    log = session_log(
        text=lambda number: "Never touch billing." if number == 30 else f"Step {number}.", turns=60
    )
    append(
        log,
        claude_line("user", "Load these rows:\n" + "1,2,3\n" * 1000),
        claude_line("assistant", "The rows are loaded."),
    )
    return log


def test_a_long_log_is_drafted_whole_before_the_model_is_asked(hook, server, export_at_once, long_log):
    server.reply = Failure(401, "Bad key.")
    hook(event("PreCompact", long_log), *choosing(server))
    seed = context_of(hook(after_compaction(long_log)).out)
    assert ("Never touch billing." in seed, "only the start and the end" in seed) == (True, False)


def test_a_log_that_cannot_be_read_in_time_gives_a_seed_of_its_ends(hook, monkeypatch, long_log):
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: None)
    monkeypatch.setattr("handoff.integrations.hook_seed._DRAFT_SECONDS", 0)
    seed = context_of(hook(after_compaction(long_log), "--wait", "0").out)
    for text in ("Step 0.", FACT, "Load these rows", "The rows are loaded.", "only the start and the end"):
        assert text in seed


def test_pins_beyond_the_hosts_limit_are_pointed_to_and_the_seed_is_still_given(hook):
    pin = " ".join(f"rule {number}" for number in range(3000))
    output = hook(after_compaction(session_log()), "--pin", pin).out
    seed = context_of(output)
    assert (len(output.encode()) <= 10_000, FACT in seed, "pins are too long" in seed) == (True, True, True)
    assert load(seed.rpartition("DOC is ")[2]).pins == (pin,)


def test_a_model_that_is_wrongly_named_does_not_cost_the_seed(hook, export_at_once):
    log = session_log()
    hook(event("PreCompact", log), "--model", "cli/vim")
    assert FACT in context_of(hook(after_compaction(log), "--model", "cli/vim").out)


def test_sessions_untouched_for_two_weeks_are_removed(hook, server, export_at_once):
    server.reply = SUMMARY
    old, recent = folder_for("old"), folder_for("recent")
    for folder in (old, recent):
        folder.mkdir(parents=True)
    os.utime(old, (0, 0))
    hook(event("PreCompact", session_log()), *choosing(server))
    assert (old.exists(), recent.exists()) == (False, True)


@pytest.mark.parametrize(
    ("data", "arguments"),
    [
        (b"", []),
        (b"\xff\xfe[1, 2", []),
        (b'{"hook_event_name": "PreCompact"}', []),
        (event("PreCompact", None), []),
        (event("PreCompact", "absent.jsonl"), []),
        (after_compaction(__file__ + "x"), []),
        (after_compaction(None), ["--no-such-flag"]),
        (after_compaction(None), ["--budget", "many"]),
    ],
)
def test_bad_input_or_usage_says_why_and_never_fails_the_host(hook, data, arguments):
    output = hook(data, *arguments)
    assert (output.out, output.err.startswith("handoff hook did nothing: ")) == ("", True)


def test_a_host_that_never_closes_standard_input_is_not_held_for_ever():
    code = "from handoff.cli import hook, main; hook._OWN_SECONDS = 0.2; main(['hook', '--wait', '0'])"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.wait(100) == 0
        assert b"ran out of time" in process.stderr.read()
