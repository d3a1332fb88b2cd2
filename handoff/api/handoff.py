"""The public Handoff, which wraps the plain document."""

import os
import sys
from pathlib import Path

from handoff.api.tools import Tools, tools
from handoff.document import Document, Usage, parse
from handoff.errors import InputError
from handoff.files import write_atomically
from handoff.seed import browse
from handoff.seed.compose import Seed, compose
from handoff.seed.index import Index
from handoff.settings import DEFAULT_BUDGET
from handoff.templates import Templates

_LARGEST_DOCUMENT = 1 << 30


class Handoff:
    """An agent's context in portable form. Nothing that it does calls a model."""

    def __init__(self, document: Document, templates: str | Path | None = None) -> None:
        self._document = document
        self._index = Index(document)
        self._templates = Templates(templates)

    @property
    def pins(self) -> tuple[str, ...]:
        return self._document.pins

    @property
    def usage(self) -> Usage:
        """The export's ``calls``, ``cached`` replies, ``input_tokens``, ``output_tokens`` and ``cost``."""
        return self._document.usage

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._document.warnings

    def seed(
        self,
        budget: int = DEFAULT_BUDGET,
        task: str | None = None,
        *,
        key: str | None = None,
        include_system: bool = False,
        templates: str | Path | None = None,
    ) -> Seed:
        """Text for the next agent, in at most ``budget`` tokens, leaning toward ``task``."""
        layout = self._templates if templates is None else Templates(templates)
        return compose(self._index, layout, budget, task, key, include_system)[0]

    def expand(self, node: str) -> str:
        """Open a summary (``s1``), an episode (``e1``), a message (``m0``) or the ``ledger``."""
        return browse.expand(self._index, node)

    def search(self, query: str, limit: int = 10) -> list[str]:
        """The passages that best match ``query``, each as a line that starts with its message's name."""
        return browse.search(self._index, query, limit)

    def tools(self, prefix: str = "") -> Tools:
        """``search`` and ``expand`` as function tools for a child. ``prefix`` starts their names."""
        return tools(lambda: self._index, prefix)

    def to_json(self) -> str:
        return self._document.to_json()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the document. If that fails, an existing file stays as it was."""
        write_atomically(Path(path), self.to_json(), "document")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handoff) and self._document == other._document

    def __reduce__(self) -> tuple[type["Handoff"], tuple[Document]]:
        return Handoff, (self._document,)

    def __repr__(self) -> str:
        sources = self._document.sources
        return f"<Handoff of {', '.join(source.name for source in sources)}: {sources[-1].end} messages>"


def load(source: str | os.PathLike[str] | bytes) -> Handoff:
    """Open a saved document, from a path (``-`` is standard input) or from its bytes."""
    if isinstance(source, bytes):
        return Handoff(parse(source, "The data"))
    if source == "-":
        return Handoff(parse(sys.stdin.buffer.read(_LARGEST_DOCUMENT), "Standard input"))
    path = Path(source)
    try:
        if path.stat().st_size > _LARGEST_DOCUMENT:
            raise InputError(f"{path} is over the limit of 1 GiB for a Handoff document. Check the path.")
        return Handoff(parse(path.read_bytes(), str(path)))
    except OSError as error:
        raise InputError(f"Cannot read {str(path)[:200]}: {error.strerror}. Check the path.") from error


def merge(*docs: Handoff) -> Handoff:
    """One document from several agents' documents, each part attributed to its agent."""
    from handoff.summary.merge import merge as merge_documents

    if not docs or not all(isinstance(doc, Handoff) for doc in docs):
        raise InputError("merge takes Handoff documents, as in merge(a, b). Get them from export or load.")
    return docs[0] if len(docs) == 1 else Handoff(merge_documents([doc._document for doc in docs]))
