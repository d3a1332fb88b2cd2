"""A seed from an agent's own memory, with no model call and work that does not grow with the history."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from handoff import lines, tokens, wrapper
from handoff.document import Rule
from handoff.memory import blocks
from handoff.memory.log import rules_and_pins
from handoff.memory.recall.bank_shares import Banks, Section
from handoff.memory.recall.resume_draft import Page, index_of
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
_BLOCKS = 10_000
_ATTEMPTS = 4
_HOW = "`handoff recall AGENT WORDS` finds more."


@dataclass
class Resume:
    banks: Banks
    templates: Templates
    key: str | None = None

    def __post_init__(self) -> None:
        self.view, self.budget, self.task = self.banks.view, self.banks.budget, self.banks.task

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

    def _standing(
        self, kind: rules_and_pins.Kind, limit: int | None, circles: int | None = None
    ) -> list[object]:
        transaction, keys = self.view.transaction, [circle.key for circle in self.view.circles[:circles]]
        return rules_and_pins.load(transaction.connection, transaction.id, keys, kind, limit)

    @cached_property
    def _pins(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(str, self._standing("pin", None))))

    @cached_property
    def _preamble(self) -> tuple[Index, int]:
        """A document of the pins, rules and blocks, and the number of blocks that there are."""
        rules = [Rule.model_validate(rule) for rule in self._standing("rule", _RULES, _RULE_CIRCLES)]
        found, total = blocks.visible(self.view, min(self.budget // 20 + 1, _BLOCKS))
        parts = {"pins": self._pins, "rules": tuple(dict.fromkeys(rules)), "blocks": tuple(found)}
        return Index(index_of([]).document.model_copy(update=parts)), total

    def _fill(self, left: int, more_for_blocks: int = 0) -> Seed:
        index = self._preamble[0]
        draft = Draft(index, self.budget, left)
        with draft.at_most(draft.share(BLOCKS_SHARE) + more_for_blocks):
            draft.blocks = add_blocks(draft, index.document.blocks)
        add_rules(draft)
        sections = self._ask(draft)
        spare = draft.left - sum(section.cost for section in sections.values())
        whole = [lines.block_section(block.key, block.text) for block in index.document.blocks]
        if spare > self.budget // 10 and draft.blocks != whole and not more_for_blocks:
            return self._fill(left, spare * 3 // 4)  # A short history must still fit whole.
        if spare > self.budget // 10 and "recent" in sections and sections["recent"].is_cut:
            sections = self._ask(draft, spare)
        return self._write(draft, sections, self._omitted(draft, sections))

    def _ask(self, draft: Draft, more_for_recent: int = 0) -> dict[str, Section]:
        page = Page([*self._pins, *(rule.text for rule in draft.rules)])
        for text in (*page.standing, *draft.blocks):
            page.add(text)
        return self.banks.ask(page, draft.left, more_for_recent)

    def _omitted(self, draft: Draft | None, sections: Mapping[str, Section]) -> dict[str, int]:
        index, blocks = self._preamble
        shown = len(sections["recent"].memories) if "recent" in sections else 0
        unspoken = len(self.banks.latest.messages) - len(self.banks.latest.spoken)
        counts = {
            "rules": len(draft.rules_left_out if draft else index.document.rules),
            "blocks": blocks - len(draft.blocks if draft else ()),
            "messages": sum(circle.messages for circle in self.view.circles) - unspoken - shown,
        }
        return {name: count for name, count in counts.items() if count}

    def _write(
        self,
        draft: Draft | None,
        sections: Mapping[str, Section],
        omitted: dict[str, int],
        bare: bool = False,
    ) -> Seed:
        agent, circles = self.view.transaction.stream.name, self.view.circles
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
        lineage = self.view.transaction.stream.lineage()
        text = wrapper.wrap(body, self.key or lineage, (lineage,), self.task)
        return Seed(text, tokens.count(text), omitted)
