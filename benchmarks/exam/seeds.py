"""The systems that sit the exam. None of them is shown a question."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import handoff
from benchmarks.data import Case, render_view
from benchmarks.exam.papers import Paper
from benchmarks.exam.role import Role
from handoff import InputError, tokens
from handoff.api.exporting import ExportOptions

BUDGETS = (2000, 1000)
TASK_BUDGETS = (2000, 4000)
ANCHOR, WITH_MODEL, NO_MODEL = "One summary (the anchor)", "handoff", "handoff with no model"

_WORDS_A_TOKEN = 0.55
_ANCHOR_PROMPT = """<history>
{view}
</history>

Someone else is about to take this over, and your summary is all that they will get.
Write that summary in at most {words} words. Be specific, and keep names, numbers and paths exact."""


class Candidate(NamedTuple):
    system: str
    budget: int


@dataclass(frozen=True)
class Submission:
    """For one paper: each candidate's seed, and how many of the tasks' strings its task seeds hold."""

    seeds: dict[Candidate, str]
    strings_found: dict[Candidate, int]


@dataclass(frozen=True)
class SeedMaker:
    writer: Role
    options: ExportOptions
    anchors: Path | None  # A folder of summaries. The writer writes any that it lacks.

    async def _make_anchor(self, paper: Paper, budget: int) -> str:
        if self.anchors and (path := self.anchors / f"{paper.name}.{budget}.txt").is_file():
            return path.read_text(encoding="utf-8")
        if self.writer.client.is_absent:
            raise InputError(f"There is no anchor {paper.name}.{budget}.txt. Name a --writer to write it.")
        view = render_view(Case(paper.name, paper.history).messages())
        prompt = _ANCHOR_PROMPT.format(view=view, words=round(budget * _WORDS_A_TOKEN))
        return await self.writer.write_text(prompt, budget)

    async def submit(self, paper: Paper) -> Submission:
        seeds = {
            Candidate(ANCHOR, budget): tokens.head(await self._make_anchor(paper, budget), budget)
            for budget in BUDGETS
        }
        largest = Candidate(ANCHOR, max(BUDGETS))
        found = {largest: sum(one.count_found(seeds[largest]) for one in paper.tasks)}
        systems = {} if self.writer.client.is_absent else {WITH_MODEL: self.options}
        for system, options in (systems | {NO_MODEL: ExportOptions(model="none")}).items():
            doc = await handoff.aexport(paper.history, **options)
            seeds |= {Candidate(system, budget): doc.seed(budget).text for budget in BUDGETS}
            for budget in TASK_BUDGETS:
                counts = (one.count_found(doc.seed(budget, one.task).text) for one in paper.tasks)
                found[Candidate(system, budget)] = sum(counts)
        return Submission(seeds, found)
