"""Finding the transcripts under a run's paths, and the agent that each belongs to."""

import os
import stat
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from handoff.errors import InputError
from handoff.jobs.plan import Plan
from handoff.jobs.report import Outcome, failed_outcome
from handoff.jobs.sessions import is_side_file, log_folders_in

SETTLING_SECONDS = 2.0
"""The coarsest clock of a file system. A file this fresh can change again and keep its times."""

_STORE_ENDINGS = ("", "-wal", "-shm", "-journal", "-locks")


@dataclass(frozen=True, slots=True)
class LogFile:
    path: str
    name: str  # Relative to the path given, so that it outlasts a move.
    agent: str
    modified: float
    stamp: str | None  # It changes when the file does. None where that is not sure.
    is_empty: bool


def resolve_roots(paths: Sequence[str]) -> list[Path]:
    """Each path once. One that is missing, or inside another, is bad usage."""
    found: dict[Path, Path] = {}
    for given in paths:
        path = Path(os.path.abspath(os.path.expanduser(given)))  # noqa: PTH100, PTH111
        if not given or not (os.path.isdir(path) or os.path.isfile(path)):  # noqa: PTH112, PTH113
            raise InputError(f"There is no file or folder {given!r} to read. Check the path.")
        found.setdefault(path.resolve(), path)
    for real, path in found.items():
        if outer := next((found[parent] for parent in real.parents if parent in found), None):
            raise InputError(f"{path} is inside {outer}, so it would be stored twice. Give one of them.")
    return list(found.values())


def walk_files(plan: Plan, store: Path | None) -> Iterator[LogFile | Outcome]:
    """Each file in a fixed order, or the failure to look at it."""
    tops = resolve_roots(plan.paths)
    ours = {f"{store}{ending}" for ending in _STORE_ENDINGS if store}
    if plan.out:
        ours.add(os.path.realpath(plan.out))
    walker = _Walker(plan, ours, [top.resolve() for top in tops])
    for top in tops:
        if top.is_dir():
            yield from walker.folder(str(top), str(top.resolve()), "")
        else:
            yield from walker.entry(str(top), str(top.resolve()), top.name)


@dataclass
class _Walker:
    plan: Plan
    ours: set[str]
    covered: list[Path]  # The resolved paths that the walk already includes.
    linked: set[Path] = field(default_factory=set)

    def folder(self, path: str, real: str, prefix: str) -> Iterator[LogFile | Outcome]:
        try:
            with os.scandir(path) as listing:
                entries = sorted((one.name, one.is_symlink()) for one in listing if one.name[0] != ".")
        except OSError as error:
            yield _unreadable_outcome(prefix.rstrip("/") or path, path, error)
            return
        if log_folders := log_folders_in(path):
            entries = [(name, is_link) for name, is_link in entries if name in log_folders]
        for name, is_link in entries:
            inner, target = f"{path}{os.sep}{name}", f"{real}{os.sep}{name}"
            if is_side_file(inner, name) or self._is_excluded(prefix + name, name):
                continue
            if is_link and os.path.exists(inner):  # noqa: PTH110
                target = os.path.realpath(inner)
                if not self._is_new(Path(target)):
                    continue
            yield from self.entry(inner, target, prefix + name)

    def _is_excluded(self, *names: str) -> bool:
        return any(fnmatch(name, pattern.rstrip("/")) for name in names for pattern in self.plan.exclude)

    def _is_new(self, target: Path) -> bool:
        """A link to what is read anyway would double it, and one to a folder above would loop."""
        within = (target.relative_to(place) for place in self.covered if target.is_relative_to(place))
        if target in self.linked or any(all(step[0] != "." for step in path.parts) for path in within):
            return False
        self.linked.add(target)
        if target.is_dir():
            if any(place.is_relative_to(target) for place in self.covered):
                return False
            self.covered.append(target)
        return True

    def entry(self, path: str, real: str, name: str) -> Iterator[LogFile | Outcome]:
        if real in self.ours:
            return
        try:
            now, status = time.time(), os.stat(path)  # noqa: PTH116
        except OSError as error:
            if os.path.lexists(path):  # Or else it was deleted a moment ago.
                yield _unreadable_outcome(name, path, error)
            return
        if stat.S_ISDIR(status.st_mode):
            yield from self.folder(path, real, f"{name}/")
        elif stat.S_ISREG(status.st_mode):  # Opening a pipe would wait for a writer.
            is_fresh = min(abs(now - status.st_mtime), abs(now - status.st_ctime)) < SETTLING_SECONDS
            stamp = None if is_fresh else f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            agent = agent_of(self.plan.agent_from, path, name)
            yield LogFile(path, name, agent, status.st_mtime, stamp, is_empty=not status.st_size)


def agent_of(agent_from: str, path: str, name: str) -> str:
    return name if agent_from == "file" else name.rpartition("/")[0] or Path(path).parent.name


def _unreadable_outcome(name: str, path: str, error: OSError) -> Outcome:
    return failed_outcome(
        name, InputError(f"Cannot read {path}: {error.strerror}. Mend it, or move it away.")
    )
