"""Writing files so that a failure leaves the old one as it was."""

import os
import shutil
import tempfile
from pathlib import Path

from handoff.errors import HandoffError, InputError


def check_writable(path: Path, keep: str | None = None) -> None:
    """Refuse a bad output path before any work is paid for. It may not be the input file ``keep``."""
    if keep and path.exists() and Path(keep).exists() and path.samefile(keep):
        raise InputError(f"{path} is the input itself. Give the output another name.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace ``path`` in one step. A new file is private to the user, as it holds a history."""
    check_writable(path)
    data = content.encode() if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A pipe or a device must not be replaced.
        else:
            _replace(path.resolve(), data)
    except OSError as error:
        raise HandoffError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def _replace(path: Path, data: bytes) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".handoff-", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
