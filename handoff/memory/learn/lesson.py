"""What a person's block has yet to take in: their own words, and the notes on them."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from handoff import tokens
from handoff.citations import CITATION, without_citations
from handoff.memory.learn.facts import Fact
from handoff.text import sentences
from handoff.wrapper import inline, unwrap_all

LONGEST_FACT = 240  # Characters.
_LONGEST_SENTENCE = 1000  # Characters. Anything longer was pasted.
_LONGEST_QUESTION = 60  # Tokens.
_CODE_OR_QUOTED_LINE = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)
_AUTOMATIC = re.compile(r'(?!.*\b(?:I|my)\b)(?:\{\s*"|.*\bheartbeat\b)', re.IGNORECASE | re.DOTALL)
_CITED_SPAN = re.compile(r"(\d+)(?:(?:[-–]| to) ?m?(\d+))?")


@dataclass(frozen=True)
class Utterance:
    """One message of a person."""

    number: int
    time: datetime | None  # In the agent's time zone.
    text: str
    asked: str = ""  # The agent's turn just before it, in a one-to-one talk.
    notes: str = ""  # The lines of its episode's notes that cite it.

    @property
    def fact(self) -> Fact:
        """What each fact of this message starts from: its day and its number."""
        return Fact(self.time.date().isoformat() if self.time else "", self.number, "")


@dataclass(frozen=True)
class Lesson:
    person: str  # Their display name, as a hand-written line would use that and not their id.
    block: str
    limit: int
    said: Sequence[Utterance]  # In time order.
    when: Mapping[int, datetime]  # The times of the messages that the block cites.
    is_shared: bool = False  # Everyone sees a shared block, so it learns nothing.


def keep_own_words(said: Utterance) -> Utterance:
    """The message less any seed, code and quoted line, with only the agent's last question before it."""
    text = _CODE_OR_QUOTED_LINE.sub(" ", unwrap_all(said.text)[1]).replace("’", "'")
    text = "\n".join(sentence for sentence in sentences(text) if len(sentence) <= _LONGEST_SENTENCE)
    questions = [part for part in sentences(said.asked) if part.endswith(("?", "？"))]
    question = tokens.tail(inline(questions[-1]), _LONGEST_QUESTION) if questions else ""
    return replace(said, text="" if _AUTOMATIC.match(text) else text, asked=question)


def find_own_notes(notes: str, episode: range, own: Container[int], is_group: bool) -> dict[int, str]:
    """A person's lines of an episode's notes, each under the first of their ``own`` positions that it cites.

    In a group, a line that also cites someone else may be about them, and is nobody's.
    """
    found: dict[int, str] = {}
    for line in notes.split("\n"):
        spans = _CITED_SPAN.findall(" ".join(CITATION.findall(line)))
        cited = [at for first, last in spans for at in episode if int(first) <= at <= int(last or first)]
        theirs = [at for at in cited if at in own]
        if theirs and (theirs == cited or not is_group):
            found[theirs[0]] = inline(f"{found.get(theirs[0], '')} {without_citations(line).lstrip('-* ')}")
    return found
