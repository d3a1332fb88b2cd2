"""The exam's papers, from the ``--data`` folder."""

import json
from pathlib import Path

from pydantic import BaseModel, Field

from handoff import InputError


class Probe(BaseModel, frozen=True, coerce_numbers_to_str=True):
    id: str
    question: str
    answer: str


class FollowUp(BaseModel, frozen=True):
    task: str
    needs: tuple[str, ...]

    def count_found(self, seed: str) -> int:
        """The needed strings in ``seed``, however it is spaced. Its repeat of the task supplies none."""
        text = _single_spaced(seed).replace(_single_spaced(self.task), "")
        return sum(_single_spaced(need) in text for need in self.needs)


class Paper(BaseModel, frozen=True):
    name: str
    history: Path
    sort: str  # Papers of one sort, such as coding, are scored together.
    probes: tuple[Probe, ...] = Field(min_length=1)
    tasks: tuple[FollowUp, ...] = ()


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _load_paper(path: Path, folder: Path) -> Paper:
    try:
        paper = Paper.model_validate({**json.loads(path.read_bytes()), "name": path.stem})
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is not a paper. benchmarks/README.md has the layout.\n{error}") from error
    return paper.model_copy(update={"history": folder / paper.history})


def load_papers(folder: Path) -> list[Paper]:
    papers = [_load_paper(path, folder) for path in sorted(folder.glob("exam/*.json"))]
    if not papers:
        raise InputError(f"{folder} has no exam/*.json. benchmarks/README.md says what --data must hold.")
    return papers
