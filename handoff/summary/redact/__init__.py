"""Masking secrets before anything is sent or stored. It goes by shapes and labels, so it can miss some."""

from handoff.summary.redact.history import redact_history, redact_text, same_but_for_masks
from handoff.summary.redact.values import MASK

__all__ = ["MASK", "redact_history", "redact_text", "same_but_for_masks"]
