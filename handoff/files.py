"""Writing files so that a failure leaves the old one as it was, and no file of another kind is lost."""

import json
import os
import re
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, Literal

from handoff.errors import HandoffError, InputError

FileKind = Literal["document", "page", "store", "other"]

_NAMES: dict[FileKind, str] = {
    "document": "a Handoff document",
    "page": "a Handoff page",
    "store": "a database",
}
_OPENINGS: dict[FileKind, re.Pattern[bytes]] = {
    "document": re.compile(rb'\{\s*"format":\s*"handoff",\s*"version"'),
    "page": re.compile(rb"\s*<!doctype html>.*<title>Handoff: ", re.DOTALL),
    "store": re.compile(rb"SQLite format 3\0|\x37\x7f\x06[\x82\x83]"),  # Or its write-ahead log.
}
_DRAFT_PREFIX, _DRAFT_SUFFIX = ".handoff-", ".tmp"


def find_kind(path: Path) -> FileKind | None:
    """What a file holds. None if it is missing or empty, or is a pipe or a device."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file can raise)
        return None
    with suppress(OSError, ValueError, RecursionError), path.open("rb") as file:
        if not (start := file.read(4096)):
            return None
        if known := [kind for kind, opening in _OPENINGS.items() if opening.match(start)]:
            return known[0]
        if b"{" in start[:16]:  # Another program may have saved a document in its own way.
            data = json.loads(start + file.read())
            if isinstance(data, dict) and data.get("format") == "handoff" and "sources" in data:
                return "document"
    return "other"


def check_writable(path: Path, kind: FileKind | None = None, keep: str | None = None) -> None:
    """Refuse a bad output path before any work is paid for.

    A file that is there already must be of the same ``kind``, and may not be the input file ``keep``.
    """
    if keep and path.exists() and os.path.exists(keep) and path.samefile(keep):  # noqa: PTH110
        raise InputError(f"{path} is the input itself. Give the output another name.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    if kind and (found := find_kind(path)) not in (None, kind):
        what = f"is {_NAMES[found]}" if found in _NAMES else f"is not {_NAMES[kind]}"
        raise InputError(f"{path} exists and {what}, so it is not replaced. Give another name, or delete it.")
    _clear_abandoned_drafts(path.resolve().parent, minute=int(time.monotonic() // 60))


def write_atomically(path: Path, content: str | bytes, kind: FileKind | None = None) -> None:
    """Replace ``path`` in one step. A new file is private to the user, as it holds a history."""
    check_writable(path, kind)
    data = content.encode() if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A pipe or a device must not be replaced.
        else:
            _replace_file(path.resolve(), data)
    except OSError as error:
        raise HandoffError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def _replace_file(path: Path, data: bytes) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=_DRAFT_PREFIX, suffix=_DRAFT_SUFFIX)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with suppress(OSError):  # Where there are no locks, no draft is cleared either.
                _lock_file(file)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, draft)
            if sys.platform == "win32":  # It cannot rename an open file. Elsewhere the lock must last.
                file.close()
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@lru_cache
def _clear_abandoned_drafts(folder: Path, minute: int) -> None:
    """Remove what killed runs left. Once a ``minute``, as a nightly run writes thousands of files here."""
    for draft in folder.glob(f"{_DRAFT_PREFIX}*{_DRAFT_SUFFIX}"):
        with suppress(OSError):
            status = draft.lstat()
            may_be_about_to_lock = not status.st_size and time.time() - status.st_mtime < 60
            if draft.is_file() and not may_be_about_to_lock:
                with draft.open("rb") as file:
                    _lock_file(file)
                draft.unlink()


def _lock_file(file: BinaryIO) -> None:
    """Raise OSError if a running process holds the file. On Windows, deleting such a file raises it."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
