"""What is uncommitted in a folder.

A repository's settings can name programs for git to run, and the folder comes from a log. So each way in
which ``git status`` starts a program is turned off here.
"""

import os
import posixpath
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from handoff.decoding import well_formed

_SECONDS = 5
_MOST_LINES = 200
_NO_PROGRAMS = {"core.fsmonitor": "", "core.hooksPath": os.devnull}
_NO_FILTER = {"clean": "", "smudge": "", "process": "", "required": "false"}
# Looking inside a submodule would run git with that submodule's settings.
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", "-unormal")
_CHANGES = {"?": "untracked", "U": "conflicted", "D": "deleted", "A": "added"}


def list_uncommitted(folder: Path) -> tuple[str, ...] | None:
    """Lines such as ``src/app.py (modified)``, or None if git cannot tell."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        names = _run_git(folder, _NO_PROGRAMS, "config", "--list", "--name-only", "-z")
        filters = {name.rpartition(".")[0] for name in names if name.startswith("filter.")}
        settings = _NO_PROGRAMS | {
            f"{name}.{key}": value for name in filters for key, value in _NO_FILTER.items()
        }
        # Before 2.31, git ignores settings in the environment.
        if _run_git(folder, {"handoff.guarded": "yes"}, "config", "-z", "handoff.guarded") == ["yes"]:
            inside = _run_git(folder, settings, "rev-parse", "--show-prefix")[0].removesuffix("\n")
            return _describe_changes(_run_git(folder, settings, *_STATUS), inside)
    return None


def _describe_changes(entries: list[str], inside: str) -> tuple[str, ...]:
    """Git names files from the top of the repository, and ``inside`` leads from there to the folder."""
    lines = []
    for entry in entries[:_MOST_LINES]:
        path = posixpath.relpath(f"/{entry[3:]}", f"/{inside}") + ("/" if entry.endswith("/") else "")
        code = "U" if entry[:2] in ("AA", "DD") else entry[:2]
        change = next((word for letter, word in _CHANGES.items() if letter in code), "modified")
        lines.append(well_formed(f"{path} ({change})"))
    if len(entries) > _MOST_LINES:
        lines.append(f"and {len(entries) - _MOST_LINES:,} more")
    return tuple(lines)


def _run_git(folder: Path, settings: dict[str, str], *arguments: str) -> list[str]:
    git = shutil.which("git")
    if git is None or not Path(git).is_absolute():  # A relative one could be the repository's own.
        raise FileNotFoundError("git")
    # The caller's variables, as inside a git hook, may point to another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # A partial clone fetches what it lacks, through a program that its settings name.
    environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
    # Unlike -c, variables can carry a name that holds "=".
    environment["GIT_CONFIG_COUNT"] = str(len(settings))
    for number, (name, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    done = subprocess.run(
        [git, "-C", str(folder), *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_SECONDS,
        check=True,
    )
    return [entry for entry in os.fsdecode(done.stdout).split("\0") if entry]
