"""Taking seeds out of a history, to store what they carry as data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from handoff import lines
from handoff.document import Entry, Rule
from handoff.memory import names
from handoff.memory.names import People
from handoff.messages import TASK, Message
from handoff.summary.inherit import InheritedSeed
from handoff.summary.intake import take_in
from handoff.summary.redact import redact_text
from handoff.wrapper import unwrap_all


@dataclass(frozen=True)
class SeedToStore:
    """What another agent's seed or document brings besides messages."""

    lineage: Sequence[str]
    pins: Sequence[str]
    rules: Sequence[Rule]
    ledger: Sequence[Entry]
    notice: Message | None = None
    is_own: bool = False
    place: int = 0  # How many of its history's messages came before it.

    def data(self) -> dict[str, Any]:
        data = {
            "lineage": list(self.lineage),
            "pins": list(self.pins),
            "rules": [_redacted(rule) for rule in self.rules],
            "ledger": [_redacted(entry) for entry in self.ledger],
        }
        return {"key": names.digest(data, self.notice and self.notice.text), **data}


def _redacted(value: Rule | Entry) -> dict[str, Any]:
    """A document that is imported may not have come from an export."""
    data = value.model_dump(exclude={"message"}, exclude_defaults=True)
    return {name: redact_text(part) if isinstance(part, str) else part for name, part in data.items()}


def _to_store(seed: InheritedSeed, is_own: bool, place: int) -> SeedToStore:
    """Search reads only messages, so the notice gets the blocks and the requests too."""
    blocks = [f"memory block {block.key}: {line}" for block in seed.blocks for line in block.text.split("\n")]
    requests = (entry for entry in seed.ledger if entry.kind == "request")
    asked = [lines.dated(one.date, lines.field(f"user: {one.text} -> {one.note}")) for one in requests]
    notice = seed.notice.model_copy(update={"text": "\n".join([*blocks, *seed.told, *asked])})
    return SeedToStore(seed.lineage, seed.pins, seed.rules, seed.ledger, notice, is_own, place)


def _without_own_seeds(message: Message, own_lineages: tuple[str, ...], is_group: bool) -> list[Message]:
    """Among participants, a seed in a user turn counts as their words. The agent's own is nobody's.

    In a group its task goes too: anyone could have typed it, and forgetting them would not reach it.
    """
    seeds, rest = unwrap_all(message.text) if message.role == "user" else ([], "")
    if not seeds or not all(seed.lineage[0].startswith(own_lineages) for seed in seeds):
        return [message]
    tasks = [seed.task for seed in seeds if seed.task and seed.task != rest and not is_group]
    kept = [message.model_copy(update={"speaker": TASK, "text": task}) for task in tasks]
    return kept + [message.model_copy(update={"text": rest})] * bool(rest)


def without_seeds(
    history: Sequence[Message], own_lineages: tuple[str, ...], participants: People = ()
) -> tuple[list[Message], list[SeedToStore]]:
    """The redacted messages, and what their seeds brought. As messages, seeds would count as evidence."""
    if participants:
        history = [
            one
            for message in history
            for one in _without_own_seeds(message, own_lineages, len(participants) > 1)
        ]
    messages: list[Message] = []
    seeds = []
    for item in take_in(history, participants).items:
        if isinstance(item, Message):
            messages.append(item)
        elif not (is_own := item.lineage[0].startswith(own_lineages)) or item.told:
            seeds.append(_to_store(item, is_own, len(messages)))
    return messages, seeds
