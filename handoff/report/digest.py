"""What each agent did, decided, failed at and left open, as a page of a given size. No model is called."""

import json
import re
from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from itertools import chain, zip_longest

from handoff import tokens
from handoff.citations import without_citations
from handoff.errors import InputError
from handoff.report.digest_evidence import FIRST, DigestEvidence, DigestLine
from handoff.report.digest_lines import sort_evidence
from handoff.report.digest_wording import remove_markup
from handoff.text import counted
from handoff.wrapper import inline

PARTS = ("done", "decided", "failed", "open")
LEAST_TOKENS = 120
"""For one agent. A page that cannot give each so many leaves out those that were active least lately."""

_LINE_TOKENS = 60
_FEWEST_LINES, _MOST_LINES = 2, 10  # Of an agent, and of one of its parts.
_MARKUP = re.compile(r"[\\<]|(?<=\])[(\[:]")  # Brackets make a link only with what follows them.


@dataclass(frozen=True)
class AgentDigest:
    """One agent's part. Each list is in time order, so that a later line may undo an earlier one."""

    name: str
    title: str
    active: datetime
    messages: int
    done: list[str] = field(default_factory=list)
    decided: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    open: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Digest:
    """``str(digest)`` is Markdown. ``omitted`` counts the active agents that did not fit."""

    since: datetime
    agents: tuple[AgentDigest, ...]
    omitted: int = 0
    earlier_activity: datetime | None = None  # The latest, if no agent was active.

    def __str__(self) -> str:
        active = counted(len(self.agents) + self.omitted, "active agent")
        more = f"Left out: {counted(self.omitted, 'agent')}. A larger --budget shows more."
        title = f"# Since {self.since:%Y-%m-%d %H:%M}: {active}"
        if latest := self.earlier_activity:
            hint = f"The last activity was at {latest:%Y-%m-%d %H:%M}. --since {latest:%Y-%m-%d} shows it."
            return f"{title}\n\n{hint}"
        return "\n\n".join([title, *map(_write_section, self.agents), *[more] * bool(self.omitted)])

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=datetime.isoformat, ensure_ascii=False)


def _as_markdown(text: str) -> str:
    """History text cannot become a link, an image or HTML."""
    pieces = inline(text).split("`")
    if len(pieces) % 2 == 0 or "``" in text:  # Then a renderer may pair the backticks otherwise.
        pieces = ["'".join(pieces)]
    return "`".join(piece if at % 2 else _MARKUP.sub(r"\\\g<0>", piece) for at, piece in enumerate(pieces))


def _write_section(agent: AgentDigest) -> str:
    about = f"{counted(agent.messages, 'message')}, the last at {agent.active:%Y-%m-%d %H:%M}."
    if agent.title:
        about += f" It began: “{_as_markdown(remove_markup(agent.title))}”"
    parts = [f"## {_as_markdown(agent.name)}", about]
    for part in PARTS:
        if items := getattr(agent, part):
            parts.append("\n".join([f"**{part.title()}**", *(f"- {_as_markdown(item)}" for item in items)]))
    return "\n\n".join(parts)


def rank_lines(evidence: Iterable[DigestEvidence]) -> list[DigestLine]:
    """One agent's lines, in the order in which they get room. The parts take turns."""
    parts: dict[str, dict[str, DigestLine]] = {part: {} for part in ("done", "open", "failed", "decided")}
    for line in chain.from_iterable(map(sort_evidence, evidence)):
        if len(parts[line.part]) < _MOST_LINES or line.place == FIRST:
            text = tokens.shorten(remove_markup(without_citations(line.text)), _LINE_TOKENS)
            parts[line.part].setdefault(text, line._replace(text=text))
    return list(filter(None, chain.from_iterable(zip_longest(*(one.values() for one in parts.values())))))


def fit_digest(whole: Digest, ranked: Sequence[Sequence[DigestLine]], budget: int) -> Digest:
    """Fill each agent's parts from its ranked lines, so that both the Markdown and the JSON fit."""
    agents = whole.agents

    def with_lines(shown: int, count: int) -> Digest:
        kept = tuple(_fill_parts(agents[at], ranked[at][:count]) for at in range(shown))
        return replace(whole, agents=kept, omitted=whole.omitted + len(agents) - shown)

    def fits(digest: Digest) -> bool:
        return tokens.fits(str(digest), budget) and tokens.fits(digest.to_json(), budget)

    if not fits(with_lines(0, 0)):
        raise InputError(f"No digest fits in {budget} tokens. Give a --budget of {LEAST_TOKENS * 2} or more.")
    shown = bisect(range(1, len(agents) + 1), False, key=lambda n: not fits(with_lines(n, _FEWEST_LINES)))
    counts = range(_FEWEST_LINES + 1, len(PARTS) * _MOST_LINES + 2)
    return with_lines(
        shown, _FEWEST_LINES + bisect(counts, False, key=lambda n: not fits(with_lines(shown, n)))
    )


def _fill_parts(agent: AgentDigest, lines: Sequence[DigestLine]) -> AgentDigest:
    in_order = sorted(lines, key=lambda line: line.place)
    done, decided, failed, left_open = ([one.text for one in in_order if one.part == part] for part in PARTS)
    return replace(agent, done=done, decided=decided, failed=failed, open=left_open)
