"""What handoff needs to know of a coding agent."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from handoff import formats
from handoff.messages import History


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


class Host(ABC):
    """A coding agent."""

    name: str
    """Its command, and the start of its refs."""

    @abstractmethod
    def log_folder(self) -> Path:
        """The folder under which it keeps its sessions."""

    @abstractmethod
    def list_sessions(self, folders: Sequence[Path] | None) -> Iterator[Session]:
        """Its sessions, without subagents'. It may pass over those that began outside ``folders``."""

    def read_history(self, log: Path, session_id: str) -> History:
        return formats.read(log)


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
