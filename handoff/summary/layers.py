"""Nodes: an episode's notes, and the layers of summaries above them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from handoff import tokens
from handoff.citations import shift_citations, without_citations
from handoff.document import Node
from handoff.messages import Message
from handoff.summary.material import Material
from handoff.summary.writer import Summary, Writer
from handoff.wrapper import escape


def list_notes(nodes: Sequence[Node]) -> str:
    """Summaries as the model reads them."""
    lines = []
    for node in nodes:
        lines += [f"[{node.dates}]"] if node.dates else []
        lines += [escape(without_citations(node.text))] if node.text else []
    return "\n".join(lines)


def make_node(
    name: str, span: range, summary: Summary, dates: Iterable[str | None], children: Sequence[Node] = ()
) -> Node:
    known = list(filter(None, dates))
    return Node(
        id=name,
        layer=max((child.layer + 1 for child in children), default=0),
        start=span.start,
        end=span.stop,
        children=tuple(child.id for child in children),
        first_date=min(known, default=None),
        last_date=max(known, default=None),
        text=summary.text,
        origin=summary.origin,
        dropped=summary.dropped,
    )


def make_parent(name: str, summary: Summary, children: Sequence[Node]) -> Node:
    dates = [date for child in children for date in (child.first_date, child.last_date)]
    return make_node(name, range(children[0].start, children[-1].end), summary, dates, children)


async def summarize_layer(writer: Writer, children: Sequence[Node], messages: Sequence[Message]) -> Summary:
    notes = list_notes(children)
    summary = await writer.summarize("layer", Material(notes, messages, notes))
    if summary.origin != "verbatim":
        return summary
    origin = min((child.origin for child in children), key=["extracts", "model", "verbatim"].index)
    return Summary("\n".join(child.text for child in children), origin)


def full_groups(tops: Sequence[Node], layer: int, fan_in: int) -> list[list[Node]]:
    """Runs of ``fan_in`` neighbours of one layer. Lower nodes that an import left between them join in."""
    groups: list[list[Node]] = []
    run: list[Node] = []
    for node in tops:
        run = [*run, node] if node.layer <= layer else []
        if sum(one.layer == layer for one in run) == fan_in:
            groups.append(run)
            run = []
    return groups


def top_nodes(nodes: Sequence[Node]) -> list[Node]:
    """Those that have no parent, in order."""
    children = {name for node in nodes for name in node.children}
    return sorted((node for node in nodes if node.id not in children), key=lambda node: node.start)


def finest_cover(tops: Sequence[Node], known: Mapping[str, Node], limit: int) -> list[Node]:
    """Nodes that cover what ``tops`` do, made finer from the end while they fit in ``limit`` tokens."""
    cover, used = list(tops), tokens.count(list_notes(tops))
    at = len(cover) - 1
    while at >= 0:
        node = cover[at]
        if not node.children or any(name not in known for name in node.children):
            at -= 1
            continue
        children = [known[name] for name in node.children]
        used += tokens.count(list_notes(children)) - tokens.count(list_notes([node]))
        if used > limit:
            break
        cover[at : at + 1] = children
        at += len(children) - 1
    return cover


def renumber_nodes(nodes: Sequence[Node], shift: int = 0, count: Counter[str] | None = None) -> list[Node]:
    """The nodes, ``shift`` messages later, with names that go on from ``count`` without gaps."""
    count, names, moved = count or Counter(), dict[str, str](), []
    for node in nodes:
        count[node.id[0]] += 1
        names[node.id] = f"{node.id[0]}{count[node.id[0]]}"
        changes = {
            "id": names[node.id],
            "start": node.start + shift,
            "end": node.end + shift,
            "children": tuple(names[name] for name in node.children),
            "text": shift_citations(node.text, shift) if shift else node.text,
        }
        moved.append(node.model_copy(update=changes))
    return moved
