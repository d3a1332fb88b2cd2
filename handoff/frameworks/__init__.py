"""Live agents: reading one, and injecting into one."""

from typing import Any, Protocol

from handoff.messages import History


class Framework(Protocol):
    async def read(self, agent: Any) -> History: ...

    async def inject(self, agent: Any, seed: str) -> Any: ...


def find(agent: object) -> Framework | None:
    """The framework that ``agent`` belongs to, or None for a path or plain data."""
    return None
