"""Small fleets on disk, and ``handoff nightly`` in a process of its own with a scripted model.

Run as a module, this is that process. Its model notes each call in the file ``calls``, and while the
file ``hold`` exists it never answers a prompt that has one of that file's words.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from handoff.api.store import Store
from tests.support.scripted import ROOT, VAGUE, chat


def lines(messages):
    return "".join(
        json.dumps(
            {"role": one.role, "content": one.text}
            | ({"timestamp": one.time.isoformat()} if one.time else {})
        )
        + "\n"
        for one in messages
    )


def write(path, start=0, exchanges=4, first_day=None):
    """Append enough for one episode. Its text holds ``word(start)``."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(lines(chat(exchanges, start, first_day)))
    return path


def fleet(count):
    """``logs/0.jsonl`` and so on, oldest first. The text of number N holds ``word(100 * (N + 1))``."""
    for number in range(count):
        os.utime(write(f"logs/{number}.jsonl", 100 * (number + 1)), (1000 + number, 1000 + number))
    return "logs"


def stored(db=None):
    """Each agent's messages, and how many of them are not summarized."""
    with Store(db) as store:
        return {one.name: (one.messages, one.unsummarized) for one in store.agents()}


def statuses(report):
    return {one.name: one.status for one in report.agents}


def start(*arguments):
    command = [sys.executable, "-m", "tests.support.fleet", "nightly", "--json", "--model", "scripted"]
    return subprocess.Popen(
        [*command, *arguments],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def calls(ending):
    """The prompts that were "held" or "answered" in any such process."""
    noted = Path("calls").read_text().split("\n")[:-1] if Path("calls").exists() else []
    return [prompt for kind, prompt in map(json.loads, noted) if kind == ending]


def wait_for(is_ready, process):
    deadline = time.monotonic() + 120
    while not is_ready():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)


class NotingModel:
    name, context_window = "scripted", 8000

    async def complete(self, messages, max_tokens):
        prompt = "\n\n".join(message["content"] for message in messages)
        if self._holds(prompt):
            self._note("held", prompt)
        while self._holds(prompt):
            await asyncio.sleep(0.02)
        self._note("answered", prompt)
        return VAGUE

    def _holds(self, prompt):
        try:
            return any(word in prompt for word in Path("hold").read_text().split())
        except FileNotFoundError:
            return False

    def _note(self, kind, prompt):
        with Path("calls").open("a") as file:
            file.write(json.dumps([kind, prompt]) + "\n")


if __name__ == "__main__":
    from handoff.cli import main
    from handoff.models import choose
    from handoff.models.own import OwnModel

    choose._find_named = lambda *_: OwnModel(NotingModel(), None)  # litellm would take seconds to import.
    main()
