"""What each system's seed keeps of a LoCoMo conversation."""

from collections.abc import Sequence
from dataclasses import dataclass

import handoff
from benchmarks import scripted
from benchmarks.data import Case, transcript, turns
from benchmarks.measures import coverage, entailment, reader
from benchmarks.measures.inventions import inventions
from benchmarks.results import Row
from benchmarks.seeds import make_seed
from benchmarks.store import Store
from benchmarks.systems import SYSTEMS
from benchmarks.systems.base import Output, Setup
from handoff import tokens
from handoff.loop import run_sync

TASK_BUDGET = 1500
SLOW_MEASURES = ("reader", "entailment")


@dataclass(frozen=True)
class Scorer:
    setup: Setup
    store: Store
    judge: entailment.Judge
    skip: Sequence[str] = ()

    def row(self, name: str, case: Case) -> Row:
        """A share is kept as [count, total], so that conversations can be pooled."""
        output, cost = make_seed(name, case, self.setup)
        asked = coverage.questions(case.sample())
        invented = inventions(output.seed, transcript(case.messages()))
        notes = [f"Invented: {value}" for value in invented]
        row: Row = {
            "seed_tokens": tokens.count(output.seed),
            "coverage": [coverage.covered(asked, output.seed), len(asked)],
            "inventions": len(invented),
        }
        if SYSTEMS[name].kind != "baseline" and self.setup.model != scripted.NAME:
            row |= {"runtime": self.setup.client().identity.rpartition("/")[2]} | (cost or {})
        if output.document:
            row["task_coverage"] = [_task_coverage(output.document, asked), len(asked)]
        if "reader" not in self.skip and asked:
            row["reader"] = self._read(output, reader.sample(asked), notes)
        if "entailment" not in self.skip and output.written:
            row |= {"unsupported": self._check(output, case, notes), "judge": self.judge.name}
        self.store.show(f"{self.setup.label}/{case.name}/{name}.notes.txt", "\n".join(notes))
        return row

    def _read(self, output: Output, asked: Sequence[coverage.Question], notes: list[str]) -> list[float]:
        given = run_sync(reader.answers(output.seed, asked, self.setup.client(), self.store))
        notes += [f"{one.text} [{one.answer}] {text!r}" for one, text in zip(asked, given, strict=True)]
        return [round(reader.accuracy(asked, given) * len(asked), 2), len(asked)]

    def _check(self, output: Output, case: Case, notes: list[str]) -> list[int]:
        claims = entailment.written_sentences(output.seed, output.written, transcript(case.messages()))
        source = entailment.Source([turn.text for turn in turns(case.messages())])
        failed = entailment.unsupported(claims, source, self.judge.entails)
        notes += [f"{'Unsupported' if claim in failed else 'Supported'}: {claim}" for claim in claims]
        return [len(failed), len(claims)]


def _task_coverage(document: bytes, asked: Sequence[coverage.Question]) -> int:
    doc = handoff.load(document)
    return sum(coverage.covered_with_task(one, doc.seed(TASK_BUDGET, one.text).text) for one in asked)
