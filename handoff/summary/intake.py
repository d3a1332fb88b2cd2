"""The way in for every history, a file's or a store's: seeds are taken out of it, and secrets are masked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from handoff.messages import TASK, Message
from handoff.summary.inherit import InheritedSeed, read_seed
from handoff.summary.redact import redact_history
from handoff.wrapper import COMPACTION_KEY, Wrapped, find_seeds, unwrap_all

_NOBODY_IN_PARTICULAR = (None, "user", "handoff", TASK)


@dataclass(frozen=True)
class Intake:
    """A history in order, with each seed where it stood, and how many secrets were ``masked``."""

    items: Sequence[Message | InheritedSeed]
    masked: int

    @property
    def messages(self) -> list[Message]:
        """With a notice for each seed."""
        return [item if isinstance(item, Message) else item.notice for item in self.items]

    @property
    def seeds(self) -> dict[int, InheritedSeed]:
        """By the number of its notice."""
        return {at: item for at, item in enumerate(self.items) if isinstance(item, InheritedSeed)}

    def since_seed(self) -> "Intake":
        """What followed the seeds that the agent was started with. Its own compactions are its work."""
        items = [item for item in self.items if not (isinstance(item, Message) and item.is_system_prompt)]
        own = (at for at, item in enumerate(items) if isinstance(item, Message) and item.role == "assistant")
        begun = next(own, len(items))
        given = [
            at
            for at, item in enumerate(items)
            if isinstance(item, InheritedSeed) and item.key != COMPACTION_KEY
        ]
        started_with = [at for at in given if at < begun] or given[:1]
        first = 0 if not started_with or started_with[0] < begun else started_with[0]
        return Intake(
            [_own_part(items[at]) for at in range(first, len(items)) if at not in started_with], self.masked
        )


def _own_part(item: Message | InheritedSeed) -> Message | InheritedSeed:
    """In a report, what the agent was told is its task, and binds nobody else."""
    if isinstance(item, Message):
        return item.model_copy(update={"speaker": TASK}) if item.who == "user" else item
    ledger = [entry for entry in item.ledger if entry.by is None or item.key != COMPACTION_KEY]
    return InheritedSeed(item.key, item.lineage, (), ledger=ledger, told=item.told)


def group_members(messages: Sequence[Message]) -> set[str]:
    """Where several named people speak, none of them is the owner."""
    named = {one.who for one in messages if one.role == "user" and one.speaker not in _NOBODY_IN_PARTICULAR}
    return named if len(named) > 1 else set()


def _seeds_in(
    message: Message, participants: Collection[str], members: set[str]
) -> tuple[list[Wrapped], str]:
    """A seed counts only where the owner put it: not in a reply, tool output or a participant's words."""
    if message.role == "system" and message.speaker != "observation":
        return find_seeds(message.text) if message.is_system_prompt else unwrap_all(message.text)
    was_injected = message.speaker == "handoff" and "handoff" not in participants
    if message.role != "user" or message.who in members or (participants and not was_injected):
        return [], message.text
    return find_seeds(message.text)


def take_in(history: Sequence[Message], participants: Collection[str] = ()) -> Intake:
    """Each seed counts once, and its task becomes a request. Pins are the user's choice, and not masked."""
    messages: list[Message] = []
    seeds: dict[int, Wrapped] = {}
    members, seen = group_members(history), set()
    for at, message in enumerate(history):
        found, rest = _seeds_in(message, participants, members)
        for seed in (seed for seed in found if seed.text not in seen):
            seen.add(seed.text)
            seeds[len(messages)] = seed
            messages.append(Message(role="system", text=seed.body))
            if seed.task and seed.task not in (rest, *(later.text for later in history[at + 1 : at + 2])):
                messages.append(Message(role="user", speaker=TASK, time=message.time, text=seed.task))
        if not found:
            messages.append(message)
        elif rest or message.tool_calls:
            messages.append(message.model_copy(update={"text": rest}))
    messages, masked = redact_history(messages)
    items = [read_seed(seeds[at], one.text) if at in seeds else one for at, one in enumerate(messages)]
    return Intake(items, masked)
