"""How much of the evidence for LoCoMo's questions a store's search finds, with and without embeddings.

A question's recall is the share of its evidence turns among the first results. Each figure is a mean
over questions. The adversarial category is left out, as its questions have no answer.
"""

import argparse
import json
import re
import sys
import tempfile
import uuid
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import data
from benchmarks.scripted import Scripted
from handoff import HandoffError, InputError, Store
from handoff.settings import setting

TUNED_ON = ("conv-26", "conv-30")
DEPTHS = (5, 10)
_ADVERSARIAL = 5


def questions(sample: dict[str, Any]) -> Iterator[tuple[str, set[str]]]:
    """Each question, with the labels that its evidence has in a new agent."""
    talk = sample["conversation"]
    sessions = sorted(int(key[8:]) for key in talk if re.fullmatch(r"session_\d+", key))
    turns = [turn for session in sessions for turn in talk[f"session_{session}"]]
    labels = {turn["dia_id"]: f"m{number}" for number, turn in enumerate(turns, 1)}
    for one in sample["qa"]:
        named = re.findall(r"D\d+:\d+", " ".join(one.get("evidence", ())))  # Some entries hold several.
        evidence = {labels[id] for id in named if id in labels}
        if evidence and one["category"] != _ADVERSARIAL:
            yield one["question"], evidence


def recalls(store: Store, case: data.Case) -> list[dict[int, float]]:
    """For each question, its recall at each depth."""
    agent = store.agent(f"recall-{uuid.uuid4().hex}")
    agent.ingest(case.path)
    try:
        agent.consolidate(model=Scripted())  # For the vectors: a search reads no summary.
        scores = []
        for question, evidence in questions(case.sample()):
            found = [memory.label for memory in agent.recall(question, limit=max(DEPTHS))]
            scores.append({k: len(evidence.intersection(found[:k])) / len(evidence) for k in DEPTHS})
        return scores
    finally:
        agent.forget()


def rows(store: Store, cases: list[data.Case]) -> Iterator[tuple[str, dict[str, float]]]:
    for group, is_tuned in (("tuning", True), ("held out", False)):
        members = [case for case in cases if (case.name in TUNED_ON) == is_tuned]
        if scores := [score for case in members for score in recalls(store, case)]:
            means = {f"recall@{k}": round(fmean(score[k] for score in scores), 3) for k in DEPTHS}
            yield group, {"conversations": len(members), "questions": len(scores), **means}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.recall", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds corpus/locomo/*.json")
    parser.add_argument("--postgres", metavar="URL", help="a scratch database, to measure beside SQLite")
    parser.add_argument("--embedders", nargs="*", default=["local"], help="to measure beside words alone")
    options = parser.parse_args(arguments)
    try:
        if setting("embedder"):
            raise InputError("Unset HANDOFF_EMBEDDER, or the rows for words alone would use it.")
        cases = data.conversations(options.data / "corpus")
        with tempfile.TemporaryDirectory() as scratch:
            urls = {"sqlite": f"{scratch}/memory.db", "postgres": options.postgres}
            for database, embedder in product(filter(urls.get, urls), [None, *options.embedders]):
                with Store(urls[database], embedder=embedder) as store:
                    for group, row in rows(store, cases):
                        place = {"database": database, "search": embedder or "words", "group": group}
                        print(json.dumps(place | row), flush=True)
    except HandoffError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
