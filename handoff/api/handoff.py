"""The public Handoff, which wraps the plain document."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from handoff.api.tools import Tools, tools
from handoff.document import Document, Usage
from handoff.errors import InputError
from handoff.files import write_atomically
from handoff.seed import browse
from handoff.seed.amend import amend_document, checked_texts
from handoff.seed.compose import Seed, compose
from handoff.seed.drops import keep_drops_apart
from handoff.seed.record import Record
from handoff.seed.request import SeedRequest
from handoff.settings import DEFAULT_BUDGET
from handoff.templates import Templates
from handoff.wrapper import inline


class Handoff:
    """An agent's context in portable form. Nothing that it does calls a model."""

    def __init__(self, document: Document, templates: str | Path | None = None) -> None:
        self._document = document
        self._record = Record(document)
        self._template_folder, self._templates = templates, Templates(templates)
        self._path: Path | None = None  # Where it was last saved or loaded.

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
        return compose(self._record, layout, SeedRequest(budget, task, key, include_system, self._advice))[0]

    @property
    def _advice(self) -> str:
        """How a seed's reader can get what it left out. Only a saved document offers a way."""
        if self._path is None:
            return ""
        path, root = inline(shlex.quote(str(self._path))), self._document.sources[-1].root
        return f"See `handoff search {path} WORDS`, or `expand` {root}."

    def _remember_path(self, path: Path) -> None:
        """Seeds name this path, unless it is a pipe or a device, which cannot be read again."""
        is_lasting = (
            path.is_file() and not path.resolve().is_relative_to("/dev")
            if path.exists()
            else str(path) != "-"
        )
        self._path = path.absolute() if is_lasting else None

    def amend(self, pins: Sequence[str] = (), drop: Sequence[str] = ()) -> "Handoff":
        """A new Handoff with more ``pins``, whose seeds have no line that holds a text in ``drop``."""
        amended = amend_document(self._document, checked_texts(pins, "a pin"), checked_texts(drop, "dropped"))
        return Handoff(amended, self._template_folder)

    def expand(self, node: str) -> str:
        """Open a summary (``s1``), an episode (``e1``), a message (``m0``) or the ``ledger``."""
        return browse.expand(self._record, node)

    def search(self, query: str, limit: int = 10) -> list[str]:
        """The passages that best match ``query``, each as a line that starts with its message's name."""
        return browse.search(self._record, query, limit)

    def tools(self, prefix: str = "") -> Tools:
        """``search`` and ``expand`` as function tools for a child. ``prefix`` starts their names."""
        return tools(lambda: self._record, prefix)

    def to_json(self) -> str:
        return self._document.to_json()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the document. If that fails, an existing file stays as it was."""
        write_atomically(Path(path), self.to_json(), "document")
        self._remember_path(Path(path))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handoff) and self._document == other._document

    def __reduce__(self) -> tuple[type["Handoff"], tuple[Document]]:
        return Handoff, (self._document,)

    def __repr__(self) -> str:
        sources = self._document.sources
        return f"<Handoff of {', '.join(source.name for source in sources)}: {sources[-1].end} messages>"


def merge(*docs: Handoff) -> Handoff:
    """One document from several agents' documents, each part attributed to its agent."""
    from handoff.summary.merge import merge as merge_documents

    if not docs or not all(isinstance(doc, Handoff) for doc in docs):
        raise InputError("merge takes Handoff documents, as in merge(a, b). Get them from export or load.")
    if len(docs) == 1:
        return docs[0]
    return Handoff(merge_documents(keep_drops_apart([doc._document for doc in docs])))
