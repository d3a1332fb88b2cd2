"""Named skills: how to do a thing, recalled by the task at hand. Every audience sees them."""

from collections.abc import Iterator
from dataclasses import dataclass

from handoff import tokens
from handoff.errors import InputError
from handoff.memory import names
from handoff.memory.log import keyed
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.stream import Stream, Transaction
from handoff.memory.recall.bank import Memory, Query
from handoff.messages import Message
from handoff.search.index import PassageIndex

_SEARCHED = 1000  # The latest skills.
_OPENING = 1000  # Characters of a skill that a task is matched with, beside its name.


def _find_skills(transaction: Transaction, task: str) -> list[Memory]:
    skills = keyed.load(transaction, "skill", limit=_SEARCHED)
    texts = {
        n: Message(role="user", speaker=one["key"], text=one["text"][:_OPENING])
        for n, one in enumerate(skills)
    }
    found = sorted(PassageIndex(texts).search(task), key=lambda match: (-match.score, match.passage.message))
    good = [skills[match.passage.message] for match in found if match.score * 3 >= found[0].score]
    return [Memory(skill["text"], speaker=skill["key"]) for skill in good]


@dataclass(frozen=True, repr=False)
class Skills:
    """Iterating gives the names."""

    _stream: Stream

    def save(self, name: str, text: str) -> None:
        """Saving under a name again replaces the skill."""
        if not (text := keyed.make_storable(text, "A skill")).strip():
            raise InputError("A skill cannot be blank. Say how the thing is done.")
        with self._stream.write() as transaction:
            keyed.put(transaction, "skill", names.checked(name, "a skill's name"), text=text)

    def get(self, name: str) -> str | None:
        with self._stream.read(keyed.topic("skill", names.checked(name, "a skill's name"))) as transaction:
            text: str | None = (keyed.get(transaction, "skill", name) or {}).get("text")
        return text

    def delete(self, name: str) -> None:
        with self._stream.write() as transaction:
            if keyed.get(transaction, "skill", names.checked(name, "a skill's name")) is None:
                raise InputError(f"There is no skill {name!r}. Check its name.")
            keyed.put(transaction, "skill", name, deleted=True)

    def find(self, task: str) -> list[str]:
        """The names of the skills that suit ``task``, the best first."""
        with self._stream.read() as transaction:
            return [
                str(memory.speaker)
                for memory in _find_skills(transaction, keyed.make_storable(task, "A task"))
            ]

    def __iter__(self) -> Iterator[str]:
        with self._stream.read() as transaction:
            return iter(sorted(note["key"] for note in keyed.load(transaction, "skill")))


def recall_skills(scope: AgentScope, query: Query) -> Iterator[Memory]:
    for skill in _find_skills(scope.transaction, query.text):
        # Half a procedure is worse than none.
        is_whole = tokens.fits(skill.line(), query.budget - 1)
        yield skill if is_whole else Memory("(too long to show here)", speaker=skill.speaker)
