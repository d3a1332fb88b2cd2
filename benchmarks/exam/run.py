"""The whole exam, from the papers to the tables."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.exam import tables
from benchmarks.exam.grading import Mark, mark_seeds
from benchmarks.exam.papers import Paper
from benchmarks.exam.role import Role
from benchmarks.exam.seeds import Candidate, SeedMaker


def _save_scripts(folder: Path, seeds: Mapping[Candidate, str], marks: Sequence[Mark]) -> None:
    """Each seed and its reader's faults, for a person to study."""
    folder.mkdir(parents=True, exist_ok=True)
    for candidate, seed in seeds.items():
        name = "-".join(re.findall(r"\w+", f"{candidate.system} {candidate.budget}".lower()))
        faults = tables.format_faults(mark for mark in marks if mark.candidate == candidate)
        (folder / f"{name}.seed.txt").write_text(seed, encoding="utf-8")
        (folder / f"{name}.faults.txt").write_text(faults, encoding="utf-8")


async def run_exam(
    papers: Sequence[Paper], maker: SeedMaker, examiners: tuple[Role, Role] | None, work: Path
) -> str:
    """``examiners`` are the reader and the grader. Without them, only the tasks' strings are counted."""
    submissions, marks = {}, {}
    for paper in papers:
        submissions[paper] = await maker.submit(paper)
        seeds = submissions[paper].seeds
        marks[paper] = await mark_seeds(paper, seeds, *examiners) if examiners else []
        _save_scripts(work / paper.name, seeds, marks[paper])
    strings = tables.format_strings(submissions)
    if not examiners:
        return strings
    writer, reader, grader = (role.client.name for role in (maker.writer, *examiners))
    roles = f"Model-labelled. Writer: {writer}. Reader: {reader}. Grader: {grader}."
    return "\n\n".join([tables.format_scores(marks), roles, strings])
