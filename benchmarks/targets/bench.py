"""What each measurement is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks import data
from benchmarks.synthetic import write_history


@dataclass(frozen=True)
class Figure:
    case: str
    result: str
    target: str = ""
    is_met: bool = True

    def __str__(self) -> str:
        """A row of a Markdown table."""
        return f"| {self.case} | {self.result} | {self.target}{'' if self.is_met else ': **missed**'} |"


Figures = Iterator[Figure]


@dataclass
class Bench:
    folder: Path  # Given as --data.
    scratch: Path
    other_checkout: Path | None = None

    @property
    def corpus(self) -> Path:
        return self.folder / "corpus"

    @cached_property
    def lines(self) -> list[str]:
        return [message.text for case in data.conversations(self.corpus) for message in case.messages()]

    def write_chat(self, size: int) -> data.Case:
        """A chat of about ``size`` tokens, which starts with every shorter one."""
        return write_history(self.scratch / f"chat-{size}.json", self.lines, size)
