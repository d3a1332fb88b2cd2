"""The exam's results, as Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from benchmarks.data import format_share
from benchmarks.exam.grading import POINTS, Mark
from benchmarks.exam.papers import Paper
from benchmarks.exam.seeds import BUDGETS, TASK_BUDGETS, Candidate, Submission


def _format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _format_score(marks: Sequence[Mark]) -> str:
    points, wrong = sum(POINTS[one.grade] for one in marks), sum(one.grade == "wrong" for one in marks)
    return f"{points / len(marks):.0%} ({wrong} wrong of {len(marks)})"


def format_scores(marks: Mapping[Paper, Sequence[Mark]]) -> str:
    pooled: dict[tuple[str, Candidate], list[Mark]] = {}
    for paper, of_paper in marks.items():
        for mark in of_paper:
            pooled.setdefault((paper.sort, mark.candidate), []).append(mark)
    columns = list(product(dict.fromkeys(sort for sort, _ in pooled), BUDGETS))
    rows = (
        [system, *(_format_score(pooled[sort, Candidate(system, budget)]) for sort, budget in columns)]
        for system in dict.fromkeys(candidate.system for _, candidate in pooled)
    )
    return _format_table(["Seed", *(f"{sort.capitalize()}, {budget:,}" for sort, budget in columns)], rows)


def format_strings(submissions: Mapping[Paper, Submission]) -> str:
    needed = sum(len(one.needs) for paper in submissions for one in paper.tasks)
    found = [submission.strings_found for submission in submissions.values()]

    def format_cell(candidate: Candidate) -> str:
        return format_share(sum(one[candidate] for one in found), needed) if candidate in found[0] else "–"

    rows = (
        [system, *(format_cell(Candidate(system, budget)) for budget in TASK_BUDGETS)]
        for system in dict.fromkeys(candidate.system for candidate in found[0])
    )
    return _format_table(["Strings that tasks need", *(f"{budget:,}" for budget in TASK_BUDGETS)], rows)


def format_faults(marks: Iterable[Mark]) -> str:
    """Each answer that was not right, beside its key."""
    return "".join(
        f"{one.probe.question}\n  key: {one.probe.answer}\n  {one.grade}: {one.answer}\n"
        for one in marks
        if one.grade != "right"
    )
