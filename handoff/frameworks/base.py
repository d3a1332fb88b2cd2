"""What a framework provides."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from handoff.errors import InputError
from handoff.messages import History
from handoff.wrapper import Wrapped, unwrap


@dataclass(frozen=True)
class Framework:
    """One way to run an agent."""

    name: str
    detect: Callable[[Any], bool]
    """Sees every source and target, so it must be quick and import nothing."""
    read: Callable[[Any], Awaitable[History]]
    inject: Callable[[Any, str], Awaitable[Any]]
    """Gets the seed's text. It changes a live agent and returns it, or returns a new list."""


def is_from(value: object, *packages: str) -> bool:
    """Whether ``value``'s class, or a base of it, is defined in one of ``packages``."""
    return any(str(kind.__module__).partition(".")[0] in packages for kind in type(value).__mro__)


def holds_object_from(value: object, *packages: str) -> bool:
    """Whether ``value`` is a list or a tuple with an object from one of ``packages``."""
    return isinstance(value, list | tuple) and any(is_from(item, *packages) for item in value)


class SeedText(str):
    """A seed's text, which also knows which earlier seeds it replaces. The text alone does not say."""

    wrapped: Wrapped

    @classmethod
    def of(cls, seed: Wrapped) -> "SeedText":
        text = cls(seed.text)
        text.wrapped = seed
        return text


def parse_seed(seed: object) -> Wrapped:
    """The parts of a Seed, or of a seed's text."""
    if found := getattr(seed, "wrapped", None) or unwrap(str(seed)):
        return found
    raise InputError("The text to inject is not a seed. Make one with doc.seed().")
