"""Where converted models are kept, and making sure that one is there."""

import atexit
import hashlib
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handoff.errors import InputError, ModelError
from handoff.models.embedded.runtime import start_program
from handoff.settings import setting

VARIANT = "int8-3"  # Change it when conversion changes the replies.
MODEL_FILE = "openvino_model.xml"
ERROR_FILE = "error.txt"
BAD_INPUT = 2
_HUB_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class ModelFiles:
    """A hub repository, a folder or a GGUF file."""

    location: str
    on_hub: bool
    fingerprint: str
    converted: Path

    @property
    def is_ready(self) -> bool:
        return (self.converted / MODEL_FILE).is_file()


def models_folder() -> Path:
    import platformdirs

    chosen = setting("models")
    return (
        Path(chosen).expanduser().absolute()
        if chosen
        else platformdirs.user_cache_path("handoff-context") / "models"
    )


def locate(location: str) -> ModelFiles:
    path = Path(location).expanduser().absolute()
    is_gguf = location.lower().endswith(".gguf")
    if location and (path.is_dir() or (is_gguf and path.is_file())):
        files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        fingerprint = f"{hashlib.sha256(ascii((str(path), stamps)).encode()).hexdigest()[:12]}-{VARIANT}"
        converted = path if (path / MODEL_FILE).is_file() else models_folder() / f"{path.name}-{fingerprint}"
        return ModelFiles(str(path), False, fingerprint, converted)
    if is_gguf or not _HUB_REPO.fullmatch(location):
        raise InputError(
            f"There is no model at '{location}'. After local/, give a Hugging Face repository "
            "(owner/name), a model folder or a .gguf file."
        )
    return ModelFiles(location, True, VARIANT, models_folder() / f"{location.replace('/', '--')}-{VARIANT}")


def read_config(folder: Path) -> dict[str, Any]:
    """A model's ``config.json``. An OpenVINO export may have none."""
    path = folder / "config.json"
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def ensure_converted(source: ModelFiles) -> None:
    """Convert once, however many processes ask. The result appears whole or not at all."""
    if source.is_ready:
        return
    from filelock import FileLock, Timeout

    draft = Path(f"{source.converted}.partial")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{source.converted}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            print(f"Waiting for another process to set up {source.location}.", file=sys.stderr)
            lock.acquire()
        try:
            if not source.is_ready:
                _convert_into(draft, source)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            lock.release()
    except OSError as error:
        raise ModelError(
            f"Cannot write to {draft.parent}: {error.strerror}. Set HANDOFF_MODELS to another folder."
        ) from error


def _convert_into(draft: Path, source: ModelFiles) -> None:
    """A child process does the work: it gives the memory back, and native code prints to its stdout."""
    shutil.rmtree(draft, ignore_errors=True)  # Left by a run that was killed.
    draft.mkdir()
    # The usual temporary folder may be too small for the weights.
    child = start_program("convert", [source.location, str(draft)], subprocess.DEVNULL, TMPDIR=str(draft))

    def abandon() -> None:
        child.kill()
        child.wait()
        shutil.rmtree(draft, ignore_errors=True)

    atexit.register(abandon)
    status = child.wait()
    atexit.unregister(abandon)
    if status != 0:
        report = draft / ERROR_FILE
        unexplained = (
            f"Converting {source.location} stopped with status {status}. Check free memory and disk space."
        )
        message = report.read_text(encoding="utf-8") if report.is_file() else ""
        raise (InputError if status == BAD_INPUT else ModelError)(message or unexplained)
    shutil.rmtree(source.converted, ignore_errors=True)  # A folder that lost its model file.
    draft.rename(source.converted)
