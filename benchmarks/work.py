"""What each system's seed keeps of coding and tool-using runs."""

from collections.abc import Sequence

from benchmarks.data import Case, transcript
from benchmarks.measures.inventions import inventions
from benchmarks.measures.work import KINDS, recall
from benchmarks.results import Row
from benchmarks.seeds import make_seed
from benchmarks.store import Store
from benchmarks.systems.base import Setup
from handoff import tokens


def row(name: str, group: str, cases: Sequence[Case], setup: Setup, store: Store) -> Row:
    """Totals over ``cases``. What was missed or invented is listed in the work folder."""
    kept: dict[str, list[bool]] = {kind: [] for kind in KINDS}
    notes = []
    invented = over_budget = 0
    for case in cases:
        seed, messages = make_seed(name, case, setup)[0].seed, case.messages()
        history = transcript(messages)
        for kind, items in recall(seed, messages, case.changed_files).items():
            kept[kind] += items.values()
            notes += [f"{case.name}: missed ({kind}): {item}" for item, found in items.items() if not found]
        values = inventions(seed, history)
        notes += [f"{case.name}: invented: {value}" for value in values]
        invented += len(values)
        over_budget += not tokens.fits(history, setup.budget)
    store.show(f"{setup.label}/{group}/{name}.notes.txt", "\n".join(notes))
    shares = {kind: [sum(found), len(found)] for kind, found in kept.items()}
    return shares | {"inventions": invented, "runs": len(cases), "runs_over_budget": over_budget}
