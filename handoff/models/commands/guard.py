"""Run a program, and end it with all its children as soon as handoff closes a pipe.

The pipe also closes when handoff is killed, which no cleanup inside handoff could cover.
This file runs as a script, without site-packages: guard.py PIPE SCRATCH_FOLDER COMMAND...
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress


def run_guarded(pipe: int, scratch: str, command: list[str]) -> int:
    child = subprocess.Popen(command, start_new_session=True)
    abandoned = threading.Event()

    def end_group() -> None:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)

    def watch() -> None:
        os.read(pipe, 1)
        abandoned.set()
        end_group()

    threading.Thread(target=watch, daemon=True).start()
    code = child.wait()
    end_group()  # Such as the MCP servers that it started.
    if abandoned.is_set():
        shutil.rmtree(scratch, ignore_errors=True)
    return code


if __name__ == "__main__":
    try:
        sys.exit(run_guarded(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
    except OSError as error:
        sys.exit(f"Error: {error}")
