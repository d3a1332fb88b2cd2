"""The ledger: what code can know exactly about a history.

``entries_in`` reads messages as they come, so a store can keep its result. ``settle_ledger`` then makes one
bounded ledger of all the entries, whether they came from a file at once or from a store over many nights.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from handoff import calls, tokens
from handoff.document import Entry
from handoff.lines import WORKED_LATER
from handoff.messages import Message, ToolCall
from handoff.summary.values import given_values
from handoff.text import counted
from handoff.wrapper import inline

LIMITS = {
    "request": 300,
    "changed": 2000,
    "read": 100,
    "command": 100,
    "action": 300,
    "failure": 200,
    "todo": 100,
    "given": 300,
    "mentioned": 100,
}
"""How many of the latest entries a ledger keeps on each shelf."""

_REQUEST_TOKENS, _COMMAND_TOKENS, _ACTION_TOKENS, _ERROR_TOKENS, _RESULT_TOKENS = 160, 50, 36, 36, 20
_REPLY_CHARACTERS = 3000
_FEW = 20
_CHEER = re.compile(  # Not any exclamation: "Deploy failed!" is the news.
    r"\A(?:\s*(?:perfect|great|excellent|awesome|good|nice|sure|absolutely|certainly|of course|ok(?:ay)?"
    r"|alright|got it|thanks|thank you|wow|hi|hey|hello)(?: [^\s!]{1,20})?!\s+(?=\S))+",
    re.IGNORECASE,
)


def shelf_of(entry: Entry) -> str:
    """Failures are bounded apart, so that many successes cannot push one out."""
    return "failure" if entry.has_failed else entry.kind


def identity_of(entry: Entry) -> tuple[object, ...]:
    """Asking or acting twice is two events, but of a command, a file or a value there is one entry."""
    if entry.kind in ("given", "mentioned"):
        return ("value", entry.text)
    if entry.kind == "request":
        return (entry.kind, entry.text, entry.by, entry.message)
    event = (entry.message, entry.note, entry.times) if entry.kind == "action" else None
    return (entry.kind, entry.digest or entry.text, entry.by, entry.status, event)


def _describe_ending(reply: Message | None) -> str:
    """How the agent's turn after a request ended."""
    if reply is None:
        return "no reply"
    if reply.tool_calls and (not reply.text or reply.tool_calls[-1].status != "ok"):
        last = reply.tool_calls[-1]
        return f"last call ({calls.status(last)}): {calls.describe(last, _RESULT_TOKENS)}"
    said = filter(None, map(inline, _CHEER.sub("", reply.text[:_REPLY_CHARACTERS]).splitlines()))
    return "reply: " + "\n".join(said) + ("…" if len(reply.text) > _REPLY_CHARACTERS else "")


def request_entry(request: Message, number: int | None, reply: Message | None) -> Entry:
    text = "\n".join(filter(None, map(inline, tokens.ends(request.text, _REQUEST_TOKENS).split("\n"))))
    text = (
        text
        if request.speaker in (None, "user") or text.startswith(f"({request.who})")
        else f"({request.who}) {text}"
    )
    return Entry(kind="request", text=text, note=_describe_ending(reply), date=request.date, message=number)


def _result_note(call: ToolCall) -> str:
    result = (call.result or "").strip()
    if call.status == "failed":
        return inline(tokens.ends(" / ".join(calls.error_lines(result, 2)) or result, _ERROR_TOKENS))
    if calls.command(call) and not tokens.fits(result, _RESULT_TOKENS):
        return ""
    return tokens.shorten(inline(result[:400]), _RESULT_TOKENS)


def call_entry(call: ToolCall) -> Entry | None:
    """The entry for a command or an action. A lookup has none, nor has an edit that worked."""
    status, line = calls.status(call), calls.command(call)
    if line and not (call.status == "ok" and calls.files_read(call)):
        text = inline(tokens.ends(line, _COMMAND_TOKENS))
        digest = hashlib.sha256(inline(line).encode()).hexdigest()[:8] if "[…]" in text else ""
        return Entry(kind="command", text=text, note=_result_note(call), status=status, digest=digest)
    if calls.is_lookup(call) or (
        call.status == "ok" and (calls.files_written(call) or calls.todos(call) is not None)
    ):
        return None
    return Entry(
        kind="action", text=calls.describe(call, _ACTION_TOKENS), note=_result_note(call), status=status
    )


def _call_entries(message: Message) -> Iterator[Entry]:
    todos = None
    for call in message.tool_calls:
        if call.status == "ok":
            yield from (Entry(kind="changed", text=path) for path in calls.files_written(call))
            yield from (Entry(kind="read", text=path) for path in calls.files_read(call))
        if entry := call_entry(call):
            yield entry
        if call.status != "failed" and (items := calls.todos(call)) is not None:
            todos = items or [("", "completed")]  # An emptied list must still replace the one before.
    yield from (Entry(kind="todo", text=inline(text), status=status) for text, status in todos or ())


def count_repeats(entries: Iterable[Entry]) -> list[Entry]:
    """Equal actions of one message or one seed, as one entry with their count. Or they would pass for one."""
    entries = list(entries)
    times = Counter[Entry]()
    for entry in (one for one in entries if one.kind == "action"):
        times[entry.model_copy(update={"date": None})] += entry.times

    def counted_entry(entry: Entry) -> Entry:
        return entry.model_copy(update={"times": times[entry.model_copy(update={"date": None})]})

    return [counted_entry(one) if one.kind == "action" else one for one in entries]


