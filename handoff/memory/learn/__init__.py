"""Keeping one person's block current: add the facts that they state, and drop what those outdate."""

from handoff.memory.learn.facts import Patch
from handoff.memory.learn.large import LargeLearner
from handoff.memory.learn.lesson import Lesson, keep_own_words
from handoff.memory.learn.small import SmallLearner
from handoff.summary.writer import Writer


async def learn(writer: Writer, lesson: Lesson) -> Patch:
    if lesson.is_shared:
        return Patch()
    learner = SmallLearner(writer, lesson) if writer.client.small else LargeLearner(writer, lesson)
    await learner.take_in([said for said in map(keep_own_words, lesson.said) if said.text])
    return learner.draft.as_patch(learner.warnings)
