"""A seed from an agent's own memory, with no model call and work that does not grow with the history."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from handoff import lines, tokens, wrapper
from handoff.document import Rule
from handoff.memory import blocks, names, standing
from handoff.memory.audience import View
from handoff.memory.banks.base import Bank, Memory, Query, Quoted
from handoff.memory.banks.episodic import Brief, Episodic
from handoff.memory.banks.procedural import Procedural
from handoff.memory.banks.recent import Latest, Ledger, Recent
from handoff.memory.banks.search import Search
from handoff.memory.banks.short_term import Doing
from handoff.memory.banks.whiteboard import Board
from handoff.memory.page import Page, index_of
from handoff.seed import render
from handoff.seed.blocks import BLOCKS_SHARE, add_blocks
from handoff.seed.compose import ROOMY, Seed, check_request, lay_out, over_budget
from handoff.seed.draft import Draft
from handoff.seed.index import Index
from handoff.seed.rules import add_rules
from handoff.templates import Templates
from handoff.text import counted

_HISTORY = ("brief", "episodic", "search", "ledger", "recent")  # In the order of a seed's sections.
_RULES = 200  # The latest of each circle.
_RULE_CIRCLES = 50
_QUERY_MESSAGES, _QUERY_TOKENS = 3, 120
_HITS = 5
_LEAST_RECENT = 80  # Tokens for the last message, however small the weight.
_ATTEMPTS = 4
_HOW = "`handoff recall AGENT WORDS` finds more."


@dataclass
class _Section:
    title: str
    memories: list[Memory] = field(default_factory=list)
    cost: int = 0
    is_cut: bool = False  # Whether its bank had more.

    def text(self) -> str:
        memories = self.memories
        if all(isinstance(memory, Quoted) for memory in memories):
            memories = sorted(memories, key=lambda memory: getattr(memory, "order"))  # noqa: B009
        written, date = [lines.heading(wrapper.inline(self.title))], None
        for memory in memories:
            written.append(memory.line(with_date=memory.date != date or str(memory.label)[0] in "es"))
            date = memory.date
        return "\n".join(written) if memories else ""


def _take(
    title: str, offered: Iterable[Memory | str], page: Page, limit: int, is_run: bool = False
) -> _Section:
    """The memories that fit and are new. A run, as the last messages are, ends at the first that does not."""
    section, misses, dates = _Section(title), 0, set()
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


def latest_words(latest: Latest) -> str:
    """What to recall by when there is no task."""
    said = [one.message.text for one in latest.spoken if one.message.role != "system" and one.message.text]
    return "\n".join(tokens.ends(text, _QUERY_TOKENS) for text in said[:_QUERY_MESSAGES])


@dataclass
class Resume:
    view: View
    budget: int
    task: str | None
    weights: Mapping[str, float]
    own_banks: Mapping[str, Bank]
    search: Callable[[str], Search]
    templates: Templates
    key: str | None = None

    def seed(self) -> Seed:
        check_request(self.budget, self.task, self.key, self._pins)
        most = {"rules": 1000, "blocks": 1000, "messages": 100_000}
        left = self.budget - self._write(None, {}, most).tokens
        # The parts are priced one by one, which is close to the whole but not exact.
        for attempt in range(_ATTEMPTS):
            if left <= 0:
                break
            if (seed := self._fill(left)).tokens <= self.budget:
                return seed
            left -= seed.tokens - self.budget + 8**attempt
        if (seed := self._write(None, {}, self._omitted(None, {}), bare=True)).tokens > self.budget:
            raise over_budget(seed.tokens, self.budget)
        return seed

    @cached_property
    def _latest(self) -> Latest:
        return Latest(self.view, self.budget)

    def _standing(self, kind: standing.Kind, limit: int | None, circles: int | None = None) -> list[object]:
        transaction, keys = self.view.transaction, [circle.key for circle in self.view.circles[:circles]]
        return standing.load(transaction.connection, transaction.id, keys, kind, limit)

    @cached_property
    def _pins(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(str, self._standing("pin", None))))

    @cached_property
    def _preamble(self) -> tuple[Index, int]:
        """A document of the pins, rules and blocks, and the number of blocks that there are."""
        rules = [Rule.model_validate(rule) for rule in self._standing("rule", _RULES, _RULE_CIRCLES)]
        found, total = blocks.visible(self.view, self.budget // 20 + 1)
        parts = {"pins": self._pins, "rules": tuple(dict.fromkeys(rules)), "blocks": tuple(found)}
        return Index(index_of([]).document.model_copy(update=parts)), total

    @cached_property
    def _query(self) -> Query:
        text = self.task or latest_words(self._latest)
        return Query(self.view.transaction.stream.name, text, self.view.audience, self.budget)

    @cached_property
    def _found(self) -> list[Quoted]:
        return self.search(self._query.text).recall(self._query)

    def _fill(self, left: int, more_for_blocks: int = 0) -> Seed:
        index = self._preamble[0]
        draft = Draft(index, self.budget, left)
        with draft.at_most(draft.share(BLOCKS_SHARE) + more_for_blocks):
            draft.blocks = add_blocks(draft, index.document.blocks)
        add_rules(draft)
        sections = self._ask(draft, 0)
        spare = draft.left - sum(section.cost for section in sections.values())
        whole = [lines.block_section(block.key, block.text) for block in index.document.blocks]
        if spare > self.budget // 10 and draft.blocks != whole and not more_for_blocks:
            return self._fill(left, spare * 3 // 4)  # A short history must still fit whole.
        if spare > self.budget // 10 and "recent" in sections and sections["recent"].is_cut:
            sections = self._ask(draft, spare)
        return self._write(draft, sections, self._omitted(draft, sections))

    def _ask(self, draft: Draft, more_for_recent: int) -> dict[str, _Section]:
        """Each bank has its weight's share of what those before it left."""
        view, left, waiting = self.view, draft.left - more_for_recent, dict(self.weights)
        page = Page([*self._pins, *(rule.text for rule in draft.rules)])
        for text in (*page.standing, *draft.blocks):
            page.add(text)
        banks: dict[str, Bank] = {
            **self.own_banks,
            "short_term": Doing(view),
            "whiteboard": Board(view),
            "procedural": Procedural(view),
            "brief": Brief(view, page),
            "episodic": Episodic(view, page),
            "ledger": Ledger(self._latest, page),
        }
        sections: dict[str, _Section] = {}

        def ask(name: str, limit: int) -> _Section:
            query = replace(self._query, budget=max(limit - 10, 0))
            return _take(banks[name].title, banks[name].recall(query) if query.budget else (), page, limit)

        for name, weight in self.weights.items():
            limit = int(left * weight / sum(waiting.values()))
            del waiting[name]
            if name == "recent":
                left += more_for_recent
                sections[name] = self._recent(page, limit + more_for_recent, left)
            elif name == "search":
                # A clipped turn may hold what a task needs, but without one it only matches itself.
                older = [one for one in self._found if self.task or not one.messages <= page.turns.keys()]
                sections[name] = _take(Search.title, older, page, limit if self.task else limit * 2 // 3)
                page.hits = [number for one in older[:_HITS] for number in one.messages]
            else:
                if name == "episodic":
                    sections["brief"] = ask("brief", limit // 3)
                    left, limit = left - sections["brief"].cost, limit - sections["brief"].cost
                sections[name] = ask(name, limit)
            left -= sections[name].cost
        return sections

    def _recent(self, page: Page, share: int, left: int) -> _Section:
        """A short history is given whole, as no summary would be better."""

        def take(page: Page, limit: int) -> _Section:
            offered = Recent(self._latest, page).recall(replace(self._query, budget=limit))
            return _take(Recent.title, offered, page, limit, is_run=True)

        share = max(share, min(_LEAST_RECENT, left))
        most = max(left * 4 // 5, share)
        is_short = self._latest.is_all and not take(Page(page.standing), most).is_cut
        section = take(page, most if is_short else share)
        page.turns = {int(str(memory.label)[1:]): memory.text for memory in section.memories}
        return section

    def _omitted(self, draft: Draft | None, sections: Mapping[str, _Section]) -> dict[str, int]:
        index, blocks = self._preamble
        shown = len(sections["recent"].memories) if "recent" in sections else 0
        unspoken = len(self._latest.messages) - len(self._latest.spoken)
        counts = {
            "rules": len(draft.rules_left_out if draft else index.document.rules),
            "blocks": blocks - len(draft.blocks if draft else ()),
            "messages": sum(circle.messages for circle in self.view.circles) - unspoken - shown,
        }
        return {name: count for name, count in counts.items() if count}

    def _write(
        self,
        draft: Draft | None,
        sections: Mapping[str, _Section],
        omitted: dict[str, int],
        bare: bool = False,
    ) -> Seed:
        agent, circles = self._query.agent, self.view.circles
        about = [agent, counted(sum(circle.messages for circle in circles), "message")]
        about += [f"for {' and '.join(self.view.audience[:8])}"] * bool(self.view.audience)
        order = [name for name in sections if name not in _HISTORY] + [n for n in _HISTORY if n in sections]
        rules = (
            [lines.heading(lines.RULES), *map(lines.rule_line, draft.rules)] if draft and draft.rules else []
        )
        body = lay_out(
            self.templates,
            "resume",
            self._pins,
            about="" if bare else wrapper.inline(", ".join(about)),
            roomy=self.budget >= ROOMY and not bare and bool(circles),
            blocks="\n\n".join(draft.blocks if draft else ()),
            rules="\n".join(rules),
            sections="\n\n".join(filter(None, (sections[name].text() for name in order))),
            left_out=render.left_out(omitted, _HOW) if omitted and not bare else "",
        )
        lineage = names.lineage(agent)
        text = wrapper.wrap(body, self.key or lineage, (lineage,), self.task)
        return Seed(text, tokens.count(text), omitted)
