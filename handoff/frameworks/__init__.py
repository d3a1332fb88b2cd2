"""Live agents: reading one, and injecting into one."""

from functools import cache
from importlib import import_module

from handoff.frameworks.base import Framework
from handoff.plugins import load_plugins, warn_of_broken_plugin

__all__ = ["Framework", "find"]

ENTRY_POINT_GROUP = "handoff.frameworks"

_MODULES = ("autogen", "langchain", "pydantic_ai", "openai_agents", "loopgpt", "letta")


def find(agent: object) -> Framework | None:
    """The framework that ``agent`` belongs to, or None for a path or plain data."""
    for framework in list_frameworks():
        try:
            if framework.detect(agent):
                return framework
        except Exception as error:
            warn_of_broken_plugin(Framework, framework.name, error)
    return None


@cache
def list_frameworks() -> tuple[Framework, ...]:
    """Plug-ins come first, as theirs may be built on another framework."""
    built_in = (import_module(f"{__name__}.{name}").FRAMEWORK for name in _MODULES)
    return (*load_plugins(ENTRY_POINT_GROUP, Framework), *built_in)
