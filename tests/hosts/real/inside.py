"""The first process in the sandbox: it serves the scripted model and runs one command.

When it ends, the kernel ends every other process in the sandbox.
"""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from scripted_model import ScriptedModel


def run_in_terminal(awaited, record):
    """Start the command under tmux, and wait until the model has been sent the text ``awaited``."""
    tmux = ["tmux", "-S", "../tmux"]
    # tmux takes only a short command.
    plan = record.with_suffix(".plan")
    start = (
        "import json, os, sys; words = json.load(open(sys.argv[1]))['command']; os.execvp(words[0], words)"
    )
    subprocess.run(
        [*tmux, "new", "-d", "-x", "160", "-y", "50", sys.executable, "-c", start, plan], check=True
    )
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        if any(awaited in request.read_text() for request in record.glob("*.json")):
            time.sleep(0.2)  # Lets the request be written whole.
            return 0
        time.sleep(0.2)
    subprocess.run([*tmux, "capture-pane", "-p"], check=False)
    return 1


def main():
    assert os.getpid() == 1, "This runs only in a new namespace."
    assert not Path("/proc/net/route").read_text().splitlines()[1:], "The namespace has a route out."
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    record = Path(sys.argv[1])
    plan = json.loads(record.with_suffix(".plan").read_text())
    model = ScriptedModel(plan["steps"], plan["otherwise"], record)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    if plan["awaited"]:
        return run_in_terminal(plan["awaited"], record)
    return subprocess.run(plan["command"], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
