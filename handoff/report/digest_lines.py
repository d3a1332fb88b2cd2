"""Sorting one agent's summaries and ledger into what was done, decided, failed and left open."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

from handoff import lines, tokens
from handoff.document import Entry
from handoff.report import digest_wording as wording
from handoff.summary.orders import is_order
from handoff.text import counted

Line = tuple[str, str]  # The part, and the text.

_QUOTE_TOKENS, _MOST_FILES = 20, 8
_OPENING_SENTENCES = 3  # Where a message says what it is about. What follows is detail, or was pasted.
_TELLING_WORDS = 6  # A shorter sentence means little without its request.
_REQUESTS_TO_STALE = 3
_ANSWERS_BESIDE_WORK = 2  # Where work was done, more answers to questions would only bury it.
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
# These only ask whether something is there, and fail when it is not.
_PROBE = re.compile(r"(?:rg|grep|find|ls|which|cat|test|command -v|git grep|git config --get) |.* --help$")
_FOLDERS = re.compile(r"(?<!\S)(?:[A-Za-z]:|~)?[/\\]?(?:[\w.@-]+[/\\]){2,}(?=[\w.@-]+\.\w)")
_EXIT_CODE = re.compile(r"^Exit code \d+ (?=\S)")
_SPEAKER = re.compile(r"^\(([^()]{1,60})\) ")


@dataclass(frozen=True)
class DigestEvidence:
    """What the store has of one set of participants, for the time in question."""

    ledger: Sequence[Entry]
    todos: Sequence[Entry]  # The latest list, however old.
    notes: Sequence[str]  # The model's, in time order.
    brief: str  # Empty unless it knows the latest messages.
    is_all_new: bool  # Whether the brief covers only the time in question.


def sort_evidence(evidence: DigestEvidence) -> Iterator[Line]:
    """A model's account comes first. The ledger adds its exact facts, and whatever part the account lacks."""
    told = [line for line in _read_brief(evidence.brief) if evidence.is_all_new or line[0] == "open"]
    if not any(part == "done" for part, _ in told):
        told += _read_notes(evidence.notes)
    yield from told
    covered = {part for part, _ in told}
    newest_first = evidence.ledger[::-1]
    requests = [entry for entry in newest_first if entry.kind == "request"]
    if paths := list(
        dict.fromkeys(PureWindowsPath(one.text).name for one in newest_first if one.kind == "changed")
    ):
        more = f" and {len(paths) - _MOST_FILES} more" if len(paths) > _MOST_FILES else ""
        yield "done", f"Changed {', '.join(paths[:_MOST_FILES])}{more}"
    yield from (("failed", text) for text in _find_failures(newest_first))
    if "done" not in covered:
        yield from _find_outcomes(requests)
    if "decided" not in covered:
        yield from (("decided", text) for request in requests for text in _find_decisions(request))
    if "open" not in covered:
        yield from (("open", text) for text in _find_open_work(evidence, requests))


def _read_brief(brief: str) -> list[Line]:
    """An indented line is a detail: it joins a line that ends in a colon, and is otherwise left out."""
    found: list[Line] = []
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


def _read_notes(notes: Sequence[str]) -> Iterator[Line]:
    for line in reversed("\n".join(notes).splitlines()):
        text = wording.BULLET.sub("", line).strip()
        if text.startswith("ORDER:"):
            yield "decided", f"Standing order:{text.removeprefix('ORDER:')}"
        elif wording.TELLS_OF_A_DECISION.search(text):
            yield "decided", text
        elif wording.TELLS_OF_A_RECOVERY.search(text) or wording.TELLS_OF_A_REQUEST.search(text):
            continue
        elif text:
            yield "failed" if wording.TELLS_OF_A_FAILURE.search(text) else "done", text


def _quote_start(text: str) -> str:
    return re.sub(r"[.,;:]…$", "…", tokens.shorten(wording.remove_markup(text), _QUOTE_TOKENS))


def _reply_to(request: Entry) -> list[str]:
    is_answered = request.note.startswith("reply: ")
    return wording.prose_sentences(request.note.removeprefix("reply: ")) if is_answered else []


