"""The layers of summaries: coarse for the distant past, and finer toward the present and the task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, zip_longest

from sqlalchemy import select

from handoff import lines, tokens
from handoff.memory.db.schema import events, messages, nodes
from handoff.memory.log.audience import Circle, View
from handoff.memory.log.events import decode
from handoff.memory.log.stored import StoredNode, load_nodes
from handoff.memory.recall.bank import Memory, Query
from handoff.memory.recall.banks.highlights import SAMPLE, highlights, sample
from handoff.memory.recall.banks.recent import CIRCLES
from handoff.memory.recall.resume_draft import Line, Page, Written, index_of
from handoff.seed.brief import add_brief
from handoff.wrapper import inline

_LEAST, _ENOUGH = 45, 135  # Tokens of one summary: the least worth showing, and what a finer one must get.
_LABEL = 22  # Tokens for its name and dates.
_MOST_TOPS = 60
_MOST_OPENED = 40


def brief_of(view: View, circle: Circle) -> dict[str, str]:
    query = select(events.c.data).where(events.c.id == circle.brief)
    return decode(view.transaction.connection.execute(query).scalar_one()) if circle.brief else {}


def as_memory(view: View, one: StoredNode, text: str) -> Written:
    others = view.label(next(circle.participants for circle in view.circles if circle.key == one.circle))
    marks = [f"(with {inline(others)})"] * bool(others) + ["(extracts)"] * (one.node.origin != "model")
    body = " ".join([*marks, inline(text)])
    first = (
        view.transaction.own(messages),
        messages.c.circle == one.circle,
        messages.c.position == one.node.start,
    )
    at, number = view.transaction.connection.execute(
        select(messages.c.at, messages.c.number).where(*first)
    ).one()
    return Written(body, one.node.dates or None, label=one.node.id, order=(at, number - 0.5))


@dataclass
class Brief:
    """The model's account of the circle that spoke last, among those that have one."""

    view: View
    page: Page
    title = lines.BRIEF

    def recall(self, query: Query) -> Iterator[Memory]:
        circle = next((circle for circle in self.view.circles if circle.brief), None)
        if circle is None:
            return
        others = self.view.label(circle.participants)
        start = f"(with {inline(others)}) " if others else ""
        draft = self.page.draft(index_of([]), query.budget - tokens.count(start))
        source = draft.index.document.sources[0].model_copy(
            update={"brief": brief_of(self.view, circle)["text"]}
        )
        if add_brief(draft, 0, source, draft.left - 4):
            yield Line(start + draft.briefs[0])


@dataclass
class Episodic:
    view: View
    page: Page
    title = lines.STORY

    def recall(self, query: Query) -> Iterator[Memory]:
        """Summaries take up to three fifths. Quotations fill the rest, from unsummarized messages first."""
        circles, left = self.view.circles[:CIRCLES], query.budget
        for memory in self._summaries(circles, left * 3 // 5):
            left -= tokens.count(memory.line()) + 1
            yield memory
        for places in (
            [range(c.summarized, c.messages) for c in circles],
            [range(c.summarized) for c in circles],
        ):
            if left < _LEAST or not (total := sum(map(len, places))):
                continue
            runs = [
                run
                for circle, span in zip(circles, places, strict=True)
                if span
                for run in sample(self.view, circle, span, SAMPLE * len(span) // total)
            ]
            for memory in highlights(self.view, self.page, runs, left):
                left -= tokens.count(memory.line(with_date=False)) + 1
                yield memory

    def _summaries(self, circles: Sequence[Circle], budget: int) -> list[Written]:
        frontier = self._frontier(circles, budget)
        newest = sorted(frontier, key=lambda one: (-one.at, -one.node.end))
        widest = sorted(frontier, key=lambda one: (one.node.start - one.node.end, one.at))
        order = list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(newest, widest)))))
        needed = accumulate(_size(one, _LEAST) for one in order)
        order = [one for one, total in zip(order, needed, strict=True) if total <= budget]
        found = []
        # The short ones go first, and leave what they do not need to the others.
        for place, one in enumerate(sorted(order, key=lambda one: len(one.node.text))):
            limit = budget // (len(order) - place) - _LABEL
            text = one.node.text if tokens.fits(one.node.text, limit) else _opening(one.node.text, limit)
            found.append(as_memory(self.view, one, text))
            budget -= tokens.count(found[-1].line()) + 1
        return found

    def _frontier(self, circles: Sequence[Circle], budget: int) -> list[StoredNode]:
        """Summaries that cover the history once, opened while there is room."""
        transaction = self.view.transaction

        def under(circle: str, parent: str | None) -> list[StoredNode]:
            wanted = (nodes.c.circle == circle, nodes.c.parent == parent)
            return load_nodes(transaction, *wanted, order=[nodes.c.start.desc()], limit=_MOST_TOPS)

        hits = self._positions(self.page.hits)
        quoted = self._positions([*self.page.turns])

        def is_news(one: StoredNode) -> bool:
            node = one.node
            span = range(node.start, node.end)
            is_quoted = len(span) <= len(quoted) and all((one.circle, at) in quoted for at in span)
            # A summary too short to have needed a model is the messages themselves, which are quoted apart.
            return not is_quoted and bool(node.children or (node.text and node.origin != "verbatim"))

        def claim(one: StoredNode) -> tuple[bool, int, float, int]:
            near = sum(circle == one.circle and one.node.start <= at < one.node.end for circle, at in hits)
            return one.node.origin == "verbatim", near, one.at, one.node.end

        frontier = [one for circle in circles for one in under(circle.key, None) if is_news(one)]
        for _ in range(_MOST_OPENED):
            if not (parents := [one for one in frontier if one.node.children]):
                break
            parent = max(parents, key=claim)
            finer = [one for one in frontier if one is not parent]
            finer += filter(is_news, under(parent.circle, parent.node.id))
            if sum(_size(one, _ENOUGH) for one in finer) > budget and parent.node.origin != "verbatim":
                break
            frontier = finer
        return frontier

    def _positions(self, numbers: Sequence[int]) -> set[tuple[str, int]]:
        transaction = self.view.transaction
        query = select(messages.c.circle, messages.c.position).where(transaction.own(messages))
        rows = transaction.connection.execute(query.where(messages.c.number.in_(numbers[:5000])))
        return {(row.circle, row.position) for row in rows if row.position is not None}


def _size(one: StoredNode, most: int) -> int:
    return min(tokens.count(one.node.text), most) + _LABEL


def _opening(text: str, limit: int) -> str:
    """The first whole sentences that fit, or else the start of the first."""
    start = tokens.head(text, limit)
    end = max(start.rfind(mark) for mark in (". ", ".\n", "。"))
    return start[: end + 1] if end > len(start) // 3 else tokens.shorten(text, limit)
