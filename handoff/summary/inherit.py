"""Reading an earlier seed back, so that a chain of handoffs neither nests nor forgets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from handoff import lines
from handoff.document import Block, Entry, Rule
from handoff.messages import INHERITED, Message
from handoff.summary.ledger import count_repeats, request_entry
from handoff.summary.values import given_values
from handoff.text import without_bold
from handoff.wrapper import COMPACTION_KEY, Wrapped, inline

_NODE = re.compile(rf"\[[es]\d+\](?: ({lines.DATE})(?: to {lines.DATE})?)?:? ?(.*)")
_LABELLED = re.compile(r"([^\W\d][^.:]{0,39}): (.*)")
_TURN = re.compile(rf"\[m\d+\] (?:({lines.DATE}) )?(.+?):(?: (.*))?")
_QUOTATION = re.compile(rf'- (?:({lines.DATE}) )?(?>(.+?): ")(.*?)"((?:{lines.ARROW}.*)?)')
_CALL = re.compile(rf"- (?:{lines.EVENTS['command']}|{lines.EVENTS['action']}) \(|Tool calls?\b")

_ASKERS = ("user", "task")
_NOT_SPEAKERS = ("summary", "tool call", "notice", "subagent")


@dataclass
class InheritedSeed:
    """What a seed carries as data, and the rest of it as a notice."""

    key: str
    lineage: tuple[str, ...]
    pins: tuple[str, ...]
    blocks: list[Block] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    ledger: list[Entry] = field(default_factory=list)
    told: list[str] = field(default_factory=list)

    @property
    def notice(self) -> Message:
        return Message(role="system", speaker=INHERITED, text="\n".join(self.told))


class _InheritedLine(NamedTuple):
    date: str | None
    who: str
    text: str


def _read_story(section: Iterable[str]) -> Iterator[_InheritedLine]:
    date = None
    for line in section:
        if node := _NODE.fullmatch(line):
            date = node[1]
            yield _InheritedLine(date, "summary", node[2])
        elif quotation := _QUOTATION.fullmatch(line):
            date = quotation[1] or date
            if quotation[2] not in lines.EVENTS.values():
                yield _InheritedLine(date, quotation[2], quotation[3] + quotation[4])


def _read_turns(section: Iterable[str]) -> list[_InheritedLine]:
    turns: list[_InheritedLine] = []
    date = None
    for line in section:
        if turn := _TURN.fullmatch(line):
            date = turn[1] or date
            turns.append(_InheritedLine(date, turn[2], turn[3] or ""))
        elif node := _NODE.fullmatch(line):
            turns.append(_InheritedLine(node[1], "summary", node[2]))
        elif _CALL.match(line):
            turns.append(_InheritedLine(date, "tool call", re.sub(r"^(?:Tool calls?:?|-) ", "", line)))
        elif turns and not line.startswith("- summary: "):
            turns[-1] = turns[-1]._replace(text=f"{turns[-1].text} {line}")
        else:
            turns.append(_InheritedLine(None, "summary", line.removeprefix("- summary: ")))
    return turns


def _reply_among(turns: Sequence[_InheritedLine]) -> Message | None:
    """A name may be an agent's or a person's, so it stays with its words."""
    replies = [turn.text for turn in turns if turn.who == "assistant"]
    replies = replies or [f"({turn.who}) {turn.text}" for turn in turns]
    return Message(role="assistant", text=replies[-1]) if replies else None


def _requests_among(turns: Iterable[_InheritedLine]) -> Iterator[Entry]:
    """A seed quotes its last requests, and so leaves them out of its ledger."""
    spoken = [turn for turn in turns if not turn.who.startswith(_NOT_SPEAKERS) and turn.text.strip()]
    for at, turn in enumerate(spoken):
        if turn.who in _ASKERS:
            end = next((n for n in range(at + 1, len(spoken)) if spoken[n].who in _ASKERS), len(spoken))
            reply = _reply_among(spoken[at + 1 : end])
            entry = request_entry(Message(role="user", speaker=turn.who, text=turn.text), None, reply)
            yield entry.model_copy(update={"date": turn.date})


def _read_brief(section: Sequence[str]) -> Iterator[_InheritedLine]:
    """Each line takes its heading along: a dead end that lost it would read as done."""
    heading, titles = "", lines.find_titles(section)
    for at, line in enumerate(without_bold(line).strip() for line in section):
        if at in titles and not line.startswith(("- ", "* ", "• ")):
            heading, line = line.replace(":", "").strip("#*- "), ""
        elif found := _LABELLED.fullmatch(line):
            heading, line = found[1].strip(), found[2]
        yield _InheritedLine(None, f"summary ({heading})" if heading else "summary", line.removeprefix("- "))


def _read_section(title: str, section: list[str], folder: str) -> tuple[list[Entry], list[_InheritedLine]]:
    """A section's ledger entries, and what else it says."""
    if title == lines.BRIEF:
        return [], list(_read_brief(section))
    if title not in (lines.LEDGER, lines.STORY, lines.TAIL, lines.RELATED, lines.RESULTS):  # A store's bank.
        return [], [_InheritedLine(None, title.lower(), line.removeprefix("- ")) for line in section]
    entries = list(lines.read_ledger(section, None, folder))
    said = list(_read_story(section)) if title in (lines.LEDGER, lines.STORY) else _read_turns(section)
    if title == lines.TAIL:
        entries = [*_requests_among(said), *entries]
    asked = [entry.text for entry in entries if entry.kind == "request"]
    asked += [one.text.partition(lines.ARROW)[0] for one in said if one.who in _ASKERS]  # Less the reply.
    return [*entries, *(value for text in asked for value in given_values(text, None))], said


