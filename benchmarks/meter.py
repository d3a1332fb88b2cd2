"""Time and memory, measured in a process that does nothing else.

The embedded model runs in a child process, so living children count too. That needs Linux's /proc.
"""

import os
import re
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

_PROC = Path("/proc")
_PARENT, _USER_TICKS, _SYSTEM_TICKS = 1, 11, 12  # Places in /proc/PID/stat, after the program's name.


def _children() -> dict[Path, float]:
    """Each child's folder in /proc, and its CPU seconds so far."""
    found = {}
    for stat in _PROC.glob("[0-9]*/stat"):
        with suppress(OSError):  # It has just ended.
            fields = stat.read_bytes().rpartition(b")")[2].split()
            if int(fields[_PARENT]) == os.getpid():
                ticks = int(fields[_USER_TICKS]) + int(fields[_SYSTEM_TICKS])
                found[stat.parent] = ticks / os.sysconf("SC_CLK_TCK")
    return found


def _cpu_seconds() -> float:
    return sum(_children().values()) + time.process_time()


def _peak_megabytes() -> int:
    if not _PROC.is_dir():  # On Linux, ru_maxrss would start at the size of the parent process.
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    statuses = b"".join((folder / "status").read_bytes() for folder in (_PROC / "self", *_children()))
    return sum(map(int, re.findall(rb"VmHWM:\s*(\d+)", statuses))) // 1024


def timed(work: Callable[[], T]) -> tuple[T, dict[str, float]]:
    """The result, with its wall time, CPU time and peak memory, and the machine's load average at the end."""
    cpu, start = _cpu_seconds(), time.perf_counter()
    result = work()
    return result, {
        "wall_s": round(time.perf_counter() - start, 3),
        "cpu_s": round(_cpu_seconds() - cpu, 3),
        "peak_mb": _peak_megabytes(),
        "load": round(os.getloadavg()[0], 1),
    }


def in_new_process(function: Callable[..., T], *arguments: Any) -> T:
    """No run inherits another's memory, imports or prefix cache."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
