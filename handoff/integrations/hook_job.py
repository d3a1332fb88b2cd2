"""A hook's export, in a process of its own that outlives the hook."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from handoff.api import Handoff, export, read
from handoff.errors import HandoffError, InputError
from handoff.files import write_atomically
from handoff.hosts.reading import without_hook_seeds
from handoff.messages import Value
from handoff.settings import home

_KEPT_SECONDS = 14 * 24 * 3600
_LONGEST_EXPORT_SECONDS = 3600
_NO_CONSOLE = getattr(subprocess, "DETACHED_PROCESS", 0)  # Windows has this in place of sessions.


class Options(Value):
    model: str | None = None
    api_base: str | None = None
    context_window: int | None = None
    pins: tuple[str, ...] = ()


class Job(Value):
    """One compaction's export. The log's size tells it from the session's other compactions."""

    log: Path
    size: int
    options: Options

    @classmethod
    def of(cls, log: Path, options: Options) -> Self:
        if not log.is_file():
            raise InputError(f"The session's log {log} is not a file, so there is nothing to export.")
        return cls(log=log, size=log.stat().st_size, options=options)

    def export(self, timeout: float, progress: Callable[[int, int], None] | None = None) -> Handoff:
        options = self.options.model_dump()
        return export(
            without_hook_seeds(read(self.log)),
            name="this session",
            timeout=timeout,
            progress=progress,
            **options,
        )


class _Record(Value):
    job: Job
    state: str = "running"  # Then "exported" or "failed".


@dataclass(frozen=True)
class Session:
    """The private folder in which the hook and its exports meet."""

    folder: Path

    @classmethod
    def of(cls, session_id: str) -> Self:
        name = hashlib.sha256(session_id.encode(errors="replace")).hexdigest()[:16]
        return cls(home() / "hooks" / name)

    @property
    def document(self) -> Path:
        return self.folder / "session.handoff.json"

    def job(self) -> Job | None:
        """The export that the latest compaction asked for."""
        record = self._read("job.json")
        return record.job if record else None

    def has_exported(self, job: Job) -> bool:
        return self._read("outcome.json") == _Record(job=job, state="exported") and self.document.is_file()

    def is_running(self, job: Job) -> bool:
        outcome = self._read("outcome.json")
        return self.job() == job and (outcome is None or outcome.job != job)

    def start(self, job: Job) -> None:
        """Start ``job`` and return at once."""
        if self.job() == job and self.has_exported(job):
            return
        self._make_folder()
        self._forget_old_sessions()
        (self.folder / "outcome.json").unlink(missing_ok=True)
        self._write("job.json", _Record(job=job))
        log = os.open(self.folder / "export.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        try:
            # The host waits for whoever holds the hook's pipes, and signals its whole process group.
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(self.folder)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                creationflags=_NO_CONSOLE,
            )
        finally:
            os.close(log)

    def work(self) -> None:
        """Run the latest job. A newer one takes over, and finds this one's summaries in the cache."""
        job = self.job()
        if job is None:
            return

        def stop_if_replaced(*_: int) -> None:
            if self.job() != job:
                os._exit(0)  # An error would first wait for every queued summary, and pay for it.

        state = "failed"
        try:
            doc = job.export(_LONGEST_EXPORT_SECONDS, stop_if_replaced)
            stop_if_replaced()
            doc.save(self.document)
            state = "exported"
        finally:
            stop_if_replaced()
            self._write("outcome.json", _Record(job=job, state=state))

    def draft(self, job: Job) -> tuple[Handoff, Path]:
        """A document made with no model call: the summaries finished so far, and extracts for the rest."""
        doc, path = job.export(timeout=0), self.folder / "draft.handoff.json"
        self._make_folder()
        doc.save(path)
        return doc, path

    def _make_folder(self) -> None:
        for folder in (self.folder.parent.parent, self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _forget_old_sessions(self) -> None:
        for other in self.folder.parent.iterdir():
            with suppress(OSError):
                if other != self.folder and time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(other)

    def _read(self, name: str) -> _Record | None:
        try:
            return _Record.model_validate_json((self.folder / name).read_bytes())
        except (OSError, ValueError):
            return None

    def _write(self, name: str, record: _Record) -> None:
        write_atomically(self.folder / name, record.model_dump_json())


if __name__ == "__main__":
    try:
        Session(Path(sys.argv[1])).work()
    except HandoffError as error:
        sys.exit(f"Error: {error}")