def _author_of(seed: Wrapped) -> str | None:
    """None for an agent's own earlier turns."""
    if seed.key == COMPACTION_KEY:
        return None
    return "earlier agent" if seed.author in ("", "agent") else seed.author


def _with_its_giver(rule: Rule, seed: Wrapped) -> Rule:
    """A store's version 1 seed did not mark wishes, so any speaker but "user" is taken for a participant."""
    is_a_wish = seed.version == 1 and "This is your memory" in seed.body[:200] and rule.speaker != "user"
    return rule.model_copy(update={"participant": rule.speaker}) if is_a_wish else rule


def read_seed(seed: Wrapped, body: str) -> InheritedSeed:
    """``body`` is the seed's, redacted."""
    found = InheritedSeed(seed.key, seed.lineage, seed.pins)
    held, words_before, folder = lines.read_held_marks(seed.held), 0, ""
    for title, name, section in lines.sections(body):
        author = name or _author_of(seed)
        if not title:
            labels = (lines.FOLDER, lines.GUESSED_FOLDER)
            folder = next((line.partition(": ")[2] for line in section if line.startswith(labels)), "")
        elif title == lines.RULES:
            found.rules += (_with_its_giver(rule, seed) for rule in lines.read_rules(section))
        elif title == lines.BLOCK:
            found.blocks.append(Block(key=name or "", text=re.sub(r"(?m)^\\", "", "\n".join(section))))
        elif title != lines.SYSTEM:
            entries, said = _read_section(title, section, folder)
            if title == lines.BRIEF:
                words = dict(enumerate(lines.brief_words("\n".join(section)), words_before))
                words_before += len(words)
                for place in sorted(held.keys() & words.keys()):
                    text = lines.within(folder, words[place]) if held[place] == "changed" else words[place]
                    entries.append(Entry(kind=held[place], text=text))
            found.ledger += (entry.model_copy(update={"by": author}) for entry in count_repeats(entries))
            for date, who, text in (one for one in said if one.text.strip()):
                label = f"{who} of {author}" if author and " of " not in who else who
                found.told.append(f"{lines.dated(date, label)}: {inline(text)}")
    return found
