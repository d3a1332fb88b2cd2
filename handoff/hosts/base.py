"""What handoff needs to know of a coding agent."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

from handoff import formats
from handoff.hosts.logs import Session, read_log_ends
from handoff.hosts.settings_files import Commands, SettingsChange
from handoff.messages import History

LONGEST_ARGUMENT = 120_000
"""In bytes. Linux refuses an argument of 128 KiB."""


class Host(ABC):
    """A coding agent."""

    name: str
    """Its command, and the start of its refs."""

    mention: re.Pattern[str] | None = None
    """Each ``@`` in a prompt at which it would attach a file, unless a backslash stands before it."""

    longest_input = 8_000_000
    """The most bytes that it takes whole on standard input."""

    left_to_do: str
    """What the user must do by hand after ``setup``."""

    @abstractmethod
    def log_folder(self) -> Path:
        """The folder under which it keeps its sessions."""

    @abstractmethod
    def list_sessions(self, folders: Sequence[Path] | None) -> Iterator[Session]:
        """Its sessions, without subagents'. It may pass over those that began outside ``folders``."""

    def read_history(self, log: Path, session_id: str) -> History:
        return formats.read(log)

    def read_ends(self, log: Path, session_id: str) -> History:
        """The start and the end of a session that is too long to read in time."""
        return formats.read(read_log_ends(log))

    def measure_session(self, log: Path, session_id: str) -> int:
        """Its size in bytes."""
        return log.stat().st_size

    @abstractmethod
    def stdin_arguments(self, given: Sequence[str], has_terminal: bool) -> list[str] | None:
        """Arguments with which it reads its prompt from standard input. None if it then could not be used."""

    def prompt_arguments(self, given: Sequence[str], prompt: str) -> list[str]:
        """Arguments that hold ``prompt``, for where ``stdin_arguments`` gives none."""
        raise NotImplementedError

    @abstractmethod
    def plan_setup(self, commands: Commands) -> list[SettingsChange]:
        """The changes after which its settings hold ``commands``, and no others from an earlier setup."""


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
