"""Keeping one person's block current: find facts in their messages, then drop what those outdate."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from handoff.memory.learn.facts import Patch, Said
from handoff.memory.learn.heard import hear
from handoff.memory.learn.large import LargeLearner
from handoff.memory.learn.notes import gather, patch, repeats
from handoff.memory.learn.small import SmallLearner
from handoff.summary.writer import Writer
from handoff.wrapper import inline

_LONGEST_NAME = 60


async def learn(
    writer: Writer, person: str, block: str, said: Sequence[Said], limit: int, when: Mapping[int, datetime]
) -> Patch:
    """What ``said``, in time order, changes in ``block``.

    ``person`` is the name that the block uses for them. ``when`` has the times of the messages that it cites.
    """
    person = inline(person)[:_LONGEST_NAME]
    learner = (SmallLearner if writer.client.small else LargeLearner)(writer, person)
    heard = [message for one in said if (message := hear(one, person))]
    found = await learner.find(heard, gather(block, [], person, when))
    facts = [fact for fact in found if len(fact.line) <= limit]
    if not facts:
        return Patch(warnings=tuple(dict.fromkeys(learner.warnings)))
    notes = gather(block, facts, person, {**when, **{one.id: one.time for one in said if one.time}})
    repeated = repeats(notes)
    conflicts = await learner.conflicts([note for note in notes if note not in repeated])
    return patch(notes, repeated | {earlier for earlier, _ in conflicts}, person, learner.warnings)
