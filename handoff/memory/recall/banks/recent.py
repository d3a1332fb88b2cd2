"""The last messages, verbatim, and the ledger of the work that they show."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import select

from handoff import calls, lines, tokens
from handoff.document import Entry
from handoff.memory.db.schema import messages
from handoff.memory.log import rules_and_pins
from handoff.memory.log.audience import View
from handoff.memory.log.stored import NEWEST_FIRST, Stored, load_messages
from handoff.memory.recall.bank import Memory, Query
from handoff.memory.recall.resume_draft import Line, Page, Written, as_heard, index_of
from handoff.messages import INHERITED
from handoff.seed import ledger, tail
from handoff.seed.draft import without
from handoff.summary.inherit import Heritage
from handoff.summary.ledger import build_ledger

CIRCLES = 8
"""A resume draws its last messages and summaries from this many circles, the latest. Search reaches all."""
_TOKENS_A_MESSAGE = 8  # The least, with its label.
_LEDGER_MESSAGES = 200
_MOST = 1_000_000
_LEGACIES = 5


@dataclass
class Latest:
    """The end of what an audience may see, loaded once for a resume of ``budget`` tokens."""

    view: View
    budget: int

    @cached_property
    def messages(self) -> list[Stored]:
        """Newest first."""
        transaction, limit = (
            self.view.transaction,
            min(max(self.budget // _TOKENS_A_MESSAGE, _LEDGER_MESSAGES), _MOST),
        )
        query = select(messages.c.at, messages.c.number).where(transaction.own(messages))
        query = query.order_by(*NEWEST_FIRST).limit(limit)
        found = [
            tuple(row)
            for circle in self.view.circles[:CIRCLES]
            for row in transaction.connection.execute(query.where(messages.c.circle == circle.key))
        ]
        numbers = [number for _, number in heapq.nlargest(limit, found)]
        batches = (numbers[start : start + 5000] for start in range(0, len(numbers), 5000))
        return [
            one
            for batch in batches
            for one in load_messages(transaction, messages.c.number.in_(batch), order=NEWEST_FIRST)
        ]

    @cached_property
    def spoken(self) -> list[Stored]:
        return [
            one
            for one in self.messages
            if not one.message.is_system_prompt and one.message.speaker != INHERITED
        ]

    @property
    def is_all(self) -> bool:
        return len(self.messages) == sum(circle.messages for circle in self.view.circles)

    @cached_property
    def of_the_last_circle(self) -> list[Stored]:
        """Oldest first."""
        return [one for one in self.messages if one.circle == self.messages[0].circle][:_LEDGER_MESSAGES][
            ::-1
        ]

    @cached_property
    def ledger(self) -> list[Entry]:
        transaction, circles = self.view.transaction, [circle.key for circle in self.view.circles[:CIRCLES]]
        legacies = rules_and_pins.load(transaction.connection, transaction.id, circles, "heritage", _LEGACIES)
        heritage = Heritage(ledger=[Entry(**entry) for legacy in legacies for entry in legacy["ledger"]])
        return build_ledger([one.message for one in self.of_the_last_circle], heritage)

    @property
    def has_work(self) -> bool:
        """Whether tools were used. In a mere chat every turn is a request, and listing them tells little."""
        return any(entry.kind in ("changed", "command", "action") for entry in self.ledger)


@dataclass
class Recent:
    latest: Latest
    page: Page
    title = lines.TAIL

    def recall(self, query: Query) -> Iterator[Memory]:
        """The last message, the latest request however far back, and then the rest from the end."""
        budget, spoken = self.latest.budget, self.latest.spoken
        request = [one for one in spoken if one.message.role == "user" and one.circle == spoken[0].circle][:1]
        for place, one in enumerate({one.number: one for one in (*spoken[:1], *request, *spoken)}.values()):
            message = as_heard(self.latest.view, one)
            whole = message.text.strip()
            if message.role == "system":
                text = calls.clip(whole, budget // 20)
            else:  # The last reply and request must leave room for each other.
                text = tokens.ends(whole, max(min(budget // 4, query.budget * (3 - min(place, 2)) // 5), 12))
            is_whole = text == whole and not message.tool_calls
            turn = tail.render(message, without(self.page.standing, text) if place > 1 else text, budget)
            if not place and not tokens.fits(turn, query.budget - 20):
                turn = tokens.ends(turn, max(query.budget - 20, 8))
            yield Written(
                turn,
                message.date,
                label=f"m{one.number}",
                order=(one.at, one.number),
                messages=frozenset([one.number]) if is_whole else frozenset(),
            )


@dataclass
class Ledger:
    latest: Latest
    page: Page
    title = lines.LEDGER

    def recall(self, query: Query) -> Iterator[Memory]:
        stored = self.latest.of_the_last_circle
        draft = self.page.draft(index_of([one.message for one in stored], self.latest.ledger), query.budget)
        draft.budget = self.latest.budget  # Its parts have shares of the whole seed.
        shown = dict.fromkeys(self.page.messages, "") | self.page.turns
        draft.tail = {at: shown[one.number] for at, one in enumerate(stored) if one.number in shown}
        ledger.add_essentials(draft)
        with draft.at_most(draft.left // 2):
            ledger.add_given(draft)
        if self.latest.has_work:
            with draft.at_most(draft.left // 2):
                ledger.add_requests(draft, query.text)
        ledger.add_actions(draft)
        ledger.add_details(draft)
        entries = [draft.ledger[place].model_copy(update={"by": None}) for place in sorted(draft.ledger)]
        requests = (entry.message for entry in entries if entry.kind == "request")
        self.page.messages.update(stored[at].number for at in requests if at is not None)
        return map(Line, lines.ledger_lines(entries))
