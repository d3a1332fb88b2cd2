"""What the seeded fuzz runs share: how long they go on, and their caps on time and memory."""

import os
import resource
import signal
from contextlib import contextmanager
from pathlib import Path

ROUNDS = int(os.environ.get("HANDOFF_FUZZ_ROUNDS", "40"))


@contextmanager
def capped(seconds=60):
    """Make a reader that loops, or that swallows memory, fail rather than hang the run."""

    def stop(*_):
        raise TimeoutError(f"The test took over {seconds} s of processor time.")

    handler, limits = signal.signal(signal.SIGVTALRM, stop), resource.getrlimit(resource.RLIMIT_AS)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    if (sizes := Path("/proc/self/statm")).exists() and limits[0] == resource.RLIM_INFINITY:
        in_use = int(sizes.read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
