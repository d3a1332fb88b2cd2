"""What each agent did, decided, failed at and left open, as a page of a given size. No model is called."""

import json
import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from itertools import chain, islice, zip_longest
from pathlib import PureWindowsPath

from handoff import lines, tokens
from handoff.citations import without_citations
from handoff.document import Entry
from handoff.errors import InputError
from handoff.text import counted, sentences
from handoff.wrapper import inline

PARTS = ("done", "decided", "failed", "open")
LEAST_TOKENS = 120
"""For one agent. A page that cannot give each so many leaves out those that were active least lately."""

_LINE_TOKENS, _MOST_FILES = 60, 8
_TELLING_REQUEST = 12  # Characters.
_FEWEST_LINES, _MOST_LINES = 2, 12  # Of an agent, and of one of its parts.
_BY_HEADING = {
    **dict.fromkeys(("state", "done", "outcome"), "done"),
    "decisions": "decided",
    **dict.fromkeys(("dead ends", "tried and dropped", "failed"), "failed"),
    "open": "open",
}
_OTHER_HEADINGS = "goal|constraints|findings|files|people|problem|cause|task|changed|found"
_HEADING = re.compile(
    rf"[#*\s]*({'|'.join(_BY_HEADING)}|{_OTHER_HEADINGS})\**(?::\**\s*(.*)|\s*)", re.IGNORECASE
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}\.)\s+")
_DECIDED = re.compile(r"\b(?:decided|chose|agreed|settled on|opted)\b", re.IGNORECASE)
_FAILED = re.compile(r"\b(?:failed|did not work|could not|reverted|abandoned)\b", re.IGNORECASE)
_MARKUP = re.compile(r"[\\<\[]")


@dataclass(frozen=True)
class Evidence:
    """What the store has of one set of participants, for the time in question."""

    ledger: Sequence[Entry]
    todos: Sequence[Entry]  # The latest list, however old.
    notes: Sequence[str]  # The model's, in time order.
    brief: str  # Empty unless it knows the latest messages.
    is_all_new: bool  # Whether the brief covers only the time in question.


@dataclass(frozen=True)
class AgentDigest:
    """One agent's part. In each list, the most telling comes first."""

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

    def __str__(self) -> str:
        active = counted(len(self.agents) + self.omitted, "active agent")
        more = f"Left out: {counted(self.omitted, 'agent')}. A larger --budget shows more."
        title = f"# Since {self.since:%Y-%m-%d %H:%M}: {active}"
        return "\n\n".join([title, *map(_section, self.agents), *[more] * bool(self.omitted)])

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=datetime.isoformat, ensure_ascii=False)


def _as_markdown(text: str) -> str:
    """History text cannot become a link, an image or HTML."""
    pieces = inline(text).split("`")
    if len(pieces) % 2 == 0 or "``" in text:  # Then a renderer may pair the backticks otherwise.
        pieces = ["'".join(pieces)]
    return "`".join(piece if at % 2 else _MARKUP.sub(r"\\\g<0>", piece) for at, piece in enumerate(pieces))


def _section(agent: AgentDigest) -> str:
    about = f"{counted(agent.messages, 'message')}, the last at {agent.active:%Y-%m-%d %H:%M}."
    parts = [f"## {_as_markdown(agent.name)}", f"{about} {_as_markdown(agent.title)}".rstrip()]
    for part in PARTS:
        if items := getattr(agent, part):
            parts.append("\n".join([f"**{part.title()}**", *(f"- {_as_markdown(item)}" for item in items)]))
    return "\n\n".join(parts)


def _from_the_brief(brief: str) -> Iterator[tuple[str, str]]:
    part = None
    for line in brief.splitlines():
        if heading := _HEADING.fullmatch(_BULLET.sub("", line)):
            part, line = _BY_HEADING.get(heading[1].lower()), heading[2] or ""
        elif line.startswith("#"):
            part = None
        text = _BULLET.sub("", line).strip()
        if part and text.lower().rstrip(".") not in ("", "none", "nothing"):
            yield part, text


def _from_notes(notes: Sequence[str]) -> Iterator[tuple[str, str]]:
    for line in reversed("\n".join(notes).splitlines()):
        if (text := _BULLET.sub("", line).strip()) and not text.startswith("ORDER:"):
            yield "decided" if _DECIDED.search(text) else "failed" if _FAILED.search(text) else "done", text


