"""Taking seeds out of a history, to store what they carry as data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from handoff import lines
from handoff.document import Entry, Rule
from handoff.memory import names
from handoff.messages import Message
from handoff.summary.inherit import inherit
from handoff.summary.ledger import build_ledger
from handoff.summary.redact import redact, redact_text
from handoff.wrapper import Wrapped, unwrap_all

TASK_SPEAKER = "task"  # The speaker of a seed's task, which a program wrote and no participant said.


@dataclass(frozen=True)
class Legacy:
    """What another agent's seed or document brings besides messages."""

    lineage: Sequence[str]
    pins: Sequence[str]
    rules: Sequence[Rule]
    ledger: Sequence[Entry]
    notice: Message | None = None
    is_own: bool = False

    def data(self) -> dict[str, Any]:
        data = {
            "lineage": list(self.lineage),
            "pins": [redact_text(pin) for pin in self.pins],
            "rules": [_redacted(rule) for rule in self.rules],
            "ledger": [_redacted(entry) for entry in self.ledger],
        }
        return {"key": names.digest(data, self.notice and self.notice.text), **data}


def _redacted(value: Rule | Entry) -> dict[str, Any]:
    data = value.model_dump(exclude={"message"}, exclude_defaults=True)
    return {name: redact_text(text) for name, text in data.items()}


def legacy_of(seed: Wrapped) -> Legacy:
    told, heritage = inherit([Message(role="user", text=seed.text)])
    ledger = build_ledger([], heritage)
    # Search reads only messages, so the notice gets the requests too.
    asked = [
        lines.dated(e.date, f"user: {e.text}{lines.ARROW}{e.note}") for e in ledger if e.kind == "request"
    ]
    notice = told[0].model_copy(update={"text": "\n".join([told[0].text, *asked]).strip()})
    return Legacy(seed.lineage, heritage.pins, heritage.rules, ledger, notice)


def without_seeds(
    history: Sequence[Message], own_lineages: tuple[str, ...]
) -> tuple[list[Message], list[Legacy]]:
    """The redacted messages, and what their seeds brought. As messages, seeds would count as evidence."""
    messages: list[Message] = []
    legacies = []
    for at, message in enumerate(history):
        seeds, rest = unwrap_all(message.text) if message.role != "assistant" else ([], message.text)
        for seed in seeds:
            is_own = seed.lineage[0].startswith(own_lineages)
            if not is_own or any(lines.heading(title) in seed.body for title in (lines.STORY, lines.TAIL)):
                legacies.append(replace(legacy_of(seed), is_own=is_own))
            if seed.task and seed.task not in (rest, *(later.text for later in history[at + 1 : at + 2])):
                messages.append(
                    Message(role="user", speaker=TASK_SPEAKER, time=message.time, text=redact_text(seed.task))
                )
        if not seeds or rest or message.tool_calls:
            speaker = message.speaker and redact_text(message.speaker)
            messages.append(redact(message.model_copy(update={"text": rest, "speaker": speaker})))
    return messages, legacies
