"""Opening a document, from a file or from a coding agent's session."""

import os

from handoff.api import handoff
from handoff.api.exporting import export
from handoff.api.handoff import Handoff


def load(source: str | os.PathLike[str] | bytes) -> Handoff:
    """Open a saved document, from a path (``-`` is standard input) or from its bytes.

    A ref such as ``claude:last`` gives a document of that session, made with no model.
    """
    if isinstance(source, str) and ":" in source:  # Other paths skip the import of every format.
        from handoff.hosts import is_ref

        if is_ref(source):
            return export(source, timeout=0)  # TEMPORARY
    return handoff.load(source)
