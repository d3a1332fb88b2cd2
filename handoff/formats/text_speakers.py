"""Telling a transcript's speakers from the labels that also open a line."""

from collections import Counter
from dataclasses import dataclass

from handoff.formats.names import ROLES, role_for

_LABEL_WORDS = """
    note notes warning error tip example examples summary title subject date time location attendees
    participants present agenda topic source url link step option todo ps p.s. update edit important output
    input result usage name version description status author from to cc re transcript meeting chapter section
    action decision pinned your the info debug file duration pros cons reason conclusion exported created
    license type id fix bug issue problem solution cause context goal plan next why hint caution reminder
    recommendation suggestion explanation expected actual before after also however thanks
"""
LABELS = frozenset(_LABEL_WORDS.split())
_TITLE_WORDS = {
    *("meeting", "sync", "standup", "call", "review", "interview", "episode", "session", "minutes"),
    *("notes", "transcript", "chat", "conversation", "log", "export", "report", "project"),
}
_PARTICLES = ("de", "van", "von", "der", "da", "di", "la", "bin", "al")


@dataclass(frozen=True)
class TurnHead:
    """The line that opens a turn."""

    line: int
    name: str
    words: str
    stamp: str


def states_role(name: str) -> bool:
    return name.lower() in ROLES or role_for(name) == "assistant"


def has_both_roles(names: set[str]) -> bool:
    has_user = any(ROLES.get(name.lower()) == "user" for name in names)
    return has_user and any(role_for(name) == "assistant" for name in names)


def third_parties(heads: list[TurnHead]) -> set[str]:
    """The assistant answers a person. A label in its reply is followed by the user's turn, or by nothing."""
    answered: set[str] = set()
    since_role: list[str] = []
    counts, after_reply = Counter(head.name for head in heads), False
    for head in heads:
        if not states_role(head.name):
            since_role.append(head.name)
            continue
        is_reply = role_for(head.name) == "assistant"
        answered |= {name for name in since_role if is_reply and (after_reply or counts[name] > 1)}
        since_role, after_reply = [], is_reply
    return {name for name in answered if not name.isupper() and is_name(name, 1)}


def is_name(name: str, count: int) -> bool:
    words = name.replace(",", " ").split()
    if name.lower() in ROLES:
        return True
    if words[0].lower() in LABELS or len(words) > 4:
        return False
    if count < 2 and _TITLE_WORDS.intersection(name.lower().split()):
        return False
    is_handle = len(words) == 1 and count > 1
    return is_handle or all(not word[0].islower() or word in _PARTICLES for word in words)
