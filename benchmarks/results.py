"""The results file. It holds figures only, and a run replaces just the rows that it measured."""

import json
import os
import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from filelock import FileLock

from handoff.files import write_atomically

Row = dict[str, Any]

_PACKAGES = ("handoff-context", "langchain", "langmem", "llama-index-core", "openvino-genai")


def load(path: Path) -> Row:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _machine(known: Row) -> Row:
    """A package that this run lacks keeps its ``known`` version, as its rows stay too."""
    cpu = platform.processor()
    with suppress(OSError):
        found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        cpu = found[1] if found else cpu
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    versions = known | {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return {"cpu": cpu, "cores": cores, "versions": versions}


def record(path: Path, place: Sequence[str], row: Row) -> None:
    """Set the row at ``place``, a path of keys, and print it."""
    with FileLock(f"{path}.lock"):  # Slow runs are often started side by side.
        results = parent = load(path)
        results["machine"] = _machine(results.get("machine", {}).get("versions", {}))
        for key in place[:-1]:
            parent = parent.setdefault(key, {})
        parent[place[-1]] = row
        text = json.dumps(results, indent=1, sort_keys=True)
        # Each innermost list or object goes on one line.
        text = re.sub(r"\[[^\[\]{}]*\]", lambda found: json.dumps(json.loads(found[0])), text)
        write_atomically(
            path, re.sub(r"\{[^{}]*\}", lambda found: json.dumps(json.loads(found[0])), text) + "\n"
        )
    print(*place, json.dumps(row), flush=True)
