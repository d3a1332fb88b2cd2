"""The ledger: what code can know exactly about a history."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from handoff import calls, tokens
from handoff.document import Entry, Kind
from handoff.messages import Message, ToolCall
from handoff.summary.inherit import REQUEST_TOKENS, Heritage
from handoff.text import counted, identifiers, is_opaque, sentences
from handoff.wrapper import inline

_NAMES_A_CODE = re.compile(
    r"\b(?:id|code|number|ref|reference|reservation|booking|order|ticket|confirmation|value)s?\b",
    re.IGNORECASE,
)
_LONGEST_TYPED = 2000  # Characters.
_PLACE_IN_CODE = re.compile(r"\.[a-z]{1,4}[:#]L?\d|^\d{1,4}-\d{1,4}$|^\w*[=+]")
_LEAD_IN = re.compile(r"(?:[^\W\d][\w'’-]*[:;,]? ){1,4}[`\"'(*]*$")


def gist(text: str, limit: int) -> str:
    """How a reply opens, past any "Perfect!"."""
    opening = list(sentences(text[: limit * 20]))
    while len(opening) > 1 and opening[0].endswith("!") and len(opening[0].split()) < 3:
        del opening[0]
    return tokens.shorten(inline(" ".join(opening)), limit)


def _outcome(following: Sequence[Message]) -> str:
    """How the agent's turn after a request ended."""
    last = next((m for m in reversed(following) if m.role == "assistant" and (m.text or m.tool_calls)), None)
    if last is None:
        return "no reply"
    if last.tool_calls and (not last.text or last.tool_calls[-1].status != "ok"):
        return f"last call ({calls.status(last.tool_calls[-1])}): {calls.describe(last.tool_calls[-1], 20)}"
    return f"reply: {gist(last.text, 30)}"


def requests_in(messages: Sequence[Message]) -> Iterator[Entry]:
    asked = [
        number for number, message in enumerate(messages) if message.role == "user" and message.text.strip()
    ]
    for number, end in pairwise([*asked, len(messages)]):
        message = messages[number]
        text = inline(tokens.ends(message.text, REQUEST_TOKENS))
        yield Entry(
            kind="request",
            text=f"({message.who}) {text}" if message.speaker not in (None, "user") else text,
            note=_outcome(messages[number + 1 : end]),
            date=message.date,
            message=number,
        )


def _values(kind: Kind, text: str, number: int | None) -> Iterator[Entry]:
    """Identifiers, each with the words that lead up to it and say what it is."""
    end = 0
    for match in identifiers(text):
        value = match[0]
        start = max(end, text.rfind(" ", 0, max(match.start() - 50, 0)))
        lead_in = _LEAD_IN.search(text, start, match.start()) if is_opaque(value) else None
        note = re.sub(r"[`\"(*]", "", lead_in[0]).strip() if lead_in else ""
        if value.isalpha() and value.isupper():  # A booking code, or only an acronym?
            is_wanted = bool(_NAMES_A_CODE.search(text, max(match.start() - 80, 0), match.end() + 30))
        elif value.isalpha() and (not value[:2].islower() or len(value) < 7):
            is_wanted = False  # A brand, more likely than a name from a program.
        else:
            if not note and is_opaque(value) and value.isalnum():  # One of a list, perhaps.
                named = _NAMES_A_CODE.search(text, max(match.start() - 100, 0), match.start())
                note = named[0] if named else ""
            # A pasted report or an agent's prose is full of names and line numbers that mean nothing alone.
            is_reference = not is_opaque(value) or bool(_PLACE_IN_CODE.search(value))
            if kind == "given":
                is_wanted = len(text) <= _LONGEST_TYPED or not is_reference
            else:
                is_wanted = bool(note) and not is_reference and "/" not in value
        if is_wanted:
            yield Entry(kind=kind, text=value, note=note, message=number)
        end = match.end()


def _result_note(call: ToolCall) -> str:
    result = (call.result or "").strip()
    if call.status == "failed":
        return inline(tokens.ends(" / ".join(calls.error_lines(result, 2)) or result, 36))
    if calls.command(call) and not tokens.fits(result, 25):
        return ""
    return tokens.shorten(inline(result[:400]), 25)


