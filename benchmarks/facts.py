"""How well a model keeps a person's block current, on the model-labelled cases of facts.jsonl.

A case is a starting block and some calls of ``learn``, each for one episode. Its labels are patterns: the
final block must match ``learns`` and ``keeps``, and must not match ``drops`` (outdated) or ``never`` (false,
trivial or repeated).
"""

import argparse
import asyncio
import hashlib
import json
import re
from datetime import datetime
from pathlib import Path
from typing import Any

from handoff.memory.learn import learn
from handoff.memory.learn.lesson import Lesson, Utterance, find_own_notes
from handoff.messages import Message
from handoff.models.base import Prompt, Reply
from handoff.models.client import Client
from handoff.summary.material import Material
from handoff.summary.view import join_turns, render_turn
from handoff.summary.writer import Writer

CASES = Path(__file__).with_suffix(".jsonl")
_MUST_MATCH = {"learns": True, "keeps": True, "drops": False, "never": False}
_LIMIT = 2000
_WHEN = {day: datetime(2026, 3, day) for day in range(1, 32)}

Case = dict[str, Any]


class UnansweredError(Exception):
    """A prompt has no reply yet."""


class FolderClient(Client):
    """Writes each prompt to NAME.prompt, and takes the answer from NAME.reply."""

    def __init__(self, folder: Path, model: str | None, api_base: str | None) -> None:
        super().__init__(model or (lambda prompt: prompt), api_base=api_base, context_window=128_000)
        self._folder, self._has_model = folder, model is not None
        folder.mkdir(parents=True, exist_ok=True)

    async def complete(self, messages: Prompt, max_tokens: int) -> Reply:
        prompt = "\n\n".join(message["content"] for message in messages)
        reply = self._folder / f"{hashlib.sha256(prompt.encode()).hexdigest()[:12]}.reply"
        if not reply.exists():
            reply.with_suffix(".prompt").write_text(prompt, encoding="utf-8")
            if not self._has_model:
                raise UnansweredError
            reply.write_text((await super().complete(messages, max_tokens)).text or "", encoding="utf-8")
        return Reply(reply.read_text(encoding="utf-8"))


async def write_notes(writer: Writer, call: list[Case]) -> dict[int, str]:
    """What the episode's notes say of each of Sam's messages, by its day."""
    messages, days = [], {}
    for one in call:
        if "speaker" not in one:
            days[len(messages)] = one["day"]
        messages.append(Message(role="user", speaker=one.get("speaker", "Sam"), text=one["text"]))
        messages += [Message(role="assistant", text=one["reply"])] if "reply" in one else []
    span = range(len(messages))
    view = join_turns(dict(enumerate(messages)), map(render_turn, messages), numbered=True)
    summary = await writer.summarize("episode", Material(view, messages, numbers=span))
    is_group = any("speaker" in one for one in call)
    found = find_own_notes(summary.text, span, days, is_group) if summary.origin == "model" else {}
    return {days[position]: lines for position, lines in found.items()}


async def learn_block(writer: Writer, case: Case, with_notes: bool) -> str | None:
    """None while a reply is missing. A message's id is its day."""
    block: str = case.get("block", "")
    try:
        for call in case["calls"]:
            notes = await write_notes(writer, call) if with_notes else {}
            said = [
                Utterance(
                    day := one["day"], _WHEN[day], one["text"], one.get("asked", ""), notes.get(day, "")
                )
                for one in call
                if "speaker" not in one
            ]
            block = (await learn(writer, Lesson("Sam", block, _LIMIT, said, _WHEN))).apply(block, _LIMIT)
    except UnansweredError:
        return None
    return block


def grade(case: Case, block: str) -> list[tuple[str, str, bool]]:
    """Each label's kind and pattern, and whether the block meets it."""
    return [
        (kind, pattern, bool(re.search(pattern, block, re.IGNORECASE | re.MULTILINE)) == must_match)
        for kind, must_match in _MUST_MATCH.items()
        for pattern in case.get(kind, [])
    ]


async def run(client: Client, with_notes: bool, show_all: bool) -> None:
    cases = [json.loads(line) for line in CASES.read_text(encoding="utf-8").splitlines()]
    writer = Writer({}, client)
    blocks = await asyncio.gather(*(learn_block(writer, case, with_notes) for case in cases))
    grades = []
    for case, block in zip(cases, blocks, strict=True):
        if block is not None:
            grades.append(grade(case, block))
            missed = [f"{kind} {pattern}" for kind, pattern, met in grades[-1] if not met]
            if missed or show_all:
                print(f"== {case['kind']}: {'; '.join(missed) or 'right'}\n{block}")
    print(f"\nwhole cases: {sum(all(met for *_, met in marks) for marks in grades)}/{len(grades)}")
    for wanted in _MUST_MATCH:
        results = [met for marks in grades for kind, _, met in marks if kind == wanted]
        print(f"{wanted}: {sum(results)}/{len(results)}")
    if waiting := len(cases) - len(grades):
        print(f"{waiting} cases wait for a reply. Answer each NAME.prompt in NAME.reply, and run this again.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="The embedded one by default, unless --replies is given.")
    parser.add_argument("--api-base")
    parser.add_argument("--replies", type=Path, help="A folder that keeps the prompts and their replies.")
    parser.add_argument("--no-notes", action="store_true", help="Learn from the messages alone.")
    parser.add_argument("--show", action="store_true", help="Print every block, not only the wrong ones.")
    options = parser.parse_args()
    if options.replies:
        client: Client = FolderClient(options.replies, options.model, options.api_base)
    else:
        client = Client(options.model, api_base=options.api_base)
    asyncio.run(run(client, not (options.no_notes or client.small), options.show))


if __name__ == "__main__":
    main()
