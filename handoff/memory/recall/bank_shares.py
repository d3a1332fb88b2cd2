"""Asking the banks in turn, each for its share of a budget."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from handoff import lines, tokens, wrapper
from handoff.memory.log.audience import View
from handoff.memory.recall.bank import Bank, Memory, Query, Quoted
from handoff.memory.recall.banks.episodic import Brief, Episodic
from handoff.memory.recall.banks.procedural import Procedural
from handoff.memory.recall.banks.recent import Latest, Ledger, Recent
from handoff.memory.recall.banks.search import Search
from handoff.memory.recall.banks.short_term import Doing
from handoff.memory.recall.banks.whiteboard import Board
from handoff.memory.recall.resume_draft import Page

_QUERY_MESSAGES, _QUERY_TOKENS = 3, 120
_HITS = 5
_LEAST_RECENT = 80  # Tokens for the last message, however small the weight.
_HEADING_TOKENS = 10


@dataclass
class Section:
    title: str
    memories: list[Memory] = field(default_factory=list)
    cost: int = 0
    is_cut: bool = False  # Whether its bank had more.

    def text(self) -> str:
        memories: Sequence[Memory] = self.memories
        if len(quoted := [memory for memory in memories if isinstance(memory, Quoted)]) == len(memories):
            memories = sorted(quoted, key=lambda memory: memory.order)
        written, date = [lines.heading(wrapper.inline(self.title))], None
        for memory in memories:
            is_summary = (memory.label or "").startswith(("e", "s"))
            written.append(memory.line(with_date=memory.date != date or is_summary))
            date = memory.date
        return "\n".join(written) if memories else ""


def _take(
    title: str, offered: Iterable[Memory | str], page: Page, limit: int, is_run: bool = False
) -> Section:
    """The memories that fit and are new. A run, as the last messages are, ends at the first that does not."""
    section, misses, dates = Section(title), 0, set()
    heading = tokens.count(lines.heading(title)) + 2
    for offer in offered:
        memory = offer if isinstance(offer, Memory) else Memory(str(offer))
        if not memory.text.strip() or (not is_run and page.holds(memory)):
            continue
        line, room = memory.line(memory.date not in dates), limit - (section.cost or heading) - 1
        if tokens.fits(line, room):
            section.cost = (section.cost or heading) + tokens.count(line) + 1
            section.memories.append(memory)
            dates.add(memory.date)
            page.add(memory.text, memory.messages if isinstance(memory, Quoted) else frozenset())
            continue
        section.is_cut, misses = True, misses + 1
        if is_run or misses == 5:
            break
    return section


@dataclass
class Banks:
    """The banks of one resume. What they load is kept, as the budget may be shared out more than once."""

    view: View
    budget: int
    task: str | None
    weights: Mapping[str, float]
    own: Mapping[str, Bank]
    search: Callable[[str], Search]

    @cached_property
    def latest(self) -> Latest:
        return Latest(self.view, self.budget)

    @cached_property
    def _query(self) -> Query:
        said = [
            one.message for one in self.latest.spoken if one.message.role != "system" and one.message.text
        ]
        text = self.task or "\n".join(tokens.ends(one.text, _QUERY_TOKENS) for one in said[:_QUERY_MESSAGES])
        return Query(self.view.transaction.stream.name, text, self.view.audience, self.budget)

    @cached_property
    def _found(self) -> list[Quoted]:
        return self.search(self._query.text).recall(self._query)

    def ask(self, page: Page, left: int, more_for_recent: int = 0) -> dict[str, Section]:
        """Each bank has its weight's share of what those before it left."""
        view, left, waiting = self.view, left - more_for_recent, dict(self.weights)
        banks: dict[str, Bank] = {
            **self.own,
            "short_term": Doing(view),
            "whiteboard": Board(view),
            "procedural": Procedural(view),
            "episodic": Episodic(view, page),
            "ledger": Ledger(self.latest, page),
        }
        sections: dict[str, Section] = {}
        for name, weight in self.weights.items():
            limit = int(left * weight / sum(waiting.values()))
            del waiting[name]
            if name == "episodic":
                sections["brief"] = brief = self._ask(Brief(view, page), page, limit // 3)
                left, limit = left - brief.cost, limit - brief.cost
            if name == "recent":
                left += more_for_recent
                sections[name] = self._recent(page, limit + more_for_recent, left)
            elif name == "search":
                sections[name] = self._related(page, limit)
            else:
                sections[name] = self._ask(banks[name], page, limit)
            left -= sections[name].cost
        return sections

    def _ask(self, bank: Bank, page: Page, limit: int) -> Section:
        query = replace(self._query, budget=limit - _HEADING_TOKENS)
        return _take(bank.title, bank.recall(query) if query.budget > 0 else (), page, limit)

    def _recent(self, page: Page, share: int, left: int) -> Section:
        """A short history is given whole, as no summary would be better."""

        def take(page: Page, limit: int) -> Section:
            offered = Recent(self.latest, page).recall(replace(self._query, budget=limit))
            return _take(Recent.title, offered, page, limit, is_run=True)

        share = max(share, min(_LEAST_RECENT, left))
        most = max(left * 4 // 5, share)
        is_short = self.latest.is_all and not take(Page(page.standing), most).is_cut
        section = take(page, most if is_short else share)
        page.turns = {int(str(memory.label)[1:]): memory.text for memory in section.memories}
        return section

    def _related(self, page: Page, limit: int) -> Section:
        found = self._found
        if not self.task:
            # The latest messages match themselves, and the tool calls of the same work, best of all.
            found = [one for one in found if not (one.is_tool or one.messages <= page.turns.keys())]
            limit = limit * 2 // 3
        page.hits = [number for one in found[:_HITS] for number in one.messages]
        return _take(Search.title, self._with_outcomes(found), page, limit)

    def _with_outcomes(self, found: Iterable[Quoted]) -> Iterator[Quoted]:
        """The reply that follows a request may not fit, and without it the request would read as open."""
        stored, entries = self.latest.of_the_last_circle, self.latest.ledger
        requests = [entry for entry in entries if entry.kind == "request"] if self.latest.has_work else []
        outcomes = {stored[one.message].number: one.note for one in requests if one.message is not None}
        for one in found:
            outcome = "".join(outcomes.get(number, "") for number in one.messages)
            yield (
                replace(one, text=f"{one.text}{lines.ARROW}{tokens.shorten(outcome, 20)}") if outcome else one
            )
