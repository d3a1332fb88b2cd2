"""A session, and reading the ends of its log, which may be hundreds of megabytes long."""

import io
import json
import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from handoff.formats.data import Record

_HEAD_BYTES = 1 << 20
_TAIL_BYTES = 1 << 16
_LONGEST_LINE = 1 << 25
_ENDS_BYTES = 1 << 20
_KEPT_LENGTH = 500


@dataclass(frozen=True)
class Session:
    """One session of a coding agent on this machine."""

    tool: str
    id: str
    title: str
    cwd: Path | None
    updated: float  # Seconds since 1970.
    log: Path

    @property
    def ref(self) -> str:
        return f"{self.tool}:{self.id}"


def first_records(log: Path, marker: bytes = b"", within: int = _HEAD_BYTES) -> Iterator[Record]:
    """The records near the start of ``log``. To save time, only lines that hold ``marker`` are parsed."""
    with _open_log(log) as file:
        passed = 0
        while passed < within and (line := file.readline(_LONGEST_LINE)):
            passed += len(line)
            if marker in line:
                yield parse_record(line)


def _open_log(log: Path) -> BinaryIO:
    if log.suffix != ".zst":
        return log.open("rb", buffering=_TAIL_BYTES)
    import zstandard

    try:
        with zstandard.open(log) as file:
            return io.BytesIO(file.read(_HEAD_BYTES))
    except zstandard.ZstdError as error:
        raise OSError(error) from error


def last_records(log: Path, marker: bytes) -> Iterator[Record]:
    """The records near the end of ``log`` whose lines hold ``marker``, newest first."""
    with log.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        tail = file.read(_TAIL_BYTES)
    end = len(tail)
    while (found := tail.rfind(marker, 0, end)) >= 0:
        end = tail.rfind(b"\n", 0, found) + 1
        yield parse_record(tail[end:].partition(b"\n")[0])


def has_record(log: Path, marker: bytes) -> bool:
    """Whether a record near either end of ``log`` holds ``marker``."""
    return any(first_records(log, marker)) or any(last_records(log, marker))


def read_log_ends(log: Path) -> bytes:
    """About a megabyte of lines from each end of ``log``."""
    with log.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        head, size, start = [], 0, 0
        while start < len(data) and size < _ENDS_BYTES:
            line_end = data.find(b"\n", start) + 1 or len(data)
            head.append(_shorten_line(data[start:line_end]))
            size, start = size + len(head[-1]), line_end
        tail, size, end = [], 0, len(data)
        while end > start and size < _ENDS_BYTES:
            line_start = data.rfind(b"\n", 0, end - 1) + 1
            tail.append(_shorten_line(data[line_start:end]))
            size, end = size + len(tail[-1]), line_start
    return b"".join([*head, *reversed(tail)])


def _shorten_line(line: bytes) -> bytes:
    """A record with a huge paste keeps the words around it, and does not crowd out the other records."""

    def shorten_texts(record: Record) -> Record:
        return {
            key: f"{value[:_KEPT_LENGTH]}\n[…]\n{value[-_KEPT_LENGTH:]}"
            if isinstance(value, str) and len(value) > 3 * _KEPT_LENGTH
            else value
            for key, value in record.items()
        }

    if len(line) <= _ENDS_BYTES // 4:
        return line
    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(line, object_hook=shorten_texts)).encode() + b"\n"
    return b""


def parse_record(line: bytes | str) -> Record:
    """A line that is damaged or half written gives an empty record."""
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return record
    return {}


def text_at(record: object, *keys: str) -> str:
    """The text under ``keys``, or nothing if the record has another shape."""
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record if isinstance(record, str) else ""


def describe_logs(logs: Iterable[Path], describe: Callable[[Path], Session | None]) -> Iterator[Session]:
    """The session in each log. A host may remove a log at any time, so one that cannot be read is skipped."""
    for log in logs:
        with suppress(OSError):
            if session := describe(log):
                yield session