def _call_entries(call: ToolCall) -> Iterator[Entry]:
    written = calls.files_written(call)
    if call.status == "ok":
        yield from (Entry(kind="changed", text=path) for path in written)
        yield from (Entry(kind="read", text=path) for path in calls.files_read(call))
    status, line = calls.status(call), calls.command(call)
    if line and not (call.status == "ok" and calls.files_read(call)):
        yield Entry(
            kind="command", text=inline(tokens.shorten(line, 60)), note=_result_note(call), status=status
        )
    elif call.status != "ok" or not (written or calls.is_lookup(call) or calls.todos(call) is not None):
        yield Entry(kind="action", text=calls.describe(call, 50), note=_result_note(call), status=status)


def _with_later_success(entries: Sequence[Entry], messages: Sequence[Message]) -> list[Entry]:
    """Mark each failed command that worked in the end, so that it does not read as a live problem."""
    worked = {
        calls.command(call): number
        for number, message in enumerate(messages)
        for call in message.tool_calls
        if call.status == "ok" and calls.command(call)
    }
    return [
        entry.model_copy(update={"note": f"{entry.note} (It worked later.)".lstrip()})
        if entry.status == "failed" and worked.get(entry.text, -1) > (entry.message or 0)
        else entry
        for entry in entries
    ]


def _with_age(todos: list[Entry], later_requests: int) -> list[Entry]:
    """An agent may leave its list behind, and then the items that look open may well be done."""
    first_open = next((entry for entry in todos if entry.status != "completed"), None)
    if not later_requests:
        return todos
    note = f"This list may be out of date: {counted(later_requests, 'request')} came after it."
    return [entry.model_copy(update={"note": note}) if entry is first_open else entry for entry in todos]


def _todo_list(messages: Sequence[Message]) -> list[Entry] | None:
    for number in reversed(range(len(messages))):
        for call in reversed(messages[number].tool_calls):
            if call.status != "failed" and (items := calls.todos(call)) is not None:
                date = messages[number].date
                entries = [
                    Entry(kind="todo", text=inline(text), status=status, date=date, message=number)
                    for text, status in items
                ]
                return _with_age(entries, sum(message.role == "user" for message in messages[number:]))
    return None


def _inherited(heritage: Heritage) -> Iterator[Entry]:
    """A seed lists only the requests and values that it does not quote, so its quotations are searched."""
    yield from heritage.ledger
    for entry in heritage.ledger:
        if entry.kind == "request":
            yield from _values("given", entry.text, None)
    for request in requests_in(heritage.turns):
        yield request.model_copy(update={"message": None})
    for turn in (*heritage.excerpts, *heritage.turns):
        yield from _values("given" if turn.role == "user" else "mentioned", turn.text, None)


def distinct(entries: Iterable[Entry]) -> list[Entry]:
    """Each fact once: a value where it first came up, and anything else where it last did."""
    kept: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        if entry.kind in ("given", "mentioned"):
            first = kept.get((entry.text,))
            if first is None or (first.kind, entry.kind) == ("mentioned", "given"):
                kept[(entry.text,)] = entry
        else:
            # Asking or acting twice is two events, but a command's last run is the one that counts.
            event = (entry.message, entry.note) if entry.kind in ("request", "action") else entry.status
            key = (entry.kind, entry.text, entry.by, event)
            kept.pop(key, None)
            kept[key] = entry
    return list(kept.values())


def build_ledger(messages: Sequence[Message], heritage: Heritage) -> list[Entry]:
    # Between named people with no agent present, a turn is not a request.
    has_agent = any(m.role == "assistant" or (m.role == "user" and m.speaker is None) for m in messages)
    own = list(requests_in(messages)) if has_agent else []
    for number, message in enumerate(messages):
        if message.role != "system":
            own += _values("given" if message.role == "user" else "mentioned", message.text, number)
        for call in message.tool_calls:
            place = {"date": message.date, "message": number}
            own += (entry.model_copy(update=place) for entry in _call_entries(call))
    own.sort(key=lambda entry: entry.message or 0)
    own = _with_later_success(own, messages)
    todos = _todo_list(messages)
    earlier = [entry for entry in _inherited(heritage) if entry.kind != "todo" or todos is None]
    return distinct([*earlier, *own, *(todos or [])])
