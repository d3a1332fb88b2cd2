"""Named skills: how to do a thing, recalled by the task at hand. Every audience sees them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from handoff import tokens
from handoff.errors import InputError
from handoff.memory import names
from handoff.memory.log import notes
from handoff.memory.log.audience import View
from handoff.memory.log.stream import Stream, Transaction
from handoff.memory.recall.bank import Memory, Query
from handoff.memory.recall.resume_draft import index_of
from handoff.messages import Message

_SEARCHED = 1000  # The latest skills.
_OPENING = 1000  # Characters of a skill that a task is matched with, beside its name.


def _matching(transaction: Transaction, task: str) -> list[Memory]:
    skills = notes.load(transaction, "skill", limit=_SEARCHED)
    index = index_of(
        [Message(role="user", speaker=one["key"], text=one["text"][:_OPENING]) for one in skills]
    )
    best: Counter[int] = Counter()
    for passage, score in index.search(task[:4000]).items():
        number = index.units[index.passages[passage].start].message
        best[number] = max(best[number], round(score * 1000))
    good = [number for number in sorted(best) if best[number] * 3 >= max(best.values())]
    return [Memory(skills[n]["text"], speaker=skills[n]["key"]) for n in sorted(good, key=lambda n: -best[n])]


@dataclass(frozen=True, repr=False)
class Skills:
    """Iterating gives the names."""

    _stream: Stream

    def save(self, name: str, text: str) -> None:
        """Saving under a name again replaces the skill."""
        if not (text := notes.storable(text, "A skill")).strip():
            raise InputError("A skill cannot be blank. Say how the thing is done.")
        with self._stream.write() as transaction:
            notes.put(transaction, "skill", names.checked(name, "a skill's name"), text=text)

    def get(self, name: str) -> str | None:
        with self._stream.read(notes.topic("skill", names.checked(name, "a skill's name"))) as transaction:
            text: str | None = (notes.get(transaction, "skill", name) or {}).get("text")
        return text

    def delete(self, name: str) -> None:
        with self._stream.write() as transaction:
            if notes.get(transaction, "skill", names.checked(name, "a skill's name")) is None:
                raise InputError(f"There is no skill {name!r}. Check its name.")
            notes.put(transaction, "skill", name, deleted=True)

    def find(self, task: str) -> list[str]:
        """The names of the skills that suit ``task``, the best first."""
        with self._stream.read() as transaction:
            return [str(memory.speaker) for memory in _matching(transaction, notes.storable(task, "A task"))]

    def __iter__(self) -> Iterator[str]:
        with self._stream.read() as transaction:
            return iter(sorted(note["key"] for note in notes.load(transaction, "skill")))


@dataclass
class Procedural:
    view: View
    title = "Skills"

    def recall(self, query: Query) -> Iterator[Memory]:
        for skill in _matching(self.view.transaction, query.text):
            # Half a procedure is worse than none.
            is_whole = tokens.fits(skill.line(), query.budget - 1)
            yield skill if is_whole else Memory("(too long to show here)", speaker=skill.speaker)
