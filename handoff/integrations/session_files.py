"""The private folder in which handoff keeps its files about one session of a coding agent."""

import hashlib
import shutil
import time
from contextlib import suppress
from pathlib import Path

from handoff.settings import home

_KEPT_SECONDS = 14 * 24 * 3600


def folder_for(session_key: str) -> Path:
    name = hashlib.sha256(session_key.encode(errors="replace")).hexdigest()[:16]
    return home().absolute() / "hooks" / name


def prepare_folder(folder: Path) -> None:
    """Make ``folder``, and remove those of sessions that have been untouched for two weeks."""
    for level in (folder.parent.parent, folder.parent, folder):
        level.mkdir(mode=0o700, parents=True, exist_ok=True)
    for other in folder.parent.iterdir():
        with suppress(OSError):
            if other != folder and time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(other)