def _is_reply(message: Message) -> bool:
    return (
        message.role == "assistant"
        and message.speaker != "subagent"
        and bool(message.text or message.tool_calls)
    )


def entries_in(
    messages: Mapping[int, Message], has_agent: bool = True, open_request: Entry | None = None
) -> list[Entry]:
    """The entries of one conversation's messages, in order.

    Between named people with no agent present, a turn is not a request. ``open_request`` is the last one
    before these messages: if they go on answering it, it comes first, with its new outcome.
    """
    entries: list[Entry] = [open_request] if open_request else []
    replies: dict[int, Message] = {}  # The last one to each request, by the request's place.
    asked = 0 if open_request else None
    for number, message in messages.items():
        if message.role == "user" and message.text.strip():
            if has_agent:
                asked = len(entries)
                entries.append(request_entry(message, number, None))
            entries += given_values(message.text, number)
        elif _is_reply(message) and asked is not None:
            replies[asked] = message
        place = {"date": message.date, "message": number}
        entries += (entry.model_copy(update=place) for entry in count_repeats(_call_entries(message)))
    for at, reply in replies.items():
        entries[at] = entries[at].model_copy(update={"note": _describe_ending(reply)})
    return entries[1:] if open_request and 0 not in replies else entries


def distinct_entries(entries: Iterable[Entry]) -> list[Entry]:
    """Each fact once: a value where it first came up, and anything else where it last did."""
    kept: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        key = identity_of(entry)
        if key[0] != "value" or (key in kept and (kept[key].kind, entry.kind) == ("mentioned", "given")):
            kept.pop(key, None)
        kept.setdefault(key, entry)
    return list(kept.values())


def _mark_later_successes(entries: Sequence[Entry]) -> Iterator[Entry]:
    """A failed command or edit that worked in the end must not read as a live problem."""
    worked = {
        entry.digest or entry.text: at
        for at, entry in enumerate(entries)
        if (entry.kind, entry.status) == ("command", "ok")
    }
    changed = {entry.text: at for at, entry in enumerate(entries) if entry.kind == "changed"}
    for at, entry in enumerate(entries):
        is_edit = entry.kind == "action"  # Its text is the tool's name, and then the file's.
        later = (
            changed.get(entry.text.partition(" ")[2]) if is_edit else worked.get(entry.digest or entry.text)
        )
        if entry.status == "failed" and (later or 0) > at:
            note = f"{entry.note.removesuffix(WORKED_LATER).strip()} {WORKED_LATER}".lstrip()
            entry = entry.model_copy(update={"note": note})
        yield entry


def _latest_list(entries: Sequence[Entry], is_plan: bool) -> list[Entry]:
    """An agent may leave its list behind, and then the items that look open may well be done."""
    places = [
        at for at, one in enumerate(entries) if one.kind == "todo" and (one.status == "planned") == is_plan
    ]
    if not places:
        return []
    latest = entries[places[-1]].message
    todos = [entries[at] for at in places if entries[at].message == latest and entries[at].text]
    later = sum(entry.kind == "request" and entry.message is not None for entry in entries[places[-1] :])
    first_open = next((at for at, entry in enumerate(todos) if entry.status != "completed"), None)
    if later and latest is not None and first_open is not None:
        how_many = counted(later, "request") if later <= _FEW else "many requests"
        note = f"This list may be out of date: {how_many} came after it."
        todos[first_open] = todos[first_open].model_copy(update={"note": note})
    return todos


def _keep_the_latest_todos(entries: Sequence[Entry]) -> list[Entry]:
    """The last approved plan stands beside the last to-do list, until a list that followed it is all done."""
    plan, todos = _latest_list(entries, is_plan=True), _latest_list(entries, is_plan=False)
    if plan and todos and (todos[0].message or 0) > (plan[0].message or 0):
        plan = [] if all(entry.status == "completed" for entry in todos) else plan
    return [*(entry for entry in entries if entry.kind != "todo"), *plan, *todos]


def fold_actions(actions: Sequence[Entry]) -> Entry:
    """One entry for many calls to one tool: the last, with their count."""
    return actions[-1].model_copy(update={"times": sum(action.times for action in actions)})


def _within_limits(entries: Sequence[Entry]) -> list[Entry]:
    """The first request and what was inherited stay too. Older actions are folded by tool, not lost."""
    over = Counter(map(shelf_of, entries))
    over.subtract(LIMITS)
    first_request = next((entry for entry in entries if entry.kind == "request"), None)
    kept, folded = [], dict[tuple[str | None, str], list[Entry]]()
    for entry in entries:
        over[shelf := shelf_of(entry)] -= 1
        if over[shelf] < 0 or entry is first_request or (entry.message is None and shelf != "request"):
            kept.append(entry)
        elif shelf == "action":
            folded.setdefault((entry.by, entry.tool), []).append(entry)
    return [*map(fold_actions, folded.values()), *kept]


def settle_ledger(entries: Iterable[Entry]) -> list[Entry]:
    """One agent's ledger, from its entries in order: the inherited ones first."""
    marked = list(_mark_later_successes(distinct_entries(entries)))
    return _within_limits(_keep_the_latest_todos(marked))


def todo_list(messages: Sequence[Message]) -> list[Entry]:
    """Only the to-dos of a ledger, which is quicker than all of it."""
    planning = {
        n: one
        for n, one in enumerate(messages)
        if any(calls.todos(call) is not None for call in one.tool_calls)
    }
    return [entry for entry in settle_ledger(entries_in(planning)) if entry.kind == "todo"]
