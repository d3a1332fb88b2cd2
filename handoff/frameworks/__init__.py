"""Live agents: reading one, and injecting into one."""

import warnings
from functools import cache
from importlib import import_module

from handoff.errors import HandoffWarning
from handoff.frameworks.base import Framework

__all__ = ["Framework", "find"]

ENTRY_POINT_GROUP = "handoff.frameworks"

_MODULES = ("autogen", "langchain", "pydantic_ai", "openai_agents", "loopgpt", "letta")


def find(agent: object) -> Framework | None:
    """The framework that ``agent`` belongs to, or None for a path or plain data."""
    for framework in frameworks():
        try:
            if framework.detect(agent):
                return framework
        except Exception as error:
            _warn_broken(framework.name, error)
    return None


@cache
def frameworks() -> tuple[Framework, ...]:
    """Plug-ins come first, as theirs may be built on another framework."""
    return (*_plug_ins(), *(import_module(f"{__name__}.{name}").FRAMEWORK for name in _MODULES))


def _plug_ins() -> list[Framework]:
    from importlib.metadata import entry_points

    found = []
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            if not isinstance(framework := entry.load(), Framework):
                raise TypeError(f"{entry.value} is not a handoff.frameworks.Framework")
            found.append(framework)
        except Exception as error:
            _warn_broken(entry.name, error)
    return found


def _warn_broken(name: str, error: Exception) -> None:
    message = f"Skipped the framework plug-in {name} ({error!r}). Upgrade or uninstall it."
    warnings.warn(message, HandoffWarning, stacklevel=2)
