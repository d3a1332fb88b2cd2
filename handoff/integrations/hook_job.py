"""A hook's export, in a process of its own that outlives the hook."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from handoff.api import Handoff, export
from handoff.errors import HandoffError, InputError
from handoff.files import write_atomically
from handoff.hosts.reading import tidy_history, with_uncommitted
from handoff.hosts.registry import HOSTS
from handoff.integrations.session_files import prepare_folder
from handoff.messages import History, Value

_LONGEST_EXPORT_SECONDS = 3600
_BRIEF_BUDGET = 2200  # About as many tokens as fit in the bytes that a host takes from a hook.
_LONG_BYTES = 4 << 20
_NO_CONSOLE = getattr(subprocess, "DETACHED_PROCESS", 0)  # Windows has this in place of sessions.


class ModelAndPins(Value):
    model: str | None = None
    api_base: str | None = None
    context_window: int | None = None
    pins: tuple[str, ...] = ()

    def without_model(self) -> Self:
        return type(self)(model="none", pins=self.pins)


class HookJob(Value):
    """The export for one compaction. ``size`` is what tells two compactions of a session apart."""

    host: str
    session_id: str
    log: Path
    cwd: Path | None = None
    size: int
    options: ModelAndPins

    @classmethod
    def as_of_now(
        cls, host: str, session_id: str, log: Path | None, cwd: Path | None, options: ModelAndPins
    ) -> Self:
        if log is None or not log.is_file():
            raise InputError(
                f"The session has no log{f' at {log}' if log else ''}, so there is nothing to export."
            )
        size = HOSTS[host].measure_session(log, session_id)
        return cls(host=host, session_id=session_id, log=log, cwd=cwd, size=size, options=options)

    @property
    def is_long(self) -> bool:
        """Whether just reading the session could take more time than a hook has."""
        return self.size > _LONG_BYTES

    def read(self, only_ends: bool = False) -> History:
        host = HOSTS[self.host]
        read = host.read_ends if only_ends else host.read_history
        return with_uncommitted(tidy_history(host, read(self.log, self.session_id)), self.cwd)


def export_history(
    history: History, options: ModelAndPins, progress: Callable[[int, int], None] | None = None
) -> Handoff:
    return export(
        history,
        name="this session",
        budget=_BRIEF_BUDGET,
        timeout=_LONGEST_EXPORT_SECONDS,
        progress=progress,
        **options.model_dump(),
    )


class _JobState(Value):
    job: HookJob
    state: str = "running"  # Then "exported" or "failed".


@dataclass(frozen=True)
class HookFiles:
    """The files through which the hook and its exports meet."""

    folder: Path

    @property
    def document(self) -> Path:
        return self.folder / "session.handoff.json"

    @property
    def draft(self) -> Path:
        """A document that was made with no model."""
        return self.folder / "draft.handoff.json"

    def latest_job(self) -> HookJob | None:
        """The export that the latest compaction asked for."""
        record = self._read("job.json")
        return record.job if record else None

    def has_exported(self, job: HookJob) -> bool:
        return self._read("outcome.json") == _JobState(job=job, state="exported") and self.document.is_file()

    def is_running(self, job: HookJob) -> bool:
        outcome = self._read("outcome.json")
        return self.latest_job() == job and (outcome is None or outcome.job != job)

    def seeded_size(self, log: Path) -> int:
        """How long the session was when it last got a seed. A rewind or a resume may start another log."""
        record = self._read("seeded.json")
        return record.job.size if record and record.job.log == log else 0

    def note_seed(self, now: HookJob) -> None:
        self._write("seeded.json", _JobState(job=now, state="exported"))

    def start(self, job: HookJob) -> None:
        """Start ``job`` and return at once."""
        if self.latest_job() == job and self.has_exported(job):
            return
        prepare_folder(self.folder)
        self._write("job.json", _JobState(job=job))
        for outdated in (self.folder / "outcome.json", self.draft):
            outdated.unlink(missing_ok=True)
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

    def run_latest_job(self) -> None:
        """A newer job takes over from this one, and finds its summaries in the cache."""
        job = self.latest_job()
        if job is None:
            return

        def stop_if_replaced(*_: int) -> None:
            if self.latest_job() != job:
                os._exit(0)  # An error would first wait for every queued summary, and pay for it.

        state = "failed"
        try:
            history = job.read()
            if job.is_long and job.options != job.options.without_model():
                draft = export_history(history, job.options.without_model())
                stop_if_replaced()
                draft.save(self.draft)
            doc = export_history(history, job.options, stop_if_replaced)
            stop_if_replaced()
            doc.save(self.document)
            state = "exported"
        finally:
            stop_if_replaced()
            self._write("outcome.json", _JobState(job=job, state=state))

    def _read(self, name: str) -> _JobState | None:
        try:
            return _JobState.model_validate_json((self.folder / name).read_bytes())
        except (OSError, ValueError):
            return None

    def _write(self, name: str, record: _JobState) -> None:
        write_atomically(self.folder / name, record.model_dump_json())


if __name__ == "__main__":
    try:
        HookFiles(Path(sys.argv[1])).run_latest_job()
    except HandoffError as error:
        sys.exit(f"Error: {error}")
