"""Episodes, and the layers of summaries above them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from handoff.document import Node
from handoff.messages import Message
from handoff.summary.people import summarize_by_person
from handoff.summary.writer import Summary, Writer, together
from handoff.wrapper import inline

Progress = Callable[[int, int], None]
"""Called with the number of summaries finished and the number there will be."""


def listing(nodes: Sequence[Node]) -> str:
    """Summaries as the model reads them."""
    lines = []
    for node in nodes:
        lines += [f"[{node.dates}]"] if node.dates else []
        lines += [inline(node.text)] if node.text else []
    return "\n".join(lines)


async def summarize_layer(writer: Writer, children: Sequence[Node], messages: Sequence[Message]) -> Summary:
    summary = await summarize_by_person(writer, "layer", listing(children), messages)
    if summary.origin != "verbatim":
        return summary
    origin = min((child.origin for child in children), key=["extracts", "model", "verbatim"].index)
    return Summary("\n".join(child.text for child in children), origin)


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


def _summaries_needed(episodes: int, fan_in: int) -> int:
    total = width = episodes
    while width > 1:
        full, left = divmod(width, fan_in)
        total += full + (left > 1)
        width = full + (left > 0)
    return total


@dataclass
class Tree:
    """The nodes of one history, as they are written."""

    messages: Sequence[Message]
    writer: Writer
    progress: Progress | None = None
    nodes: list[Node] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    _done: int = 0
    _total: int = 0
    _upper: int = 0

    def tick(self, step: int = 1) -> None:
        self._done += step
        if self.progress:
            self.progress(self._done, self._total)

    async def episodes(
        self, spans: Sequence[range], texts: Sequence[str], lineages: dict[int, tuple[str, ...]]
    ) -> list[Node]:
        self._total = _summaries_needed(len(spans), self.writer.sizes.fan_in) + 1  # And the brief.
        self.tick(0)

        async def episode(number: int, span: range, text: str) -> Node:
            summary = await summarize_by_person(
                self.writer, "episode", text, self.messages[span.start : span.stop]
            )
            inherits = tuple(name for index in span for name in lineages.get(index, ()))
            return self._node(f"e{number}", span, summary).model_copy(update={"inherits": inherits})

        layer = await together(
            episode(n, span, text) for n, (span, text) in enumerate(zip(spans, texts, strict=True), 1)
        )
        self.nodes += layer
        return layer

    async def roll_up(self, layer: Sequence[Node]) -> list[Node]:
        """The next layer. Groups are counted from the start, so appending changes only the last."""
        fan_in = self.writer.sizes.fan_in
        groups = [layer[start : start + fan_in] for start in range(0, len(layer), fan_in)]
        alone = groups.pop() if len(groups[-1]) == 1 else []
        first, self._upper = self._upper + 1, self._upper + len(groups)
        parents = await together(self._parent(f"s{n}", group) for n, group in enumerate(groups, first))
        self.nodes += parents
        return [*parents, *alone]

    async def _parent(self, name: str, children: Sequence[Node]) -> Node:
        span = range(children[0].start, children[-1].end)
        summary = await summarize_layer(self.writer, children, self.messages[span.start : span.stop])
        return self._node(name, span, summary, children)

    def _node(self, name: str, span: range, summary: Summary, children: Sequence[Node] = ()) -> Node:
        if summary.fault:
            self.faults[name] = summary.fault
        self.tick()
        dates = [message.date for message in self.messages[span.start : span.stop]]
        return make_node(name, span, summary, dates, children)
