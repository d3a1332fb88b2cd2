"""The story that code tells where the brief is thin: requests with their replies, notes and quotations."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import groupby

from handoff import lines, tokens
from handoff.document import Node, Source
from handoff.seed import policy
from handoff.seed.draft import Draft
from handoff.seed.pieces import Line, Piece, Pool
from handoff.seed.policy import DATE_TOKENS, HEADING_TOKENS
from handoff.text import LEANS
from handoff.wrapper import inline

_OPENING_TOKENS = 45  # Of a request.
_SAYS_LITTLE = 40  # Characters. A request or a reply that opens so is given its next sentence too.
_MOSTLY_SAID = 0.25  # A sentence with a smaller share of new terms only repeats the seed.
_LEAST_TOKENS, _LINE_TOKENS, _MISSES = 12, 3, 20


def node_label(node: Node) -> str:
    return f"[{node.id}] {inline(node.dates)}".strip()


def _join_pieces(pieces: Sequence[Piece], places: Iterable[int], texts: dict[int, str]) -> str:
    """An ellipsis stands for the sentences that were passed over."""
    parts: list[str] = []
    subject = ""
    for at in places:
        is_after_a_gap = parts and at - 1 not in texts and pieces[at].line.kind != "notes"
        if is_after_a_gap and not parts[-1].endswith("…"):
            parts.append("…")
        elif parts and (parts[-1][-1:].isalnum() or parts[-1].endswith(("`", ")"))):
            parts[-1] += ";"  # The items of a list would run together.
        is_named = pieces[at].subject in ("", subject)
        parts.append(texts[at] if is_named else f"{pieces[at].subject}: {texts[at]}")
        subject = pieces[at].subject
    return " ".join(parts) + " …" * bool(parts and parts[-1].endswith(":"))


class _Teller:
    """Chooses from one source's pool."""

    def __init__(self, draft: Draft, pool: Pool) -> None:
        self.since: int | None = None
        self.draft, self.pool, self.pieces = draft, pool, pool.pieces
        self.chosen: dict[int, str] = {}
        self.lines: set[Line] = set()
        self.dates: set[str | None] = {None}
        self.by_line = {
            line: list(places)
            for line, places in groupby(range(len(pool.pieces)), lambda at: pool.pieces[at].line)
        }

    def tell(self, since: int | None) -> None:
        """Spend what the draft has left, on the messages from ``since`` on."""
        self.since = since
        with self.draft.at_most(self.draft.left * policy.REQUESTS_IN_THE_STORY):
            self.add_requests()
        self.add_the_most_telling()

    def is_shown(self, line: Line) -> bool:
        """Whether to skip the line: it is from before ``since``, or in the tail or the ledger."""
        if self.since is not None and line.message < self.since:
            return True
        if line.kind == "notes":
            node = self.draft.record.nodes[line.label]
            return node.start in self.draft.tail and node.end - 1 in self.draft.tail
        return line.message in self.draft.tail or (line.kind == "request" and line.place in self.draft.ledger)

    def opening(self, line: Line) -> list[int]:
        """An old request is never shown without what followed it, or it would read as still open."""
        found = []
        for is_reply in (False, True) if line.kind == "request" and line not in self.lines else ():
            own = [at for at in self.by_line[line] if self.pieces[at].is_reply == is_reply]
            says_little = own and len(self.pieces[own[0]].text.encode()) < _SAYS_LITTLE
            found += own[: 2 if says_little else 1]
        return found

    def add(self, line: Line, places: Sequence[int]) -> bool:
        draft = self.draft
        texts = {at: draft.without_orders(draft.record.relative(self.pieces[at].text)) for at in places}
        texts |= {at: tokens.shorten(texts[at], _OPENING_TOKENS) for at in self.opening(line)}
        markup = 1 if line in self.lines else _LINE_TOKENS + tokens.count(line.label or "Asked →")
        markup += (
            DATE_TOKENS
            * (1 + (line.date or "").count(" to "))
            * (
                line not in self.lines
                and (line.date not in self.dates or (line.kind == "notes" and bool(line.date)))
            )
        )
        named = {self.pieces[at].subject for at in self.by_line[line] if at in self.chosen}
        markup += sum(
            tokens.count(name) + 1 for name in {self.pieces[at].subject for at in places} - named - {""}
        )
        if not draft.pay(" ".join(texts.values()), markup + HEADING_TOKENS * (not self.chosen)):
            return False
        self.chosen |= texts
        self.lines.add(line)
        self.dates.add(line.date)
        return True

    def add_requests(self) -> None:
        """The first, which tends to hold the goal, and then the newest. Bare assents are passed over."""
        requests = [line for line in self.by_line if line.kind == "request" and not self.is_shown(line)]
        for line in [*requests[:1], *reversed(requests[1:])]:
            opening = self.opening(line)
            is_new = any(self.pool.terms[at] and not self.draft.says(self.pieces[at].text) for at in opening)
            if is_new and not self.add(line, opening):
                break

    def worth(self, at: int) -> float:
        piece, own = self.pieces[at], self.pool.terms[at]
        new = own - self.draft.covered
        if at in self.chosen or (len(new) <= len(own) * _MOSTLY_SAID and piece.line.kind == "notes"):
            return 0.0
        characters = len(piece.text) + sum(
            len(self.pieces[other].text) for other in self.opening(piece.line) if other != at
        )
        return sum(self.pool.rarity[term] for term in sorted(new)) * piece.promise / (characters / 4 + 8)

    def add_the_most_telling(self) -> None:
        """Greedily add the sentences that bring the most rare, new words for their length."""
        wanted = (
            at for at, piece in enumerate(self.pieces) if piece.promise and not self.is_shown(piece.line)
        )
        queue = [(-self.worth(at), at) for at in wanted]
        heapq.heapify(queue)
        misses = 0
        while queue and self.draft.left >= _LEAST_TOKENS and misses < _MISSES:
            _, at = heapq.heappop(queue)
            now, piece = self.worth(at), self.pieces[at]
            if (
                queue and now < -queue[0][0]
            ):  # Worth mostly falls, so a sentence that still leads is the best.
                heapq.heappush(queue, (-now, at))
            elif now > 0 and not self.draft.says(piece.text):
                # A note that opens with "She" needs the one that says who.
                leans = (
                    piece.line.kind == "notes"
                    and LEANS.match(piece.text)
                    and at - 1 in self.by_line[piece.line]
                )
                places = {at, *([at - 1] if leans else ()), *self.opening(piece.line)} - self.chosen.keys()
                misses += not self.add(piece.line, sorted(places))

    def write(self, line: Line) -> str:
        """The line, without its date."""
        places = [at for at in self.by_line[line] if at in self.chosen]
        said = lines.field(
            _join_pieces(self.pieces, (at for at in places if not self.pieces[at].is_reply), self.chosen)
        )
        if line.kind == "quotation":
            return f'{lines.field(line.label)}: "{said}"'
        if line.kind == "notes":
            return said if self.draft.record.nodes[line.label].origin == "model" else f"(extracts) {said}"
        entry = self.draft.record.document.ledger[line.place]
        reply = _join_pieces(self.pieces, (at for at in places if self.pieces[at].is_reply), self.chosen)
        asker = (
            f"(to {entry.by}) " if entry.by and entry.message is None and not said.startswith("(to ") else ""
        )
        told = entry.model_copy(update={"text": asker + said, "note": reply})
        return lines.event_line(told, with_date=False).removeprefix("- ")


def add_story(draft: Draft, source: Source, since: int | None = None) -> None:
    """Spend what the draft has left, on the messages from ``since`` on if a brief tells of the rest."""
    if draft.left < _LEAST_TOKENS + HEADING_TOKENS:
        return
    teller = _Teller(draft, draft.record.pool_of(source))
    if since is None and source.briefs_end is not None and source.start in draft.briefs:
        with draft.at_most(draft.left * policy.STORY_AFTER_THE_BRIEF):
            teller.tell(source.briefs_end)
    teller.tell(since)
    draft.story[source.start] = {line: teller.write(line) for line in sorted(teller.lines)}
