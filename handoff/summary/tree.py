"""Growing a history's tree of summaries: from nothing for a file, and from last night's for a store."""

import asyncio
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from handoff import lines, tokens
from handoff.document import Brief, Entry, Node, Rule
from handoff.messages import Message
from handoff.summary import layers
from handoff.summary.briefs import Revisable, brief_budgets, key_exchanges, newest_part, write_briefs
from handoff.summary.cut import Episode
from handoff.summary.material import Material
from handoff.summary.rules import pointed_out_rules
from handoff.summary.writer import Summary, Writer, together

_TITLE_TOKENS = 80
_ENOUGH_TO_JUDGE = 8  # Episodes. With fewer, the fault may lie in their text and not in the model.


@dataclass(frozen=True)
class Trunk:
    """As much of a tree that was written earlier as growing it needs."""

    end: int = 0  # The number at which the next episode starts.
    tops: Sequence[Node] = ()  # The nodes without a parent, in order.
    latest: Mapping[str, Node] = field(default_factory=dict)  # Some of those under the last tops, by name.
    episodes: int = 0
    uppers: int = 0  # The highest number in the name of a summary of summaries.


@dataclass
class Growth:
    """The new nodes, children first, and what else the model wrote."""

    nodes: list[Node] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    briefs: tuple[Brief, ...] = ()
    faults: dict[str, str] = field(default_factory=dict)  # By node.
    brief_fault: str | None = None

    @property
    def has_faults(self) -> bool:
        return bool(self.faults or self.brief_fault)


