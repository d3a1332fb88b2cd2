"""Move an AI agent's context to another agent, as plain text."""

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
    BudgetError,
    CostLimitError,
    HandoffError,
    HandoffWarning,
    InputError,
    MissingExtraError,
    ModelError,
)
from handoff.messages import History, Message, ToolCall
from handoff.models.base import Model, Reply
from handoff.seed.compose import Seed

__all__ = [
    "BudgetError",
    "CostLimitError",
    "Estimate",
    "Handoff",
    "HandoffError",
    "HandoffWarning",
    "History",
    "InputError",
    "Message",
    "MissingExtraError",
    "Model",
    "ModelError",
    "Reply",
    "Seed",
    "ToolCall",
    "acompact",
    "aexport",
    "ainject",
    "compact",
    "estimate",
    "export",
    "inject",
    "load",
    "merge",
    "read",
]
