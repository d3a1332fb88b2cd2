"""Growing a history's tree of summaries: from nothing for a file, and from last night's for a store."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from handoff import tokens
from handoff.document import Brief, Entry, Node, Rule
from handoff.messages import Message
from handoff.summary import layers
from handoff.summary.brief_input import BriefInput
from handoff.summary.briefs import Revisable, write_briefs
from handoff.summary.cut import Episode
from handoff.summary.material import Material
from handoff.summary.rules import pointed_out_rules, with_withdrawals
from handoff.summary.writer import Summary, Writer, together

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


class Grower:
    """Writes notes on new episodes, a summary of each group that they fill, and the briefs.

    Each call starts as soon as what it reads is written, so a model with a large window needs two rounds.
    """

    def __init__(
        self, writer: Writer, trunk: Trunk, episodes: Sequence[Episode], on_node: Callable[[Node], None]
    ) -> None:
        self.writer, self.trunk, self.episodes, self.on_node = writer, trunk, episodes, on_node
        self.growth = Growth()
        self._messages = [message for episode in episodes for message in episode.messages]
        edges = accumulate((len(episode.messages) for episode in episodes), initial=trunk.end)
        self._spans = [range(start, end) for start, end in pairwise(edges)]

    async def grow(
        self, ending: Mapping[int, Message] | None, ledger: Sequence[Entry], file: Revisable | None = None
    ) -> Growth:
        """``ending`` has the last messages by number, in time order. Without it, no brief is written."""
        writer, source = self.writer, None
        if ending and not writer.client.is_absent:
            source = BriefInput(writer, ending, self._spans[-1].stop, self._spans[-1])
        takes_notes = not (file and source and source.is_whole and self._is_a_brief_enough())
        leaves = [asyncio.create_task(self._write_notes(at, takes_notes)) for at in range(len(self.episodes))]
        tops = asyncio.create_task(self._write_layers(leaves))
        jobs: list[Awaitable[object]] = [tops]
        # A small model gets a brief only from a whole view: from notes, it makes errors.
        if source and (source.is_whole or not writer.client.small):
            jobs.append(self._write_briefs(source, leaves, tops, ledger, file))
        await together(jobs)
        rules = sorted(self.growth.rules, key=lambda rule: rule.message or 0)
        self.growth.rules = with_withdrawals(rules, dict(enumerate(self._messages, self.trunk.end)))
        return self.growth

    def _is_a_brief_enough(self) -> bool:
        """Whether a history that the brief reads whole can do without notes.

        A small model's notes on work with tools add nothing to the quoted replies.
        """
        is_small, is_one = self.writer.client.small, len(self.episodes) == 1
        has_tools = any(message.tool_calls for message in self._messages)
        return (is_small and (is_one or has_tools)) or (self.writer.mode.is_report and is_one)

    def _keep(self, node: Node, summary: Summary) -> Node:
        if summary.fault:
            self.growth.faults[node.id] = summary.fault
        self.on_node(node)
        return node

    async def _write_notes(self, at: int, takes_notes: bool) -> Node:
        episode, span = self.episodes[at], self._spans[at]
        material = episode_material(episode, span.start, self.writer)
        summary = (
            await self.writer.summarize("episode", material)
            if takes_notes
            else self.writer.extracts_of(material)
        )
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

    async def _write_layers(self, leaves: Sequence[Awaitable[Node]]) -> list[Node]:
        """Returns the tops. Groups are counted from the start, so appending changes none."""
        nodes = self.growth.nodes
        nodes += await together(leaves)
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

    async def _write_briefs(
        self,
        source: BriefInput,
        leaves: Sequence[Awaitable[Node]],
        all_tops: Awaitable[list[Node]],
        ledger: Sequence[Entry],
        file: Revisable | None,
    ) -> None:
        """From the episodes' own notes if they fit, without waiting for the layers above them."""
        needed = [leaf for leaf, span in zip(leaves, self._spans, strict=True) if source.needs_notes_on(span)]
        tops, known = [*self.trunk.tops, *await together(needed)], dict(self.trunk.latest)
        if len(needed) >= _ENOUGH_TO_JUDGE:
            self.writer.require_a_usable_reply()
        if not tokens.fits(layers.list_notes(tops), source.room_for_notes):
            tops = await all_tops
            known |= {node.id: node for node in self.growth.nodes}
        material = source.material(layers.finest_cover(tops, known, source.room_for_notes), ledger)
        self.growth.briefs, self.growth.brief_fault = await write_briefs(self.writer, material, file)
