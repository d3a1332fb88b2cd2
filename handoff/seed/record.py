"""A document, with the lookups that its seeds need. Each is built on first use, once for all of them."""

import os.path
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from handoff import lines
from handoff.document import Document, Entry, Node, Source
from handoff.messages import INHERITED, Message
from handoff.search.index import PassageIndex
from handoff.seed.drops import without_drops
from handoff.seed.pieces import Pool, gather_pool
from handoff.wrapper import inline

_LEAST_FOLDER_DEPTH = 2


@dataclass
class Record:
    document: Document
    labels: Mapping[int, int] = field(default_factory=dict)
    """A store's own number for each message, where the document holds only part of a long history."""
    _pools: dict[int, Pool] = field(default_factory=dict)

    @cached_property
    def for_seeds(self) -> "Record":
        return Record(without_drops(self.document), self.labels) if self.document.drops else self

    @cached_property
    def messages(self) -> dict[int, Message]:
        return self.document.known_messages()

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return {node.id: node for node in self.document.nodes}

    @cached_property
    def requests(self) -> dict[int | None, Entry]:
        return {entry.message: entry for entry in self.document.ledger if entry.kind == "request"}

    @cached_property
    def search_index(self) -> PassageIndex:
        return PassageIndex(self.messages)

    @cached_property
    def stated_folder(self) -> str:
        stated = {source.workspace and source.workspace.folder for source in self.document.sources}
        return inline(stated.pop() or "").rstrip("/\\") if len(stated) == 1 else ""

    @cached_property
    def folder(self) -> str:
        """The working folder that the log states, or else the folder that holds all its files."""
        paths = [entry.text for entry in self.document.ledger if entry.kind == "changed"]
        if self.stated_folder:
            return self.stated_folder
        if not paths or not all(map(lines.is_rooted, paths)):
            return ""
        shared = os.path.commonprefix(paths)  # noqa: RUF071
        # Files that were read often reach up to the project's root, but those elsewhere must not widen it.
        for entry in (entry for entry in self.document.ledger if entry.kind == "read"):
            wider = os.path.commonprefix([shared, entry.text])  # noqa: RUF071
            shared = wider if len(re.findall(r"[/\\]", wider)) > _LEAST_FOLDER_DEPTH + 1 else shared
        folder = inline(re.sub(r"[/\\]?[^/\\]*$", "", shared))
        return folder if len(re.findall(r"[/\\]", folder)) >= _LEAST_FOLDER_DEPTH else ""

    def relative(self, text: str) -> str:
        """``text``, with the working folder left out of its paths."""
        if not self.folder or self.folder not in text:
            return text
        return re.sub(rf"(?<![\w./\\-]){re.escape(self.folder)}[/\\](?=[\w.])", "", text)

    def label(self, number: int) -> str:
        return f"[m{self.labels.get(number, number)}]"

    def turns_of(self, source: Source) -> dict[int, Message]:
        """Its messages that a seed may quote as turns."""
        return {
            number: message
            for number, message in self.messages.items()
            if source.start <= number < source.end
            and not message.is_system_prompt
            and message.speaker != INHERITED
            and (message.text or message.tool_calls)
        }

    def has_all_of(self, source: Source) -> bool:
        return all(number in self.messages for number in range(source.start, source.end))

    def pool_of(self, source: Source) -> Pool:
        if source.start not in self._pools:
            self._pools[source.start] = gather_pool(self.document, self.messages, source)
        return self._pools[source.start]
