"""What the learners for large and small models share."""

from collections.abc import Callable

from handoff.memory.learn.draft import BlockDraft
from handoff.memory.learn.lesson import Lesson
from handoff.summary.writer import Question, Writer
from handoff.wrapper import inline

_LONGEST_NAME = 60


class Learner:
    def __init__(self, writer: Writer, lesson: Lesson) -> None:
        self.writer = writer
        self.person = inline(lesson.person)[:_LONGEST_NAME]
        self.draft = BlockDraft(lesson)
        self.warnings: list[str] = []

    async def ask(
        self,
        template: str,
        max_tokens: int,
        is_usable: Callable[[str], bool],
        sample_reply: str,
        **values: object,
    ) -> str:
        """The reply, or nothing and a warning."""
        render = self.writer.templates.render
        system, reminder = (
            render("facts_system", small=self.writer.client.small, retry=retry) for retry in (False, True)
        )
        prompt = [
            {"role": "system", "content": system},
            {"role": "user", "content": render(template, person=self.person, **values)},
        ]
        reply = await self.writer.answer(Question(prompt, max_tokens, is_usable, reminder, sample_reply))
        if reply is None:
            self.warnings.append(
                f"{self.writer.client.name} gave no usable answer about {self.person}, "
                "so their block may lack a fact or keep an outdated one."
            )
        return reply or ""
