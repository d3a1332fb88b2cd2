"""Move an AI agent's context to another agent, as plain text."""

from importlib import import_module
from typing import TYPE_CHECKING

from handoff.api import (
    Estimate,
    Handoff,
    acompact,
    aexport,
    ainject,
    compact,
    estimate,
    export,
    inject,
    load,
    merge,
    read,
)
from handoff.errors import (
    AccessError,
    BudgetError,
    CostLimitError,
    HandoffError,
    HandoffWarning,
    InputError,
    MissingExtraError,
    ModelError,
    StoreError,
)
from handoff.memory.recall.bank import Bank, Memory, Query
from handoff.messages import History, Message, ToolCall
from handoff.models.base import Model, Reply
from handoff.seed.compose import Seed

if TYPE_CHECKING:
    from handoff.api.agent import Agent
    from handoff.api.nightly import anightly, nightly
    from handoff.api.store import Store
    from handoff.models.embedder import Embedder

# SQLAlchemy would slow every command's start.
_IMPORTED_ON_USE = {
    "Agent": "api.agent",
    "Embedder": "models.embedder",
    "Store": "api.store",
    "anightly": "api.nightly",
    "nightly": "api.nightly",
}


def __getattr__(name: str) -> object:
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(f"module 'handoff' has no attribute {name!r}")
    return getattr(import_module(f"handoff.{_IMPORTED_ON_USE[name]}"), name)


__all__ = [
    "AccessError",
    "Agent",
    "Bank",
    "BudgetError",
    "CostLimitError",
    "Embedder",
    "Estimate",
    "Handoff",
    "HandoffError",
    "HandoffWarning",
    "History",
    "InputError",
    "Memory",
    "Message",
    "MissingExtraError",
    "Model",
    "ModelError",
    "Query",
    "Reply",
    "Seed",
    "Store",
    "StoreError",
    "ToolCall",
    "acompact",
    "aexport",
    "ainject",
    "anightly",
    "compact",
    "estimate",
    "export",
    "inject",
    "load",
    "merge",
    "nightly",
    "read",
]
