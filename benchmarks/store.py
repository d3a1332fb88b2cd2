"""The work folder: every slow stage is kept under a hash of its input, so a run can resume."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handoff.files import write_atomically


@dataclass(frozen=True)
class Store:
    folder: Path

    def get(self, stage: str, key: object) -> Any:
        path = self._path(stage, key)
        return json.loads(path.read_bytes()) if path.is_file() else None

    def put(self, stage: str, key: object, value: object) -> None:
        self._write(self._path(stage, key), json.dumps(value))

    def show(self, name: str, text: str) -> None:
        """Leave ``text`` where a person can read it. Nothing reads it back."""
        self._write(self.folder / "seeds" / name, text)

    def _path(self, stage: str, key: object) -> Path:
        return self.folder / stage / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]}.json"

    def _write(self, path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text)
