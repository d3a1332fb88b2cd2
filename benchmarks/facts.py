"""How well a model keeps a person's block current, on the model-labelled cases of facts.jsonl.

A case is a starting block and some calls of ``learn``. Its labels are patterns: the final block must match
``learns`` and ``keeps``, and must not match ``drops`` (outdated) or ``never`` (false, trivial or repeated).
"""

import argparse
import asyncio
import json
import re
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from handoff.memory.learn import learn
from handoff.memory.learn.facts import Said
from handoff.models.client import Client
from handoff.summary.writer import Writer
from handoff.templates import Templates

CASES = Path(__file__).with_suffix(".jsonl")
_MUST_MATCH = {"learns": True, "keeps": True, "drops": False, "never": False}
_LIMIT = 2000


async def final_block(writer: Writer, case: dict[str, Any]) -> str:
    """A message's id is its day."""
    block = case.get("block", "")
    when = {day: datetime(2026, 3, day) for day in range(1, 32)}
    for call in case["calls"]:
        said = [Said(one["day"], when[one["day"]], one["text"], one.get("asked", "")) for one in call]
        block = (await learn(writer, "Sam", block, said, _LIMIT, when)).apply(block, _LIMIT)
    return block


def grade(case: dict[str, Any], block: str) -> list[tuple[str, str, bool]]:
    """Each label's kind and pattern, and whether the block meets it."""
    return [
        (kind, pattern, bool(re.search(pattern, block, re.IGNORECASE | re.MULTILINE)) == must_match)
        for kind, must_match in _MUST_MATCH.items()
        for pattern in case.get(kind, [])
    ]


async def run(client: Client, cases: list[dict[str, Any]], show_all: bool) -> None:
    await client.prepare()
    writer, start = Writer(client, Templates()), time.perf_counter()
    blocks = await asyncio.gather(*(final_block(writer, case) for case in cases))
    grades = [grade(case, block) for case, block in zip(cases, blocks, strict=True)]
    for case, block, marks in zip(cases, blocks, grades, strict=True):
        missed = [f"{kind} {pattern}" for kind, pattern, met in marks if not met]
        if missed or show_all:
            print(f"== {case['kind']}: {'; '.join(missed) or 'right'}\n{block}")
    print(f"\nwhole cases: {sum(all(met for *_, met in marks) for marks in grades)}/{len(cases)}")
    for wanted in _MUST_MATCH:
        results = [met for marks in grades for kind, _, met in marks if kind == wanted]
        print(f"{wanted}: {sum(results)}/{len(results)}")
    print(f"{client.name}: {client.calls} calls, {time.perf_counter() - start:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="The embedded one by default.")
    parser.add_argument("--api-base")
    parser.add_argument("--part", choices=["development", "held-out"], help="Both by default.")
    parser.add_argument("--show", action="store_true", help="Print every block, not only the wrong ones.")
    options = parser.parse_args()
    cases = [json.loads(line) for line in CASES.read_text(encoding="utf-8").splitlines()]
    if options.part:
        cases = [case for case in cases if case["held_out"] == (options.part == "held-out")]
    asyncio.run(run(Client(options.model, api_base=options.api_base), cases, options.show))


if __name__ == "__main__":
    main()
