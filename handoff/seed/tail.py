"""The last messages in a seed, and the latest results that tools returned."""

from collections.abc import Iterator

from handoff import calls, lines, tokens
from handoff.document import Source
from handoff.messages import Message, ToolCall
from handoff.seed import policy
from handoff.seed.draft import Draft, Turn
from handoff.seed.policy import DATE_TOKENS, HEADING_TOKENS, LABEL_TOKENS, Shares
from handoff.tail import anchors
from handoff.text import counted
from handoff.wrapper import escape, inline, quote

_CALL_TOKENS, _RESULT_TOKENS, _NOTICE_TOKENS = 50, 30, 150
_LEAST_TOKENS = 12  # Of a message.
_LEAST_RESULT = 60
_LATEST_RESULTS, _REQUESTS_BACK = 12, 2


def _call_line(draft: Draft, call: ToolCall, result: str | None = None) -> str:
    """A command or an action is written as the ledger would, so that the next export reads its outcome."""
    relative, command = draft.record.relative, calls.command(call)
    is_edit = bool(calls.files_written(call)) and not command
    said = (call.result or "").strip()
    if call.status == "ok" and (is_edit or calls.todos(call) is not None or calls.files_read(call)):
        said = ""
    gist = "" if result else " / ".join(calls.error_lines(said, 2) if call.status == "failed" else ()) or said
    is_plain = call.status == "ok" and (is_edit or calls.todos(call) is not None)
    if is_plain or (calls.is_lookup(call) and (call.status == "ok" or not command)):
        start = f"Tool call ({calls.status(call)})"
    else:
        start = f"- {lines.EVENTS['command' if command else 'action']} ({calls.status(call)})"
    what = tokens.ends(command, _CALL_TOKENS) if command else calls.describe(call, _CALL_TOKENS)
    line = f"{start}: {lines.field(relative(what))}"
    if result:
        return f"{line}\n{quote(result)}"
    return f"{line}{lines.ARROW}{lines.field(relative(tokens.ends(gist, _RESULT_TOKENS)))}" if gist else line


def write_turn(draft: Draft, number: int, turn: Turn) -> str:
    message = draft.record.messages[number]
    prose = lines.escape_ledger_lines(escape(turn.text))
    said = f"\n{quote(turn.text)}" if message.role == "system" else f" {prose}".rstrip()
    who = f"notice ({message.who})" if message.role == "system" else message.who
    made = (
        [
            _call_line(draft, call, draft.results.get((number, at)))
            for at, call in enumerate(message.tool_calls)
        ]
        if turn.shows_calls
        else []
    )
    if message.tool_calls and not turn.shows_calls:
        made = [f"Tool calls: {counted(len(message.tool_calls), 'call')}, not shown."]
    return "\n".join([f"{lines.field(who)}:{said}", *made])


def write_results(draft: Draft) -> Iterator[str]:
    """Those whose calls are not among the last messages."""
    for (number, at), result in sorted(draft.results.items()):
        if not (number in draft.tail and draft.tail[number].shows_calls):
            call = draft.record.messages[number].tool_calls[at]
            what = draft.record.relative(calls.describe(call, _CALL_TOKENS))
            yield f"{draft.record.label(number)} tool result: {what}\n{quote(result)}"


def _add_turn(draft: Draft, number: int, turn: Turn) -> bool:
    if is_paid := draft.pay(write_turn(draft, number, turn), LABEL_TOKENS):
        draft.tail[number] = turn
    return is_paid


def _is_being_worked_on(request: int, turns: dict[int, Message]) -> bool:
    last = next(reversed(turns))
    return last == request or bool(turns[last].tool_calls)


def add_anchors(draft: Draft, source: Source, budget: int, shares: Shares) -> None:
    """The latest request and the last reply: whole if they fit their share, or else their start and end."""
    turns = draft.record.turns_of(source)
    numbers = anchors(turns)
    draft.left -= HEADING_TOKENS + DATE_TOKENS if numbers else 0
    for place, number in enumerate(numbers):
        message = turns[number]
        request_share = shares.open_request if _is_being_worked_on(number, turns) else shares.last_request
        share = shares.last_reply if message.role == "assistant" else request_share
        limit = min(
            max(int(budget * share), 2 * _LEAST_TOKENS),
            draft.left // (len(numbers) - place) - 3 * LABEL_TOKENS,
        )
        if limit >= _LEAST_TOKENS:
            text = tokens.ends(
                draft.without_orders(message.text.strip())
                if message.role == "user"
                else message.text.strip(),
                limit,
            )
            # Parallel calls are shown all together or not at all.
            shown = write_turn(draft, number, Turn("", shows_calls=True))
            if not (
                tokens.fits(shown, int(budget * policy.CALLS_OF_A_TURN))
                and _add_turn(draft, number, Turn(text, True))
            ):
                _add_turn(draft, number, Turn(text, False))


