"""A LoopGPT agent, as ``Agent.save`` writes it."""

import json
from typing import Any

from handoff.errors import InputError
from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import opens_with_seed
from handoff.formats.data import Record, as_text, items, obj, string
from handoff.formats.placing import place_in_notes
from handoff.formats.thoughts import read_loop
from handoff.wrapper import Wrapped

_SHORTEST_KEY = 8  # A shorter one is a stand-in such as "none", which may be a word in the history.


def detect(data: Any) -> bool:
    return obj(data).get("type") == "agent" and data.keys() >= {"goals", "constraints"}


def read(data: Any, out: Builder) -> None:
    agent = _without_keys(obj(data))
    if description := string(agent, "description"):
        out.say(
            "system",
            description if opens_with_seed(description) else f"{string(agent, 'name')}: {description}",
        )
    for text in map(as_text, [*items(agent.get("constraints")), *items(agent.get("goals"))]):
        out.say("user", text)
    read_loop(agent.get("history"), out)
    for label in ("progress", "plan"):
        out.notice(label, "\n".join(map(as_text, items(agent.get(label)))))
    if sub_agents := obj(agent, "sub_agents"):
        out.warn(f"Left out the own histories of {len(sub_agents)} sub-agent(s).")


def _without_keys(agent: Record) -> Record:
    """The file holds its API keys in plain text, and a command may have echoed one."""
    text = json.dumps(agent)
    for part in ("model", "embedding_provider"):
        key = string(obj(agent, part), "api_key")
        if len(key) >= _SHORTEST_KEY and key.replace("-", "").replace("_", "").isalnum():
            text = text.replace(key, "[REDACTED]")
    try:
        return obj(json.loads(text))
    except ValueError:
        raise InputError("Its API key cannot be told from its other data. Remove api_key from it.") from None


def place(target: Any, seed: Wrapped) -> Any:
    # The constraints are in every prompt. The history would be summarized again, without its user turns.
    if not isinstance(obj(target).get("constraints"), list):
        raise InputError("The LoopGPT agent has no list of constraints. Save it again with Agent.save.")
    place_in_notes(target["constraints"], seed)
    return target


FORMAT = Format("loopgpt", detect, read, place)