def _find_failures(newest_first: Sequence[Entry]) -> Iterator[str]:
    """A command that was tried again and again is given once. A call that the user refused never ran."""
    alike: dict[tuple[str, ...], Entry] = {}
    for entry in newest_first:
        if entry.status != "failed" or entry.kind == "todo" or entry.note.endswith(lines.WORKED_LATER):
            continue
        is_probe = entry.kind == "command" and _PROBE.match(entry.text) and "&&" not in entry.text
        if not is_probe and not wording.IS_A_REFUSAL.search(entry.note):
            alike.setdefault((*entry.text.split()[:2], entry.note), entry)
    return map(_describe_failure, alike.values())


def _describe_failure(entry: Entry) -> str:
    """Folders and an exit code would take the room of the file's name and the error's words."""
    what, why = _FOLDERS.sub("", entry.text), _EXIT_CODE.sub("", entry.note)
    return f"{_quote_start(what)} → {why or 'failed'}"


def _find_outcomes(requests: Sequence[Entry]) -> Iterator[Line]:
    """Replies that report work, and then those that answer a request. Mere talk shows if there is no more."""
    answers, talk, has_work = [], [], False
    for request in requests:
        opening = _reply_to(request)[:_OPENING_SENTENCES]
        stated = [
            one for one in opening if not one.endswith(("?", ":")) and not wording.IS_FILLER.search(one)
        ]
        if not stated:
            continue
        asked = _quote_start(request.text.removeprefix("(task) "))
        exchange, request_words = f"{asked} → {stated[0]}", len(request.text.split())
        if wording.GIVES_UP.search(stated[0]):
            yield "failed", exchange
        elif any(wording.REPORTS_WORK.search(one) for one in (opening[0], stated[0])):
            has_work = True
            stands_alone = len(stated[0].split()) >= _TELLING_WORDS and not stated[0].startswith("All ")
            is_request_needless = request_words < 3 or any(_find_decisions(request))
            yield "done", stated[0] if stands_alone or is_request_needless else exchange
        elif (
            request_words >= _TELLING_WORDS and stated[0] == opening[0] and not any(_find_decisions(request))
        ):
            answers.append(exchange)
        elif request_words > 1:
            talk.append(exchange)
    yield from (("done", text) for text in (answers[:_ANSWERS_BESIDE_WORK] if has_work else answers or talk))


def _find_decisions(request: Entry) -> Iterator[str]:
    """Each is a quotation, with who said it."""
    reply = _reply_to(request)
    for sentence in reply:
        if wording.AGENT_CHOOSES.search(sentence):
            yield f"Agent: “{sentence}”"
    named = _SPEAKER.match(request.text)
    speaker, text = (named[1], request.text[named.end() :]) if named else ("User", request.text)
    if speaker == "task":  # Another agent's instructions for one piece of work.
        return
    if reply and wording.AGENT_AGREES.search(reply[0]):
        yield f"{speaker}, and the agent agreed: “{wording.remove_markup(text)}”"
        return
    for sentence in wording.prose_sentences(text)[:_OPENING_SENTENCES]:
        if is_order(sentence) or wording.is_users_choice(sentence):
            yield f"{speaker}: “{sentence}”"


def _find_open_work(evidence: DigestEvidence, requests: Sequence[Entry]) -> Iterator[str]:
    if requests and not requests[0].note.startswith("reply: "):
        yield f"Not answered: {requests[0].text}"
    elif requests and (reply := _reply_to(requests[0])) and reply[-1].endswith("?"):
        yield f"The agent asks: “{reply[-1]}”"
    todos = [todo for todo in evidence.todos if todo.status not in ("completed", "planned")]
    if todos and _was_left_behind(todos[0], evidence.ledger):
        yield f"An older to-do list has {counted(len(todos), 'item')} unticked, perhaps done since."
    else:
        yield from (todo.text for todo in todos)


def _was_left_behind(todo: Entry, ledger: Sequence[Entry]) -> bool:
    later = [entry for entry in ledger if (entry.message or 0) > (todo.message or 0)]
    return sum(entry.kind == "request" for entry in later) >= _REQUESTS_TO_STALE
