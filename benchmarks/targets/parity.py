"""A store's ``resume`` beside a file's ``seed``, on the same conversations and with the same model."""

from collections import Counter

from benchmarks import data
from benchmarks.data import format_share
from benchmarks.measures import coverage
from benchmarks.scripted import Scripted, capable_model
from benchmarks.targets.bench import Bench, Figure, Figures
from handoff import Store
from handoff.models.base import ModelArgument

BUDGET = 2000
MOST_POINTS_APART = 3
_TASK_STEP = 3  # Each question as a task costs two seeds, so only every third is one.


def _count_covered(bench: Bench, label: str, model: ModelArgument) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    with Store(str(bench.scratch / f"{label}.db")) as store:
        for case in data.conversations(bench.corpus):
            agent = store.agent(case.name)
            agent.ingest(case.path)
            agent.consolidate(model=model, budget=BUDGET)
            doc = case.export(model, budget=BUDGET)
            asked = coverage.questions(case.sample())
            counts["no task", "asked"] += len(asked)
            counts["the question as the task", "asked"] += len(asked[::_TASK_STEP])
            for way, cut in (("resume", agent.resume), ("seed", doc.seed)):
                counts["no task", way] += coverage.covered(asked, cut(BUDGET).text)
                counts["the question as the task", way] += sum(
                    coverage.covered_with_task(one, cut(BUDGET, task=one.text).text)
                    for one in asked[::_TASK_STEP]
                )
    return counts


def measure_parity(bench: Bench) -> Figures:
    """Answer coverage of resume against seed."""
    models = {"no model": "none", "short replies": Scripted(), "replies to length": capable_model()}
    for label, model in models.items():
        counts = _count_covered(bench, label, model)
        for task in ("no task", "the question as the task"):
            resumed, seeded, asked = (counts[task, way] for way in ("resume", "seed", "asked"))
            yield Figure(
                f"Coverage: {label}, {task}",
                f"`resume` {format_share(resumed, asked)}, `seed` {format_share(seeded, asked)}",
                f"within {MOST_POINTS_APART} points",
                abs(resumed - seeded) * 100 <= MOST_POINTS_APART * asked,
            )
