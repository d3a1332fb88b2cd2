"""Opening a document, from a file or from a coding agent's session."""

import os
import sys
from pathlib import Path

from handoff.api.exporting import export
from handoff.api.handoff import Handoff
from handoff.document import parse
from handoff.errors import InputError

_LARGEST_DOCUMENT = 1 << 30


def load(source: str | os.PathLike[str] | bytes) -> Handoff:
    """Open a saved document, from a path (``-`` is standard input) or from its bytes.

    A ref such as ``claude:last`` gives a document of that session, made with no model.
    """
    if isinstance(source, bytes):
        return Handoff(parse(source, "The data"))
    if source == "-":
        return Handoff(parse(sys.stdin.buffer.read(_LARGEST_DOCUMENT), "Standard input"))
    if isinstance(source, str) and ":" in source:  # Other paths skip the import of every format.
        from handoff.hosts import is_ref

        if is_ref(source):
            return export(source, model="none")
    path = Path(source)
    try:
        if path.stat().st_size > _LARGEST_DOCUMENT:
            raise InputError(f"{path} is over the limit of 1 GiB for a Handoff document. Check the path.")
        doc = Handoff(parse(path.read_bytes(), str(path)))
    except OSError as error:
        raise InputError(f"Cannot read {str(path)[:200]}: {error.strerror}. Check the path.") from error
    doc._remember_path(path)
    return doc
