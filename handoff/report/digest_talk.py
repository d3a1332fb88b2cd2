"""A digest's quotations of requests and replies, which stand in for a model's account."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from handoff.document import Entry
from handoff.report import digest_wording as wording
from handoff.report.digest_evidence import FIRST, DigestEvidence, DigestLine, Place
from handoff.summary.orders import is_order
from handoff.text import counted

_OPENING_SENTENCES = 3  # Where a message says what it is about. What follows is detail, or was pasted.
_TELLING_WORDS = 6  # A shorter sentence means little without its request.
_REQUESTS_TO_STALE = 3
_ANSWERS_BESIDE_WORK = 2  # Where work was done, more answers to questions would only bury it.
_SPEAKER = re.compile(r"^\(([^()]{1,60})\) ")
_REPLY, _CALL_WORKED = "reply: ", "last call (ok): "  # How the ledger tells of a turn's end.


@dataclass
class _RequestTurn:
    request: Entry
    reply: list[str]  # The sentences of the agent's closing message.
    asked: Place
    ended: Place  # Just after its last call.
    action_statuses: set[str | None] = field(default_factory=set)

    @property
    def speaker(self) -> str:
        return named[1] if (named := _SPEAKER.match(self.request.text)) else "User"

    @property
    def words(self) -> str:
        return _SPEAKER.sub("", self.request.text)


def _list_turns(evidence: DigestEvidence) -> list[_RequestTurn]:
    """Newest first."""
    turns: list[_RequestTurn] = []
    for place, entry in evidence.ledger:
        if entry.kind == "request":
            is_answered = entry.note.startswith(_REPLY)
            reply = wording.prose_sentences(entry.note.removeprefix(_REPLY)) if is_answered else []
            turns.append(_RequestTurn(entry, reply, place, place))
        if turns:
            turns[-1].ended = max(turns[-1].ended, (place[0], place[1] + 0.5))
        if turns and entry.kind == "action":
            turns[-1].action_statuses.add(entry.status)
    return turns[::-1]


def find_outcomes(evidence: DigestEvidence, has_acted: bool) -> Iterator[DigestLine]:
    """Replies that report work, and then those that answer a request. Mere talk shows if there is no more."""
    answers, talk, has_work, has_declined = [], [], has_acted, False
    turns = _list_turns(evidence)
    last_action = next((turn.asked for turn in turns if "ok" in turn.action_statuses), FIRST)
    for turn in turns:
        opening = turn.reply[:_OPENING_SENTENCES]
        stated = [one for one in opening if wording.is_statement(one)]
        if not stated:
            continue
        asked = wording.quote_start(turn.request.text.removeprefix("(task) "))
        exchange, request_words = f"{asked} → {stated[0]}", len(turn.request.text.split())
        is_a_choice = any(_quote_decisions(turn))
        if wording.GIVES_UP.search(stated[0]):
            yield DigestLine("failed", exchange, turn.ended)
        elif any(wording.REPORTS_WORK.search(one) for one in (opening[0], stated[0])):
            has_work = True
            stands_alone = len(stated[0].split()) >= _TELLING_WORDS and not stated[0].startswith("All ")
            is_request_needless = stands_alone or request_words < 3 or is_a_choice
            yield DigestLine("done", stated[0] if is_request_needless else exchange, turn.ended)
        elif refusal := next(filter(wording.DECLINES.search, stated), None):
            if not has_declined:  # The latest only, as people ask again and again.
                yield DigestLine("decided", f"Agent: “{refusal}”", turn.ended)
            has_declined = True
        elif turn.asked < last_action or not _is_answered(turn, stated[0]):
            continue  # Talk before an action only led up to it.
        elif request_words >= _TELLING_WORDS and stated[0] == opening[0] and not is_a_choice:
            answers.append(DigestLine("done", exchange, turn.ended))
        elif request_words > 1:
            talk.append(DigestLine("done", exchange, turn.ended))
    yield from answers[:_ANSWERS_BESIDE_WORK] if has_work else answers or ([] if has_declined else talk)


def _is_answered(turn: _RequestTurn, statement: str) -> bool:
    is_setback = turn.action_statuses == {"failed"} or wording.REGRETS.search(statement)
    asks_back = any(map(wording.NEEDS_MORE_TO_GO_ON.search, turn.reply))
    return not (is_setback or asks_back or wording.is_courtesy(turn.words))


def find_decisions(evidence: DigestEvidence) -> Iterator[DigestLine]:
    for turn in _list_turns(evidence):
        for text in _quote_decisions(turn):
            yield DigestLine("decided", text, turn.ended if text.startswith("Agent: ") else turn.asked)


def _quote_decisions(turn: _RequestTurn) -> Iterator[str]:
    """Each is a quotation, with who said it."""
    for sentence in turn.reply:
        if wording.AGENT_CHOOSES.search(sentence):
            yield f"Agent: “{sentence}”"
    if turn.speaker == "task":  # Another agent's instructions for one piece of work.
        return
    if turn.reply and wording.AGENT_AGREES.search(turn.reply[0]):
        yield f"{turn.speaker}, and the agent agreed: “{wording.remove_markup(turn.words)}”"
        return
    for sentence in wording.prose_sentences(turn.words)[:_OPENING_SENTENCES]:
        if is_order(sentence) or wording.is_users_choice(sentence):
            yield f"{turn.speaker}: “{sentence}”"


def find_open_work(evidence: DigestEvidence) -> Iterator[str]:
    ledger = [entry for _, entry in evidence.ledger]
    if turns := _list_turns(evidence):
        yield from _describe_open_turn(turns, ledger)
    todos = [todo for todo in evidence.todos if todo.status not in ("completed", "planned")]
    if todos and _was_left_behind(todos[0], ledger):
        yield f"An older to-do list has {counted(len(todos), 'item')} unticked, perhaps done since."
    else:
        yield from (todo.text for todo in todos)


def _describe_open_turn(turns: Sequence[_RequestTurn], ledger: Sequence[Entry]) -> Iterator[str]:
    last, ending = turns[0], turns[0].request.note
    if ending.startswith(_REPLY):
        if question := _find_question(last):
            yield f"The agent asks: “{question}”"
    elif ending.startswith(_CALL_WORKED):
        tool = ending.removeprefix(_CALL_WORKED).partition(" ")[0]
        if not any(one.kind == "action" and one.tool == tool for one in ledger):
            yield f"In progress: {last.request.text}"  # It was still reading, editing or running things.
    else:
        # After "Shall I deploy it?", "Sounds good, thanks" is an order.
        is_go_ahead = len(turns) > 1 and _find_question(turns[1]) and wording.is_approval(last.words)
        if is_go_ahead or not wording.is_courtesy(last.words):
            yield f"Not answered: {last.request.text}"


def _find_question(turn: _RequestTurn) -> str | None:
    closing = turn.reply[-1] if turn.reply else ""
    return closing if closing.endswith("?") and not wording.OFFERS_MORE_HELP.search(closing) else None


def _was_left_behind(todo: Entry, ledger: Sequence[Entry]) -> bool:
    later = [entry for entry in ledger if (entry.message or 0) > (todo.message or 0)]
    return sum(entry.kind == "request" for entry in later) >= _REQUESTS_TO_STALE