def lengthen_anchors(draft: Draft, source: Source) -> None:
    """Give more of a request or a reply that was cut."""
    turns = draft.record.turns_of(source)
    for number in (number for number in anchors(turns) if number in draft.tail):
        old = draft.tail[number]
        if "[…]" in old.text and draft.left > 2 * _LEAST_TOKENS:
            had = tokens.count(old.text)
            text = tokens.ends(turns[number].text.strip(), had + draft.left - _LEAST_TOKENS)
            draft.left -= tokens.count(escape(text)) - had
            draft.note(text)
            draft.tail[number] = old._replace(text=text)


def _recent_turns(draft: Draft, source: Source, limit: int, since: int = 0) -> tuple[dict[int, Turn], bool]:
    """The last messages that fit in ``limit`` tokens, and whether that is all of them."""
    found: dict[int, Turn] = {}
    for number, message in reversed(draft.record.turns_of(source).items()):
        if number in draft.tail or number < since:
            continue
        if len(message.text) > limit * 40 and message.role != "system":
            return found, False
        text = message.text.strip()
        turn = Turn(
            calls.clip(text, _NOTICE_TOKENS) if message.role == "system" else draft.without_orders(text), True
        )
        if (limit := limit - tokens.count(write_turn(draft, number, turn)) - LABEL_TOKENS) < 0:
            # The request does not fit, so its reply goes too: the story will give both.
            if message.role == "user" and number in draft.record.requests:
                found.pop(number + 1, None)
            return found, False
        found[number] = turn
    return found, True


def add_recent_turns(draft: Draft, source: Source, limit: int) -> None:
    for number, turn in _recent_turns(draft, source, min(limit, draft.left))[0].items():
        _add_turn(draft, number, turn)


def add_whole_history(draft: Draft, source: Source, limit: int, since: int = 0) -> bool:
    """Give every message from ``since`` on, if they all fit: no summary would be better."""
    turns, is_whole = _recent_turns(draft, source, min(limit, draft.left), since)
    for number, turn in turns.items() if is_whole else ():
        _add_turn(draft, number, turn)
    return is_whole


def _latest_results(draft: Draft, source: Source, records_only: bool) -> list[tuple[tuple[int, int], str]]:
    """The newest first, and each call once. A file can be read again, and an edit's result says nothing."""
    found: dict[tuple[str, str], tuple[tuple[int, int], str]] = {}
    failed: set[tuple[str, str]] = set()
    requests = 0
    # If files were changed, a JSON result is a tool's metadata, and not data such as a booking.
    keeps_records = all(entry.kind != "changed" for entry in draft.record.document.ledger)
    for number, message in reversed(draft.record.turns_of(source).items()):
        requests += message.role == "user"
        records_only = records_only or requests >= _REQUESTS_BACK  # Older output may be out of date.
        for at, call in reversed(list(enumerate(message.tool_calls))):
            result = (call.result or "").strip()
            is_record = keeps_records and result.startswith(("{", "[{", "[[")) and not calls.command(call)
            is_telling = is_record or not (records_only or (calls.is_lookup(call) and calls.command(call)))
            touches_files = calls.files_read(call) or (calls.files_written(call) and not calls.command(call))
            key = (call.name, calls.command(call) or call.arguments_text)
            if call.status != "ok":
                failed.add(key)  # What it returned when it last worked no longer holds.
            elif result and is_telling and not (key in failed or touches_files) and calls.todos(call) is None:
                found.setdefault(key, ((number, at), result))
        if len(found) >= _LATEST_RESULTS:
            break
    return [(place, result) for place, result in found.values() if place not in draft.results]


def add_results(draft: Draft, source: Source, records_only: bool = False) -> None:
    """The latest things that tools returned: first those that fit whole, then the ends of the others."""
    most = int(draft.budget * policy.ONE_RESULT)
    results = [
        (place, draft.record.relative(text)) for place, text in _latest_results(draft, source, records_only)
    ]
    for (number, at), result in sorted(results, key=lambda item: not tokens.fits(item[1], most)):
        is_shown = number in draft.tail and draft.tail[number].shows_calls
        call = draft.record.messages[number].tool_calls[at]
        markup = 0 if is_shown else tokens.count(calls.describe(call, _CALL_TOKENS)) + 2 * LABEL_TOKENS
        markup += HEADING_TOKENS * (not draft.results)
        limit = min(most, draft.left - markup)
        if not tokens.fits(result, limit):
            result = calls.clip(result, limit * 3 // 4) if limit >= _LEAST_RESULT else ""
        if result and not draft.says(inline(result)) and draft.pay(quote(result), markup):
            draft.results[number, at] = result
