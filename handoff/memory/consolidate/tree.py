"""Growing a circle's tree of summaries. What is written stays: only new messages cost model calls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from handoff import tokens
from handoff.document import Node
from handoff.memory.log.stored import Stored
from handoff.messages import Message
from handoff.summary.brief import write_brief
from handoff.summary.cut import cut
from handoff.summary.inherit import Heritage
from handoff.summary.layers import Tree, listing, make_node, summarize_layer
from handoff.summary.ledger import build_ledger
from handoff.summary.people import summarize_by_person
from handoff.summary.transcript import transcript, turn
from handoff.summary.writer import Summary, Writer, together

_ENOUGH_TO_JUDGE = 8  # Episodes. With fewer, the fault may lie in their text and not in the model.
VOICES = 8
"""How many of a summary's first messages stand for it, to say who speaks there."""


@dataclass(frozen=True)
class Episode:
    messages: Sequence[Stored]
    text: str


@dataclass(frozen=True)
class Trunk:
    """As much of a stored tree as growing it needs."""

    end: int  # The position at which the next episode starts.
    tops: Sequence[Node]  # The nodes without a parent, in order.
    latest: Mapping[str, Node]  # Some of those under the last tops, by name.
    voices: Mapping[int, Message]  # By position.
    episodes: int
    uppers: int  # The highest number in the name of a summary of summaries.
    ending: Sequence[Message] = ()  # Its last messages, where the new ones are older than those.


@dataclass
class Growth:
    nodes: list[Node] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    brief: Summary | None = None

    @property
    def has_faults(self) -> bool:
        return bool(self.faults or (self.brief and self.brief.fault))


def cut_episodes(pending: Sequence[Stored], limit: int) -> list[Episode]:
    """In time order. None spans two conversations or a local midnight."""
    by_conversation: dict[str, list[Stored]] = {}
    for one in pending:
        by_conversation.setdefault(one.conversation, []).append(one)
    episodes = []
    for conversation in by_conversation.values():
        day = next((one.message.date for one in conversation if one.message.date), None)
        days = [day := one.message.date or day for one in conversation]
        for _, pairs in groupby(zip(days, conversation, strict=True), key=lambda pair: pair[0]):
            stored = [one for _, one in pairs]
            said = [one.message for one in stored]
            turns = [turn(message) for message in said]
            for span in cut(said, [tokens.count(text) + 1 if text else 0 for text in turns], limit):
                part = slice(span.start, span.stop)
                episodes.append(Episode(stored[part], transcript(said[part], turns[part])))
    return sorted(episodes, key=lambda episode: (episode.messages[0].at, episode.messages[0].number))


def _full_groups(tops: Sequence[Node], layer: int, fan_in: int) -> list[list[Node]]:
    """Runs of ``fan_in`` neighbours of one layer. An import can strand lower nodes, which go along."""
    groups: list[list[Node]] = []
    run: list[Node] = []
    for node in tops:
        run = [*run, node] if node.layer <= layer else []
        if sum(one.layer == layer for one in run) == fan_in:
            groups.append(run)
            run = []
    return groups


def opened(tops: Sequence[Node], known: Mapping[str, Node], limit: int) -> list[Node]:
    """Nodes that cover what ``tops`` do, made finer from the end while they fit in ``limit`` tokens."""
    frontier = list(tops)
    for at in reversed(range(len(frontier))):
        node = frontier[at]
        if node.children and all(name in known for name in node.children):
            others = tokens.count(listing(frontier[:at] + frontier[at + 1 :]))
            children = [known[name] for name in node.children]
            if not tokens.fits(listing(children), limit - others):
                break
            frontier[at : at + 1] = opened(children, known, limit - others)
    return frontier


async def grow(
    trunk: Trunk, episodes: Sequence[Episode], writer: Writer, with_brief: bool, tick: Callable[[int], None]
) -> Growth:
    """Summarize ``episodes`` and each group that they fill. ``tick`` gets each one's number of messages."""
    growth = Growth()
    said = [one.message for episode in episodes for one in episode.messages]
    voices = {**trunk.voices, **dict(enumerate(said, trunk.end))}

    def keep(name: str, span: range, summary: Summary, dates: Sequence[str | None], *children: Node) -> Node:
        if summary.fault:
            growth.faults[name] = summary.fault
        return make_node(name, span, summary, dates, children)

    async def leaf(number: int, start: int, episode: Episode) -> Node:
        own = [one.message for one in episode.messages]
        summary = await summarize_by_person(writer, "episode", episode.text, own)
        tick(len(own))
        return keep(f"e{number}", range(start, start + len(own)), summary, [message.date for message in own])

    async def parent(number: int, children: Sequence[Node]) -> Node:
        places = [at for child in children for at in range(child.start, child.end)[:VOICES]]
        summary = await summarize_layer(writer, children, [voices[at] for at in places if at in voices])
        dates = [date for child in children for date in (child.first_date, child.last_date)]
        return keep(f"s{number}", range(children[0].start, children[-1].end), summary, dates, *children)

    jobs, start = [], trunk.end
    for number, episode in enumerate(episodes, trunk.episodes + 1):
        jobs.append(leaf(number, start, episode))
        start += len(episode.messages)
    growth.nodes += await together(jobs)
    if len(jobs) >= _ENOUGH_TO_JUDGE:
        writer.require_a_usable_reply()

    tops, uppers, layer = [*trunk.tops, *growth.nodes], trunk.uppers, 0
    while any(node.layer >= layer for node in tops):
        groups = _full_groups(tops, layer, writer.sizes.fan_in)
        parents = await together(parent(number, group) for number, group in enumerate(groups, uppers + 1))
        taken = {name for node in parents for name in node.children}
        tops = sorted(
            [*parents, *(node for node in tops if node.id not in taken)], key=lambda node: node.start
        )
        growth.nodes += parents
        uppers, layer = uppers + len(parents), layer + 1

    if with_brief:
        known = {**trunk.latest, **{node.id: node for node in growth.nodes}}
        account = opened(tops, known, writer.sizes.brief_input * 3 // 4)
        if all(node.last_date for node in account):  # A backfill is last in the tree, but not in time.
            account.sort(key=lambda node: node.last_date or "")
        said += trunk.ending
        texts = [*(node.text for node in trunk.tops), *(episode.text for episode in episodes)]
        growth.brief = await write_brief(Tree(said, writer), [account], texts, build_ledger(said, Heritage()))
    return growth