def count_nodes(episodes: int, fan_in: int) -> int:
    """How many nodes a tree grown from nothing gets."""
    return episodes + count_nodes(episodes // fan_in, fan_in) if episodes else 0


def episode_material(episode: Episode, start: int, writer: Writer) -> Material:
    numbers = range(start, start + len(episode.messages))
    return Material(episode.view(start, numbered=not writer.client.small), episode.messages, numbers=numbers)


@dataclass
class Grower:
    """Writes notes on new episodes, a summary of each group that they fill, and the briefs.

    Each call starts as soon as what it reads is written, so a model with a large window needs two rounds.
    """

    writer: Writer
    trunk: Trunk
    episodes: Sequence[Episode]
    on_node: Callable[[Node], None]
    ledger: Sequence[Entry] = ()  # A brief is shown its open to-dos, which old notes may have lost.
    growth: Growth = field(default_factory=Growth)

    async def grow(self, ending: Mapping[int, Message] | None, revisable: Revisable | None = None) -> Growth:
        """``ending`` has the last messages by number, in time order. Without it, no brief is written."""
        lengths = (len(episode.messages) for episode in self.episodes)
        *starts, self._end = accumulate(lengths, initial=self.trunk.end)
        self._spans = [
            range(start, start + len(one.messages)) for start, one in zip(starts, self.episodes, strict=True)
        ]
        # A file's only episode is read for the brief too. A report, and a slow model, need not read it twice.
        is_read_whole = revisable and len(self.episodes) == 1 and self._fits_a_brief(self.episodes[0])
        self._needs_no_notes = is_read_whole and (self.writer.is_report or self.writer.client.small)
        self._messages = [message for episode in self.episodes for message in episode.messages]
        self._leaves = [asyncio.create_task(self._write_notes(at)) for at in range(len(self.episodes))]
        self._layers = asyncio.create_task(self._write_layers())
        jobs: list[Any] = [self._layers, *([self._write_briefs(ending, revisable)] if ending else [])]
        await together(jobs)
        self.growth.rules.sort(key=lambda rule: rule.message or 0)
        return self.growth

    def _fits_a_brief(self, episode: Episode) -> bool:
        return tokens.fits("\n".join(episode.turns), self.writer.sizes.whole_view * 9 // 10)

    def _keep(self, node: Node, summary: Summary) -> Node:
        if summary.fault:
            self.growth.faults[node.id] = summary.fault
        self.on_node(node)
        return node

    async def _write_notes(self, at: int) -> Node:
        episode, span = self.episodes[at], self._spans[at]
        material = episode_material(episode, span.start, self.writer)
        if self._needs_no_notes:
            summary = self.writer.extracts_of(material)
        else:
            summary = await self.writer.summarize("episode", material)
        if summary.origin == "model":
            self.growth.rules += pointed_out_rules(
                summary.text, dict(zip(span, episode.messages, strict=True))
            )
        name, dates = f"e{self.trunk.episodes + at + 1}", (message.date for message in episode.messages)
        return self._keep(layers.make_node(name, span, summary, dates), summary)

    async def _write_parent(self, number: int, children: Sequence[Node]) -> Node:
        start, end = (max(edge - self.trunk.end, 0) for edge in (children[0].start, children[-1].end))
        summary = await layers.summarize_layer(self.writer, children, self._messages[start:end])
        return self._keep(layers.make_parent(f"s{number}", summary, children), summary)

    async def _write_layers(self) -> list[Node]:
        """Returns the tops. Groups are counted from the start, so appending changes none."""
        nodes = self.growth.nodes
        nodes += await together(self._leaves)
        if len(nodes) >= _ENOUGH_TO_JUDGE:
            self.writer.require_a_usable_reply()
        tops, uppers, layer = [*self.trunk.tops, *nodes], self.trunk.uppers, 0
        while any(node.layer >= layer for node in tops):
            groups = layers.full_groups(tops, layer, self.writer.sizes.fan_in)
            parents = await together(
                self._write_parent(n, group) for n, group in enumerate(groups, uppers + 1)
            )
            nodes += parents
            tops, uppers, layer = layers.top_nodes([*tops, *parents]), uppers + len(parents), layer + 1
        return tops

    async def _write_briefs(self, ending: Mapping[int, Message], revisable: Revisable | None) -> None:
        writer = self.writer
        if writer.client.is_absent:
            return
        newest, view = newest_part(ending, self._end, self._spans[-1], writer)
        if writer.client.small and len(newest) < self._end:
            return  # From notes, a small model writes a brief that is wrong and that leans on the first.

        def is_older(span: range) -> bool:
            return len(span) > len(newest) or any(number not in newest for number in span)

        limit = writer.sizes.brief_room - tokens.count(view) - _TITLE_TOKENS
        needed = [leaf for leaf, span in zip(self._leaves, self._spans, strict=True) if is_older(span)]
        tops = [*self.trunk.tops, *await together(needed)]
        if len(needed) >= _ENOUGH_TO_JUDGE:
            writer.require_a_usable_reply()
        known = dict(self.trunk.latest)
        if not tokens.fits(layers.list_notes(tops), limit):
            tops = await asyncio.shield(self._layers)
            known |= {node.id: node for node in self.growth.nodes}
        older = [
            one for one in layers.finest_cover(tops, known, limit) if is_older(range(one.start, one.end))
        ]
        if all(node.last_date for node in older):  # A backfill is last in the tree, but not in time.
            older.sort(key=lambda node: node.last_date or "")
        notes = layers.list_notes(older)
        text = self._lay_out(notes, ending, newest, view) if notes else view
        material = Material(text, list(ending.values()), notes)
        self.growth.briefs, self.growth.brief_fault = await write_briefs(writer, material, revisable)

    def _lay_out(self, notes: str, ending: Mapping[int, Message], newest: Container[int], view: str) -> str:
        sizes, size = self.writer.sizes, tokens.count(notes)
        still_open = [entry for entry in self.ledger if entry.kind == "todo" and entry.status != "completed"]
        todos = tokens.shorten("\n".join(lines.ledger_lines(still_open)), sizes.newest_view // 4)
        free = sizes.brief_room - size - tokens.count(view + todos) - _TITLE_TOKENS
        # Every brief reads this, and an export is to send at most twice its view.
        readers = max(len(brief_budgets(self.writer.budget)) - 1, 1)
        parts = {
            "Notes on the earlier messages": notes,
            "Some of those messages, word for word": key_exchanges(
                ending, newest, min(size // readers, sizes.exchanges, free)
            ),
            "The agent's to-do list, when it last wrote one": todos,
            "The latest messages": view,
        }
        return "\n\n".join(f"[{title}]\n{text}" for title, text in parts.items() if text)
