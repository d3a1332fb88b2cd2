"""The public calls. ``handoff`` re-exports them."""

from handoff.api.compacting import acompact, compact
from handoff.api.exporting import Estimate, aexport, estimate, export, read
from handoff.api.handoff import Handoff, merge
from handoff.api.injecting import ainject, inject
from handoff.api.loading import load

__all__ = [
    "Estimate",
    "Handoff",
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
