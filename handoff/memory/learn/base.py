"""What the learners for large and small models share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from handoff.memory.learn.facts import Fact
from handoff.memory.learn.heard import Heard
from handoff.memory.learn.notes import Note, Pair
from handoff.summary.writer import Question, Writer


@dataclass
class Learner(ABC):
    writer: Writer
    person: str
    warnings: list[str] = field(default_factory=list)

    @abstractmethod
    async def find(self, heard: Sequence[Heard], known: Sequence[Note]) -> list[Fact]:
        """The facts that these messages state. ``known`` is what the block says so far."""

    @abstractmethod
    async def conflicts(self, notes: Sequence[Note]) -> list[Pair]:
        """The pairs in which the later note outdates the earlier."""

    async def ask(
        self, template: str, cap: int, is_usable: Callable[[str], bool], typical: str, **values: object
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
        reply = await self.writer.answer(Question(prompt, cap, is_usable, reminder, typical))
        if reply is None:
            self.warnings.append(
                f"{self.writer.client.name} gave no usable answer about {self.person}, "
                "so their block may lack a fact or keep an outdated one."
            )
        return reply or ""
