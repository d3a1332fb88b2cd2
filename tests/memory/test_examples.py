import os
import runpy
import signal
import subprocess
import sys

import pytest

from tests.support.needs import missing, need
from tests.support.scripted import ROOT
from tests.support.wire import OpenAIServer


def hear_ctrl_c():
    """A shell's background job, as this test run may be, passes on an order to ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_the_example_agent_survives_ctrl_c_and_a_kill():
    with OpenAIServer("Noted, thank you.") as server:
        command = [
            sys.executable,
            ROOT / "examples" / "lasting_agent.py",
            "--api-base",
            server.url,
            "--model",
            "m",
        ]
        told = []
        for line, stop in (
            ("My cat is Miso.", signal.SIGINT),
            ("My dog is Rex.", signal.SIGKILL),
            ("Who?", 15),
        ):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            with subprocess.Popen(
                command + ["--resume"] * bool(told), preexec_fn=hear_ctrl_c, **pipes
            ) as agent:
                print(line, file=agent.stdin, flush=True)
                assert agent.stdout.readline() == "Noted, thank you.\n"
                agent.send_signal(stop)
                assert agent.wait(timeout=60) == (0 if stop == signal.SIGINT else -stop)
            told.append(line)
            assert [server.requests[-1].prompt.count(one) for one in told] == [1] * len(told)
    assert server.requests[-1].prompt.count("Noted, thank you.") == 2


def test_john_changes_his_drink_and_sparkles_keeps_hers_with_the_embedded_model(capsys, monkeypatch):
    if not os.environ.get("HANDOFF_TEST_LOCAL"):
        missing("runs a 3.4 GB embedded model: set HANDOFF_TEST_LOCAL=1")
    need("gguf", "local")
    monkeypatch.setenv("HANDOFF_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct")
    blocks = runpy.run_path(str(ROOT / "examples" / "john_and_sparkles.py"))["blocks"]
    assert "Guinness" in blocks["john"]
    assert "nurse" in blocks["john"]
    assert "I like wine" not in blocks["john"]
    assert "like wine" in blocks["sparkles"]
    assert "Guinness" not in capsys.readouterr().out.split("</handoff>")[1]
