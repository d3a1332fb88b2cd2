"""Small things for tests of the store."""

import json
import re
from datetime import datetime
from pathlib import Path

from tests.support.scripted import ScriptedModel, assistant, user

_WORD = re.compile(r"\bzo(?:[a-z]a)+\b")


def telling(prompt):
    """A scripted reply that names the first and last made-up words in its prompt, so that each differs."""
    if prompt.endswith("write: none"):  # A question about a person.
        return "none"
    words = _WORD.findall(prompt) or ["nothing"]
    kind = "An episode" if "<transcript>" in prompt else "A brief" if "a brief" in prompt else "A layer"
    return f"{kind} went from {words[0]} to {words[-1]} in all."


def noting(prompt):
    """Also takes each sentence that opens with "I" for a fact, and a later home for the only one."""
    if not prompt.endswith("write: none"):
        return telling(prompt)
    lines = [
        (number, kind, fact)
        for number, kind, text in re.findall(r"^(\d+): \((\w+)\) (.*)", prompt, re.MULTILINE)
        for fact in re.findall(r"I [^.?]*\.", text)
    ]
    homes = [line for line in lines if re.search("live in|moved to", line[2])]
    replaces = {home: f" (replaces {', '.join(old[0] for old in homes[:-1])})" for home in homes[-1:]}
    new = [line for line in lines if line[1] == "message" and line not in homes[:-1]]
    return "\n".join(f"{line[0]}: {line[2]}{replaces.get(line, '')}" for line in new) or "none"


def consolidated(agent, reply=telling, name="scripted", **options):
    """Consolidate with a scripted model, and return that."""
    model = ScriptedModel(reply, name=name)
    model.result = agent.consolidate(model=model, **{"episode_tokens": 300} | options)
    return model


def said(text, day=None, reply="I see.", **more):
    time = day and datetime.fromisoformat(day)
    return [user(text, time=time, **more), assistant(reply, time=time)]


def texts(agent, **options):
    return [message.text for message in agent.history(**options).messages]


def nodes(agent):
    return [event.data["node"] for event in agent.log() if event.kind == "summary"]


def write_log(path, messages):
    """A JSONL chat log, from Message values or (role, text) pairs."""
    pairs = [one if isinstance(one, tuple) else (one.role, one.text) for one in messages]
    Path(path).write_text("".join(json.dumps({"role": role, "content": text}) + "\n" for role, text in pairs))
    return path