def _from_the_ledger(evidence: Evidence, has_account: bool) -> Iterator[tuple[str, str]]:
    """Without the model's account, each request and the start of its reply say what was done."""
    newest_first = evidence.ledger[::-1]
    yield from (("open", one.text) for one in evidence.todos if one.status not in ("completed", "planned"))
    requests = [entry for entry in newest_first if entry.kind == "request"]
    if requests and not requests[0].note.startswith("reply: "):
        yield "open", f"Not answered: {requests[0].text}"
    if paths := [PureWindowsPath(entry.text).name for entry in newest_first if entry.kind == "changed"]:
        more = f" and {len(paths) - _MOST_FILES} more" if len(paths) > _MOST_FILES else ""
        yield "done", f"Changed {', '.join(paths[:_MOST_FILES])}{more}"
    failures = [one for one in newest_first if one.status == "failed" and one.kind != "todo"]
    alike: dict[tuple[str, ...], Entry] = {}  # A command that was tried again and again is given once.
    for entry in (one for one in failures if not one.note.endswith(lines.WORKED_LATER)):
        alike.setdefault((*entry.text.split()[:2], entry.note), entry)
    yield from (("failed", f"{_start(one.text)} → {one.note or 'failed'}") for one in alike.values())
    if not has_account:
        yield from (("done", line) for line in map(_request_line, requests) if line)


def _start(text: str) -> str:
    return tokens.shorten(inline(text), _LINE_TOKENS // 3)


def _request_line(request: Entry) -> str:
    """Empty if the reply states nothing. A request such as "yes" is left out, as it means nothing here."""
    reply = sentences(request.note.removeprefix("reply: ") if request.note.startswith("reply: ") else "")
    stated = (_BULLET.sub("", one) for one in reply if not one.startswith(("#", "`" * 3, "|", "--")))
    said = " ".join(islice((one for one in stated if not one.endswith(("?", ":", ":**"))), 2))
    return f"{_start(request.text)} → {said}" if said and len(request.text) >= _TELLING_REQUEST else said


def fill_parts(agent: AgentDigest, evidence: Iterable[Evidence]) -> AgentDigest:
    parts: dict[str, dict[str, None]] = {part: {} for part in PARTS}
    for one in evidence:
        told = [pair for pair in _from_the_brief(one.brief) if one.is_all_new or pair[0] == "open"]
        if not any(part == "done" for part, _ in told):
            told += _from_notes(one.notes)
        has_account = any(part == "done" for part, _ in told)
        for part, text in chain(told, _from_the_ledger(one, has_account)):
            if len(parts[part]) < _MOST_LINES or text.startswith("Changed "):
                parts[part][tokens.shorten(inline(without_citations(text)), _LINE_TOKENS)] = None
    done, decided, failed, left_open = (list(parts[part]) for part in PARTS)
    return replace(agent, done=done, decided=decided, failed=failed, open=left_open)


def fit_digest(since: datetime, agents: Sequence[AgentDigest], active: int, budget: int) -> Digest:
    """Both the Markdown and the JSON fit. The agents take turns, and so do the parts of each."""

    def with_lines(shown: int, count: int) -> Digest:
        return Digest(since, tuple(_first_lines(agent, count) for agent in agents[:shown]), active - shown)

    def fits(digest: Digest) -> bool:
        return tokens.fits(str(digest), budget) and tokens.fits(digest.to_json(), budget)

    if not fits(with_lines(0, 0)):
        raise InputError(f"No digest fits in {budget} tokens. Give a --budget of {LEAST_TOKENS * 2} or more.")
    shown = bisect(range(1, len(agents) + 1), False, key=lambda n: not fits(with_lines(n, _FEWEST_LINES)))
    counts = range(_FEWEST_LINES + 1, len(PARTS) * _MOST_LINES + 2)
    return with_lines(
        shown, _FEWEST_LINES + bisect(counts, False, key=lambda n: not fits(with_lines(shown, n)))
    )


def _first_lines(agent: AgentDigest, count: int) -> AgentDigest:
    turns = zip_longest(
        *([part] * len(getattr(agent, part)) for part in ("done", "open", "failed", "decided"))
    )
    taken = list(islice(filter(None, chain.from_iterable(turns)), count))
    return replace(agent, **{part: getattr(agent, part)[: taken.count(part)] for part in PARTS})
