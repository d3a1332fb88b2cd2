import subprocess
import sys

import pytest

from benchmarks.meter import timed

WORKER = """
import sys, time
sys.stdin.readline()
held = b"x" * (100 << 20)
while time.process_time() < 0.3:
    pass
print(flush=True)
sys.stdin.readline()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="children are found through /proc")
def test_a_model_in_a_child_process_counts_toward_cpu_and_memory():
    alone = timed(lambda: None)[1]
    with subprocess.Popen(
        [sys.executable, "-c", WORKER], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:

        def ask():
            child.stdin.write(b"\n")
            child.stdin.flush()
            child.stdout.readline()

        cost = timed(ask)[1]
    assert cost["cpu_s"] >= 0.2
    assert cost["peak_mb"] >= alone["peak_mb"] + 90
