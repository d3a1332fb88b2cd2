"""Sorting one agent's summaries and ledger into what was done, decided, failed and left open."""

import re
from collections.abc import Iterator, Sequence

from handoff.report import digest_calls as calls
from handoff.report import digest_talk as talk
from handoff.report import digest_wording as wording
from handoff.report.digest_evidence import LAST, DigestEvidence, DigestLine

_AFTER_THE_LEDGER = 2**40  # Among lines of one time, notes follow the messages that they sum up.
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


def sort_evidence(evidence: DigestEvidence) -> Iterator[DigestLine]:
    """The most telling first: a model's account, the ledger's facts, then quotations for what it lacks."""
    told = [
        DigestLine(part, text, LAST)
        for part, text in _read_brief(evidence.brief)
        if evidence.is_all_new or part == "open"
    ]
    if not any(line.part == "done" for line in told):
        told += _read_notes(evidence.notes)
    yield from told
    covered = {line.part for line in told}
    yield from calls.list_changed_files(evidence)
    yield from (actions := calls.list_actions(evidence))
    yield from calls.list_failures(evidence)
    if "done" not in covered:
        yield from talk.find_outcomes(evidence, has_acted=bool(actions))
    if "decided" not in covered:
        yield from talk.find_decisions(evidence)
    if "open" not in covered:
        yield from (DigestLine("open", text, LAST) for text in talk.find_open_work(evidence))


def _read_brief(brief: str) -> list[tuple[str, str]]:
    """An indented line is a detail: it joins a line that ends in a colon, and is otherwise left out."""
    found: list[tuple[str, str]] = []
    part, top_indent, takes_details = None, None, False
    for line in brief.splitlines():
        if heading := _HEADING.fullmatch(wording.BULLET.sub("", line)):
            part, line, top_indent = _BY_HEADING.get(heading[1].lower()), heading[2] or "", None
        elif line.startswith("#"):
            part = None
        text, indent = wording.BULLET.sub("", line).strip(), len(line) - len(line.lstrip())
        if not part or text.lower().rstrip(".") in ("", "none", "nothing"):
            continue
        if top_indent is None or indent <= top_indent:
            found.append((part, text))
            top_indent, takes_details = None if heading else indent, text.endswith(":")
        elif takes_details:
            found[-1] = (part, f"{found[-1][1]} {text}")
    return found


def _read_notes(notes: Sequence[tuple[float, str]]) -> Iterator[DigestLine]:
    """The newest first."""
    noted = [(at, line) for at, text in notes for line in text.splitlines()]
    for number, (at, line) in reversed(list(enumerate(noted))):
        text, place = wording.BULLET.sub("", line).strip(), (at, _AFTER_THE_LEDGER + number)
        if text.startswith("ORDER:"):
            yield DigestLine("decided", f"Standing order:{text.removeprefix('ORDER:')}", place)
        elif wording.TELLS_OF_A_DECISION.search(text):
            yield DigestLine("decided", text, place)
        elif wording.TELLS_OF_A_RECOVERY.search(text) or wording.TELLS_OF_A_REQUEST.search(text):
            continue
        elif text:
            yield DigestLine("failed" if wording.TELLS_OF_A_FAILURE.search(text) else "done", text, place)
