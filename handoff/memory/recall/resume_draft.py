"""A resume in the making: what the banks have put on it, so that no other says it again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from handoff.document import Document, Entry, Node, Source
from handoff.memory.log.audience import View
from handoff.memory.log.stored import Stored
from handoff.memory.recall.bank import Memory, Quoted
from handoff.messages import Message
from handoff.seed.draft import Draft
from handoff.seed.index import Index
from handoff.text import normal

_SAYS_SOMETHING = 30  # Characters. A shorter text, such as "ok", may rightly stand twice.


@dataclass(frozen=True)
class Written(Quoted):
    """A memory that code has already escaped and laid out."""

    def _body(self) -> str:
        return self.text


@dataclass(frozen=True)
class Line(Memory):
    """A whole line of the ledger."""

    def line(self, with_date: bool = True) -> str:
        return self.text


@dataclass
class Page:
    standing: Sequence[str] = ()  # Pins and rules.
    messages: set[int] = field(default_factory=set)  # Those that need no other mention.
    turns: dict[int, str] = field(default_factory=dict)  # The last messages, whole or not, by number.
    hits: list[int] = field(default_factory=list)  # The messages that bear on the task.
    texts: list[str] = field(default_factory=list)
    _said: str = ""

    def add(self, text: str, messages: frozenset[int] = frozenset()) -> None:
        self.texts.append(text)
        self._said += normal(text)
        self.messages |= messages

    def holds(self, memory: Memory) -> bool:
        if isinstance(memory, Quoted) and memory.messages and memory.messages <= self.messages:
            return True
        return len(memory.text) >= _SAYS_SOMETHING and normal(memory.text) in self._said

    def draft(self, index: Index, budget: int) -> Draft:
        """A seed's draft that knows this page, for choosing ledger lines and excerpts as a seed does."""
        draft = Draft(index, budget, budget)
        for text in self.standing:
            draft.stands_above(text)
        draft.note("\n".join(self.texts))
        return draft


def index_of(messages: Sequence[Message], ledger: Sequence[Entry] = ()) -> Index:
    """An index over a few messages, numbered from 0."""
    end = max(len(messages), 1)
    source = Source(name="", format="", lineage="0", start=0, end=end, root="e1", model="")
    root = Node(id="e1", layer=0, start=0, end=end, text="", origin="verbatim")
    tail = dict(enumerate(messages))
    return Index(Document(sources=(source,), nodes=(root,), tail=tail, ledger=tuple(ledger)))


def as_heard(view: View, stored: Stored) -> Message:
    """The message, with whom it was said to where the audience could not tell."""
    message, others = stored.message, view.label(stored.participants)
    if message.role == "system" or not others or others == stored.person:
        return message
    return message.model_copy(update={"speaker": f"{message.who} (with {others})"})
