"""The last messages in a seed."""

from handoff import calls, lines, tokens
from handoff.document import Source
from handoff.messages import INHERITED, Message
from handoff.seed.draft import Draft
from handoff.seed.rules import HEADING_TOKENS
from handoff.tail import anchors
from handoff.text import counted
from handoff.wrapper import escape, quote

_LABEL_TOKENS = 5
_DATE_TOKENS = 7


def _tool_calls(message: Message, budget: int) -> list[str]:
    return [calls.render(call, max(budget // 50, 20), max(budget // 40, 20)) for call in message.tool_calls]


def _turn(message: Message, text: str, shown_calls: list[str]) -> str:
    said = f"\n{quote(text)}" if message.role == "system" else f" {escape(text)}".rstrip()
    who = f"notice ({message.who})" if message.role == "system" else message.who
    return "\n".join([f"{lines.field(who)}:{said}", *shown_calls])


def render(message: Message, text: str, budget: int) -> str:
    """A turn with its tool calls, clipped to suit a seed of ``budget`` tokens."""
    return _turn(message, text, _tool_calls(message, budget))


def _own(draft: Draft, source: Source) -> dict[int, Message]:
    return {
        number: message
        for number, message in draft.index.messages.items()
        if source.start <= number < source.end
        and not message.is_system_prompt
        and message.speaker != INHERITED
    }


def add_anchors(draft: Draft, source: Source, budget: int) -> None:
    """The latest request and the last reply: whole if they fit their share, or else their start and end."""
    messages = _own(draft, source)
    numbers = anchors(messages)
    if numbers:
        draft.left -= HEADING_TOKENS + _DATE_TOKENS
    for place, number in enumerate(numbers):
        message = messages[number]
        is_reply = message.role == "assistant" or place == len(numbers) - 1
        limit = min(budget // (4 if is_reply else 6), draft.left // (len(numbers) - place) - 15)
        if limit < 8:
            continue
        text = tokens.ends(message.text.strip(), limit)
        shown = _tool_calls(message, budget)
        # Parallel calls are shown all together or not at all.
        unshown = [f"Tool calls: {counted(len(shown), 'call')}, not shown."] if shown else []
        for shown_calls in ([shown] if tokens.fits("\n".join(shown), budget // 8) else []) + [unshown]:
            if draft.pay(turn := _turn(message, text, shown_calls), _LABEL_TOKENS):
                draft.tail[number] = turn
                break


def _recent(draft: Draft, source: Source, budget: int, limit: int) -> tuple[dict[int, str], bool]:
    """The last messages that fit in ``limit`` tokens, and whether that is all of them."""
    turns: dict[int, str] = {}
    for number, message in reversed(_own(draft, source).items()):
        if number in draft.tail or not (message.text or message.tool_calls):
            continue
        text = message.text.strip()
        text = calls.clip(text, budget // 20) if message.role == "system" else draft.without_standing(text)
        turn = render(message, text, budget)
        if not tokens.fits(turn, limit - _LABEL_TOKENS):
            if message.role == "user":  # The ledger gives a request with its reply.
                turns.pop(number + 1, None)
            return turns, False
        limit -= tokens.count(turn) + _LABEL_TOKENS
        turns[number] = turn
    return turns, True


def add_recent(draft: Draft, source: Source, budget: int, limit: int) -> None:
    """A short history is given whole, as no summary would be better. Of a long one, ``limit`` tokens."""
    turns, is_whole = _recent(
        draft, source, budget, min(budget // 2, draft.left * budget // draft.budget * 2 // 3)
    )
    if not is_whole or draft.index.document.messages is None:
        turns, _ = _recent(draft, source, budget, limit)
    _add(draft, turns)


def _add(draft: Draft, turns: dict[int, str]) -> None:
    for number, turn in turns.items():
        if not draft.pay(turn, _LABEL_TOKENS):
            break
        draft.tail[number] = turn


def extend(draft: Draft, source: Source, budget: int) -> None:
    """Reach further back, and take back what the ledger and the excerpts said of those messages."""
    turns, _ = _recent(draft, source, budget, draft.left * budget // draft.budget)
    _add(draft, turns)
    units = draft.index.units
    for at in [at for at in draft.excerpts if units[at].text in draft.tail.get(units[at].message, "")]:
        del draft.excerpts[at]
        draft.left += tokens.count(units[at].text)
    for place in [place for place, entry in draft.ledger.items() if draft.has_in_tail(entry)]:
        draft.left += tokens.count(lines.event_line(draft.ledger.pop(place), with_date=False))
