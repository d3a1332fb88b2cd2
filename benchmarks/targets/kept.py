"""What code alone keeps of coding and support runs."""

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from benchmarks import data
from benchmarks.data import format_share
from benchmarks.exam.papers import load_papers
from benchmarks.measures import work
from benchmarks.measures.inventions import inventions
from benchmarks.scripted import capable_model
from benchmarks.targets.bench import Bench, Figure, Figures
from handoff import read, tokens
from handoff.models.base import ModelArgument

BUDGET = 2000
_LEAST_SHARES = {"changed files": 1.0, "user's ids": 0.95, "last request": 1.0}


def _measure_recall(cases: Sequence[data.Case], label: str, model: ModelArgument) -> Figures:
    kept: dict[str, dict[str, bool]] = defaultdict(dict)
    invented = []
    for case in cases:
        messages, seed = case.messages(), case.export(model, budget=BUDGET).seed(BUDGET).text
        for kind, items in work.recall(seed, messages, case.changed_files).items():
            kept[kind] |= {f"{case.name}: {item}": is_kept for item, is_kept in items.items()}
        known = f"{data.transcript(messages)}\n{read(case.source).workspace}"
        invented += [f"{case.name}: {value}" for value in inventions(seed, known)]
    for kind, items in kept.items():
        least, lost = _LEAST_SHARES.get(kind, 0), [item for item in items if not items[item]]
        count = len(items) - len(lost)
        result, is_met = format_share(count, len(items)), count >= least * len(items)
        if not is_met:
            result += f", without {'; '.join(lost[:8])}"
        yield Figure(f"Kept, {label}: {kind}", result, f"{least:.0%}" if least else "", is_met)
    yield Figure(f"Invented, {label}", "; ".join(invented[:8]) or "nothing", "nothing", not invented)


def measure_kept(bench: Bench) -> Figures:
    """Changed files, the user's ids and the last request, with no model and beside a vague brief."""
    cases = [*data.coding_runs(bench.corpus), *data.tau_runs(bench.corpus)]
    yield from _measure_recall(cases, "no model", "none")
    yield from _measure_recall(cases, "replies to length", capable_model())


def measure_bookings(bench: Bench) -> Figures:
    """The booking last looked up, in support runs that end in a transfer."""
    whole = []
    for case in data.tau_runs(bench.corpus):
        if values := work.booking_before_transfer(case.messages()):
            seed = case.export("none").seed().text
            whole.append(all(work.has_name(seed, value) for value in values))
    result = format_share(sum(whole), len(whole))
    yield Figure("The last booking, whole, after a transfer", result, "90%", sum(whole) >= 0.9 * len(whole))


def common_start(one: str, other: str) -> float:
    """The share of the longer text's tokens with which both start."""
    common = os.path.commonprefix([one, other])  # noqa: RUF071
    return tokens.count(common) / max(map(tokens.count, (one, other)))


def measure_siblings(bench: Bench) -> Figures:
    """How much two task seeds of one document have in common at their start."""
    papers = [paper for paper in load_papers(bench.folder) if paper.tasks]
    docs = [data.Case(paper.name, paper.history).export(capable_model()) for paper in papers]
    for budget in (2000, 4000):
        shares = [
            common_start(*pair)
            for paper, doc in zip(papers, docs, strict=True)
            for pair in pairwise(doc.seed(budget, one.task).text for one in paper.tasks)
        ]
        result = f"{min(shares):.0%} to {max(shares):.0%}, in {len(shares)} pairs"
        yield Figure(f"Common start of two task seeds of {budget:,}", result, "40%", min(shares) >= 0.4)
