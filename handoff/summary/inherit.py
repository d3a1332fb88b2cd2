"""Reading earlier seeds back out of a history, so that a chain of handoffs neither nests nor forgets."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from handoff import lines, tokens
from handoff.document import Entry, Rule
from handoff.messages import INHERITED, Message, Role
from handoff.summary.redact import redact, redact_text
from handoff.wrapper import Wrapped, inline, unwrap_all

REQUEST_TOKENS = 120
"""The most that the ledger keeps of a request."""

_GREETING = re.compile(r"(?:hi|hello|hey|good \w+)(?: there)?\W*", re.IGNORECASE)
_NODE = re.compile(rf"\[[es]\d+\](?: ({lines.DATE})(?: to {lines.DATE})?)?:? ?(.*)")
_TURN = re.compile(rf"\[m\d+\] (?:({lines.DATE}) )?(.+?):(?: (.*))?")
_EXCERPT = re.compile(rf'- (?:({lines.DATE}) )?(.+?): "(.*?)"((?:{lines.ARROW}.*)?)')


@dataclass
class Heritage:
    """What the seeds in a history carry as data."""

    pins: list[str] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    ledger: list[Entry] = field(default_factory=list)
    # These two were quoted in the seeds, and so are not in their ledgers.
    turns: list[Message] = field(default_factory=list)
    excerpts: list[Message] = field(default_factory=list)
    lineages: dict[int, tuple[str, ...]] = field(default_factory=dict)  # By the number of the notice.


def _day(date: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(date or "")
    except ValueError:
        return None


def _story(section: Iterable[str]) -> Iterator[tuple[str | None, str, str]]:
    date = None
    for line in section:
        if node := _NODE.fullmatch(line):
            date = node[1]
            yield date, "summary", node[2]
        elif excerpt := _EXCERPT.fullmatch(line):
            date = excerpt[1] or date
            yield date, excerpt[2], excerpt[3] + excerpt[4]


def _tail(section: Iterable[str]) -> list[tuple[str | None, str, str]]:
    turns: list[tuple[str | None, str, list[str]]] = []
    date = None
    for line in section:
        if turn := _TURN.fullmatch(line):
            date = turn[1] or date
            turns.append((date, turn[2], [turn[3] or ""]))
        elif line.startswith("Tool call"):
            turns.append((date, "tool call", [line.removeprefix("Tool call")]))
        elif turns:
            turns[-1][2].append(line)
    return [(date, who, " ".join(text)) for date, who, text in turns]


def _absorb(seed: Wrapped, heritage: Heritage) -> str:
    """Move a seed's data into ``heritage`` and return the rest."""
    heritage.pins += seed.pins
    rest: list[tuple[str | None, str, str]] = []
    for title, agent, section in lines.sections(redact_text(seed.body)):
        told: list[tuple[str | None, str, str]] = []
        if title == lines.RULES:
            heritage.rules += lines.read_rules(section)
        elif title == lines.LEDGER:
            heritage.ledger += lines.read_ledger(section, agent)
        elif title == lines.BRIEF:
            told = [(None, "summary", " ".join(section))]
        elif title == lines.STORY:
            told = list(_story(section))
        elif title == lines.TAIL:
            told = _tail(section)
        elif title and title != lines.SYSTEM:  # A memory block, or another of a store's sections.
            told = [(None, title.lower(), line.removeprefix("- ")) for line in section]
        for date, who, text in told:
            if who in ("user", "assistant"):
                role: Role = "user" if who == "user" else "assistant"
                turns = heritage.turns if title == lines.TAIL else heritage.excerpts
                turns.append(Message(role=role, text=text, time=_day(date)))
                if role == "user" and title == lines.TAIL and tokens.fits(text, REQUEST_TOKENS):
                    continue  # It goes on as a request in the ledger, beside its outcome.
            rest.append((date, f"{who} of {agent}" if agent and " of " not in who else who, text))
    return "\n".join(f"{lines.dated(date, who)}: {inline(text)}" for date, who, text in rest if text.strip())


def inherit(history: Sequence[Message]) -> tuple[list[Message], Heritage]:
    """The history, redacted, with each seed turned into a notice and its task into a request."""
    messages: list[Message] = []
    heritage, seen = Heritage(), set()
    for message in history:
        seeds, rest = unwrap_all(message.text) if message.role != "assistant" else ([], message.text)
        for seed in (seed for seed in seeds if seed.text not in seen):
            seen.add(seed.text)
            heritage.lineages[len(messages)] = seed.lineage
            text = _absorb(seed, heritage)
            messages.append(Message(role="system", speaker=INHERITED, text=text))
            if seed.task:
                messages.append(Message(role="user", time=message.time, text=redact_text(seed.task)))
        if not seeds or rest or message.tool_calls:
            messages.append(redact(message.model_copy(update={"text": rest})))
    return messages, heritage


def lineage(messages: Sequence[Message], heritage: Heritage, given_name: str | None) -> str:
    """An id that the history keeps as it grows: a hash of its opening exchange, past any greeting."""
    digest, wanted = hashlib.sha256((given_name or "").encode()), 2
    for number, message in enumerate(messages):
        if number in heritage.lineages:
            digest.update(heritage.lineages[number][0].encode())
        elif not message.is_system_prompt:
            opening = message.text or "".join(
                call.name + call.arguments_text for call in message.tool_calls[:1]
            )
            digest.update(f"\0{message.who}\0{message.time}\0{opening}".encode())
            is_greeting = message.role == "user" and wanted == 2 and _GREETING.fullmatch(opening)
            wanted += 1 if is_greeting else -1
            if not wanted:
                break
    return digest.hexdigest()[:12]
