"""Making a history fit to store. Its seeds are taken out, since as messages they would count as evidence."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from handoff import lines
from handoff.document import Entry, Rule
from handoff.memory import names
from handoff.memory.ingest.likeness import digest_message
from handoff.memory.names import People
from handoff.messages import TASK, History, Message, Workspace
from handoff.summary.inherit import InheritedSeed
from handoff.summary.intake import take_in
from handoff.summary.redact import redact_text
from handoff.wrapper import unwrap_all

# How a conversation's name starts if its history has an id, and if it has neither an id nor a file.
BY_ID, BY_OPENING = "id:", "history "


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

    @cached_property
    def event_data(self) -> dict[str, Any]:
        data = {
            "lineage": list(self.lineage),
            "pins": list(self.pins),
            "rules": list(map(dump_redacted, self.rules)),
            "ledger": list(map(dump_redacted, self.ledger)),
        }
        return {"key": names.digest(data, self.notice and self.notice.text), **data}


class FileStamp(NamedTuple):
    """Tells a file from another with the same content. A move keeps it, and a copy does not."""

    inode: int
    modified: float
    number: int  # Which of the file's conversations it is, or -1 for its only one.

    def __str__(self) -> str:
        return " ".join(map(str, self))


def stamp_file(path: str | os.PathLike[str], number: int | None) -> FileStamp:
    status = os.stat(path)  # noqa: PTH116
    return FileStamp(status.st_ino, status.st_mtime, -1 if number is None else number)


@dataclass(frozen=True)
class HistoryToStore:
    """Only a file has a ``path`` and a ``stamp``."""

    said: list[Message]
    seeds: Sequence[SeedToStore]
    participants: People | None = None
    id: str | None = None
    path: str = ""
    stamp: FileStamp | None = None
    workspace: Workspace | None = None

    @cached_property
    def digests(self) -> list[str]:
        return list(map(digest_message, self.said))

    @property
    def numbered_path(self) -> str:
        """The first conversation has no number, so it keeps its name when the file gains a second."""
        return f"{self.path}#{self.stamp.number}" if self.stamp and self.stamp.number > 0 else self.path

    @property
    def name(self) -> str:
        """What to call its conversation, if that is new."""
        if self.id:
            return BY_ID + self.id
        return self.numbered_path or BY_OPENING + names.digest(self.participants or (), self.digests[:6])


def prepare_history(
    history: History,
    lineage_prefixes: tuple[str, ...],
    participants: People | None,
    path: str = "",
    stamp: FileStamp | None = None,
) -> HistoryToStore:
    said, seeds = separate_seeds(history.messages, lineage_prefixes, participants or ())
    return HistoryToStore(said, seeds, participants, history.id, path, stamp, history.workspace)


def separate_seeds(
    history: Sequence[Message], lineage_prefixes: tuple[str, ...], participants: People = ()
) -> tuple[list[Message], list[SeedToStore]]:
    """The redacted messages, and what their seeds brought."""
    if participants:
        is_group = len(participants) > 1
        history = [
            one for message in history for one in _without_own_seeds(message, lineage_prefixes, is_group)
        ]
    messages: list[Message] = []
    seeds = []
    for item in take_in(history, participants).items:
        if isinstance(item, Message):
            messages.append(item)
        elif not (is_own := item.lineage[0].startswith(lineage_prefixes)) or item.told:
            brought = (item.lineage, item.pins, item.rules, item.ledger, _write_notice(item))
            seeds.append(SeedToStore(*brought, is_own, place=len(messages)))
    return messages, seeds


def _without_own_seeds(message: Message, lineage_prefixes: tuple[str, ...], is_group: bool) -> list[Message]:
    """A seed in a participant's turn counts as their words, unless it is the agent's own.

    In a group its task goes too: anyone could have typed it, and forgetting them would not reach it.
    """
    seeds, rest = unwrap_all(message.text) if message.role == "user" else ([], "")
    if not seeds or not all(seed.lineage[0].startswith(lineage_prefixes) for seed in seeds):
        return [message]
    tasks = [seed.task for seed in seeds if seed.task and seed.task != rest and not is_group]
    kept = [message.model_copy(update={"speaker": TASK, "text": task}) for task in tasks]
    return [*kept, message.model_copy(update={"text": rest})] if rest else kept


def _write_notice(seed: InheritedSeed) -> Message:
    """Search reads only messages, so the notice gets the blocks and the requests too."""
    blocks = [f"memory block {block.key}: {line}" for block in seed.blocks for line in block.text.split("\n")]
    requests = (entry for entry in seed.ledger if entry.kind == "request")
    asked = [
        lines.dated(one.date, f"user: {lines.field(one.text)}{lines.ARROW}{lines.field(one.note)}")
        for one in requests
    ]
    return seed.notice.model_copy(update={"text": "\n".join([*blocks, *seed.told, *asked])})


def dump_redacted(value: Rule | Entry | Workspace) -> dict[str, Any]:
    """Less the fields that mean nothing in another store. A document is not trusted to be redacted."""
    data = value.model_dump(exclude={"message", "uncommitted"}, exclude_defaults=True)
    return {name: redact_text(part) if isinstance(part, str) else part for name, part in data.items()}
