"""Catching a small model's commonest slip: giving one speaker's words or deeds to another."""

from collections import defaultdict
from collections.abc import Sequence

from handoff.messages import Message
from handoff.text import normal, terms


class Voices:
    """The words that each speaker used."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._terms: dict[str, set[str]] = defaultdict(set)
        for message in messages:
            if message.role != "system":
                done = " ".join(f"{call.name} {call.arguments_text[:200]}" for call in message.tool_calls)
                self._terms[normal(message.who)].update(terms(f"{message.text} {done}"))

    def misattribute(self, sentence: str) -> bool:
        """Whether ``sentence`` is about one speaker, but in words that only the others used."""
        words = normal(sentence)
        named = [name for name in self._terms if name in words]
        if len(named) != 1 or named[0] not in " ".join(["", *words.split()[:4], ""]):
            return False
        used = set(terms(sentence)) - set(terms(named[0]))
        own = used & self._terms[named[0]]
        others = used & set().union(*(said for name, said in self._terms.items() if name != named[0]))
        return len(others - own) >= max(3, 2 * len(own - others) + 1)
