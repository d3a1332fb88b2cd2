"""Formats and frameworks that other packages register under an entry point group."""

import warnings
from typing import TypeVar

from handoff.errors import HandoffWarning

T = TypeVar("T")


def load_plugins(group: str, kind: type[T]) -> list[T]:
    """A broken one is skipped, so that it cannot stop the reading of other histories."""
    from importlib.metadata import entry_points

    found = []
    for entry in entry_points(group=group):
        try:
            if not isinstance(plugin := entry.load(), kind):
                raise TypeError(f"{entry.value} is not a {group}.{kind.__name__}")
            found.append(plugin)
        except Exception as error:
            warn_of_broken_plugin(kind, entry.name, error)
    return found


def warn_of_broken_plugin(kind: type, name: str, error: Exception) -> None:
    message = f"Skipped the {kind.__name__.lower()} plug-in {name} ({error!r}). Upgrade or uninstall it."
    warnings.warn(message, HandoffWarning, stacklevel=2)
