"""Correcting a document with no model."""

from collections.abc import Sequence

from handoff.document import Document, Source
from handoff.errors import InputError
from handoff.seed.drops import holds_any


def checked_texts(given: str | Sequence[str] | None, what: str) -> list[str]:
    texts = [given] if isinstance(given, str) else list(given or ())
    for text in texts:
        if not isinstance(text, str) or not text.strip() or text.encode(errors="ignore").decode() != text:
            raise InputError(f"{text!r} cannot be {what}. Give text that is not blank and is valid Unicode.")
    return texts


def amend_document(document: Document, pins: Sequence[str], drops: Sequence[str]) -> Document:
    """A drop also removes earlier pins that hold it. New pins stay, so one may state the correction."""
    kept = [pin for pin in document.pins if not holds_any(pin, drops)]

    def amend_source(source: Source) -> Source:
        if (own := source.inherited) is None:
            return source
        own = own.model_copy(update={"pins": tuple(pin for pin in own.pins if pin in kept)})
        return source.model_copy(update={"inherited": own})

    changes = {
        "sources": tuple(map(amend_source, document.sources)),
        "pins": tuple(dict.fromkeys([*kept, *pins])),
        "drops": tuple(dict.fromkeys([*document.drops, *drops])),
    }
    return document.model_copy(update=changes)
