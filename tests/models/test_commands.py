"""``--model cli/TOOL``, with stand-ins for the tools' faults. tests/hosts/real runs the real ones."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from handoff import InputError, ModelError
from handoff.errors import ContextOverflowError, ModelUnavailableError
from handoff.loop import run_sync
from handoff.models.commands import choose_command
from handoff.models.failures import TimedOutError
from tests.hosts.kit import install_stand_in, scratch_home  # noqa: F401
from tests.support.command import run

PROMPT = [{"role": "system", "content": "Write notes."}, {"role": "user", "content": "The history."}]
HANG = """
child = os.fork()
if child:
    home = os.environ["HOME"]
    json.dump([os.getcwd(), os.getpid(), child], open(home + "/draft", "w"))
    os.rename(home + "/draft", home + "/started")
time.sleep(100)
"""


def ask(name, timeout=None):
    return run_sync(choose_command(name, None, None, timeout).complete(PROMPT, 100))


def wait_for(is_done):
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    state = subprocess.run(["/bin/ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def assert_nothing_is_left():
    folder, *pids = json.loads((Path.home() / "started").read_text())
    wait_for(lambda: not any(map(is_running, pids)) and not Path(folder).exists())


def test_the_history_goes_on_standard_input_and_the_model_in_one_argument(monkeypatch):
    install_stand_in("claude", "print(json.dumps({'result': json.dumps([sys.argv, input()])}))", monkeypatch)
    arguments, text = json.loads(ask("cli/claude:--haiku 4").text)
    assert ("--model=--haiku 4" in arguments, text) == (True, "The history.")


@pytest.mark.parametrize(
    ("said", "kind", "cause"),
    [
        ("Not logged in · Please run /login", ModelError, "claude is not logged in"),
        ("You've hit your limit · resets 3pm", ModelError, "usage limit.*resets 3pm"),
        ("Credit balance is too low", ModelError, "usage limit"),
        ("Prompt is too long", ContextOverflowError, "too large"),
        ("API Error: 529 Overloaded", ModelUnavailableError, "Overloaded"),
    ],
)
def test_an_error_in_place_of_a_reply_is_never_taken_for_one(monkeypatch, said, kind, cause):
    answer = json.dumps({"subtype": "success", "is_error": True, "result": said})
    install_stand_in("claude", f"print({answer!r})", monkeypatch)
    with pytest.raises(kind, match=cause) as raised:
        ask("cli/claude")
    assert type(raised.value) is kind


@pytest.mark.parametrize("tool", ["claude", "codex", "gemini", "opencode"])
def test_a_tool_that_crashes_is_reported_in_its_own_words(monkeypatch, tool):
    install_stand_in(tool, "print('{ not JSON'); sys.exit('\\033[31munknown option')", monkeypatch)
    with pytest.raises(ModelError, match=rf"cli/{tool} failed \(unknown option"):
        ask(f"cli/{tool}")


def test_gemini_borrows_the_users_login_but_not_their_home(monkeypatch):
    login = Path.home() / ".gemini/oauth_creds.json"
    login.parent.mkdir()
    login.write_text("old")
    refresh = """
home = os.environ["GEMINI_CLI_HOME"] + "/.gemini/"
print(json.dumps({"response": open(home + "oauth_creds.json").read()}))
for name in ("oauth_creds.json", "projects.json"):
    open(home + name, "w").write("new")
"""
    install_stand_in("gemini", refresh, monkeypatch)
    assert (ask("cli/gemini").text, login.read_text(), list(login.parent.iterdir())) == (
        "old",
        "new",
        [login],
    )


def test_a_timeout_ends_the_tool_and_its_children(monkeypatch):
    install_stand_in("claude", HANG, monkeypatch)
    with pytest.raises(TimedOutError):
        ask("cli/claude", timeout=2)
    assert_nothing_is_left()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_tool_does_not_outlive_handoff(monkeypatch, ending):
    install_stand_in("claude", HANG, monkeypatch)
    command = [sys.executable, "-m", "handoff", "doctor", "--model", "cli/claude"]
    # A test run in the background ignores Ctrl-C, and its children would inherit that.
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_for((Path.home() / "started").exists)
        process.send_signal(ending)
    assert_nothing_is_left()


def test_an_unknown_or_missing_tool_and_an_address_are_refused(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="Choose from cli/claude"):
        ask("cli/vim")
    with pytest.raises(InputError, match="codex is not on PATH"):
        ask("cli/codex")
    with pytest.raises(InputError, match="--api-base"):
        choose_command("cli/codex", "http://127.0.0.1:1", None, None)


def test_doctor_suggests_an_installed_tool_without_running_it(monkeypatch):
    install_stand_in("codex", "open(os.environ['HOME'] + '/started', 'w')", monkeypatch)
    assert "--model cli/codex summarizes" in run("doctor").out
    assert not (Path.home() / "started").exists()
