"""Keeping the standing orders of a history, in the words of whoever gave them."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from handoff.document import Rule
from handoff.messages import TASK, Message
from handoff.search.words import terms
from handoff.summary.orders import is_order, may_refuse, may_withdraw, refuses, withdraws
from handoff.summary.view import named_people
from handoff.text import normal, sentences

_LONGEST_SENTENCE, _LONGEST_RULE = 400, 1500  # Characters. Anything longer is pasted material.
_MOST_READ = 20_000  # Characters at each end of a message.
_REPLY_WITHIN = 4  # Messages. In a group, others may speak before the agent answers.
_PASTED = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)]|[a-z]\))\s")
_CONDITION = re.compile(r"(?:unless|except|until|only (?:if|when|after)|but|otherwise)\b", re.IGNORECASE)
_CONDITION_ABOVE = re.compile(
    r"\W*(?:when(?:ever)?|if|while|during|on|in|for|before|after) .{1,120}?:(?!\S)", re.IGNORECASE
)
_SCOPE = re.compile(r" (?:on|in|for|during|at) (?!now\b)(.+)", re.IGNORECASE)
_CONTRAST = re.compile(r"[,;]? (?:but|however,?|though) |; |, (?:and|just) ", re.IGNORECASE)
_POINTED_OUT = re.compile(r"^\W*ORDER\W{1,6}[\"“「«](.{6,1500})[\"”」»]", re.MULTILINE)


def _continues_statement(statement: str, line: str) -> bool:
    """Whether ``line`` is a list under ``statement``, the rest of its wrapped sentence, or its condition."""
    if _LIST_ITEM.match(line):
        return statement.split("\n")[0].endswith((":", "："))
    start = line.lstrip()
    is_wrapped = statement[-1] not in ".!?。！？" and (start[:1].islower() or statement.endswith((":", ",")))
    return is_wrapped or bool(_CONDITION.match(start))


def _split_statements(text: str) -> Iterator[tuple[str, bool]]:
    """Each statement, and whether it is in an item of a list."""
    if len(text) > 2 * _MOST_READ:
        text = f"{text[:_MOST_READ]}\n\n{text[-_MOST_READ:]}"
    current, is_open, is_listed = "", False, False
    for line in _PASTED.sub("", text).split("\n"):
        if not line.strip():
            is_open = is_open and current.endswith((":", "："))
        elif is_open and len(current) + len(line) < _LONGEST_RULE and _continues_statement(current, line):
            current += f"\n{line.strip()}"
        else:
            if current:
                yield current, is_listed
            is_listed = bool(_LIST_ITEM.match(line))
            *finished, current = sentences(line)
            yield from ((one, is_listed) for one in finished if one)
            is_open = is_order(current[:_LONGEST_SENTENCE]) or may_withdraw(current[:_LONGEST_SENTENCE])
    if current:
        yield current, is_listed


def typed_statements(text: str) -> Iterator[str]:
    """What a user typed, sentence by sentence, with each order in one piece.

    Each order in a list under "On the release branch:" takes that line along, and is a rule of its own.
    """
    condition, is_first = "", False
    for statement, is_listed in _split_statements(text):
        condition = condition if is_first or is_listed else ""
        is_bound = condition and len(statement) <= _LONGEST_SENTENCE and is_order(statement.split("\n")[0])
        yield f"{condition}\n{statement}" if is_bound else statement
        if is_first := bool(_CONDITION_ABOVE.fullmatch(statement)):
            condition = statement


def _without_condition(statement: str) -> str:
    condition = _CONDITION_ABOVE.match(statement)
    return statement[condition.end() :].lstrip() if condition else statement


def _gives_an_order(statement: str) -> bool:
    return any(is_order(text.split("\n")[0]) for text in {statement, _without_condition(statement)})


def _may_give_orders(message: Message) -> bool:
    """A task binds only the child that got it."""
    return message.role == "user" and message.speaker != TASK


def _orders_and_withdrawals(message: Message) -> Iterator[str]:
    for statement in typed_statements(message.text) if _may_give_orders(message) else ():
        first = statement.split("\n")[0]
        if (
            len(first) <= _LONGEST_SENTENCE
            and not first.endswith("?")
            and (_gives_an_order(statement) or may_withdraw(first))
        ):
            yield statement


def bears_on_rules(message: Message) -> bool:
    """Whether it could give a rule, withdraw one or refuse one."""
    return may_refuse(message.text) if message.role == "assistant" else any(_orders_and_withdrawals(message))


def rule_key(rule: Rule) -> tuple[str | None, str]:
    return rule.participant, normal(rule.text)


def _is_refused(rule: Rule, reply: Message, number: int) -> bool:
    if not rule.participant or rule.message is None or not 0 < number - rule.message <= _REPLY_WITHIN:
        return False
    return refuses(reply.text, rule.text, is_its_answer=rule.message == number - 1)


def _withdrawals_in(statement: str) -> Iterator[str]:
    return filter(may_withdraw, _CONTRAST.split(statement))


def _lifts(clause: str, order: str) -> bool:
    """Permission to "run it on staging" does not lift "On production: never run it"."""
    scope = _SCOPE.search(clause) if _CONDITION_ABOVE.match(order) else None
    if scope and set(terms(scope[1])).isdisjoint(terms(order)):
        return False
    return any(withdraws(clause, text) for text in {order, _without_condition(order)})


def _after_withdrawal(rule: Rule, clause: str, message: Message) -> Rule:
    if rule.withdrawal or not _lifts(clause, rule.text):
        return rule
    return rule.model_copy(update={"withdrawal": clause, "withdrawal_date": message.date})


def with_withdrawals(pointed_out: Sequence[Rule], messages: Mapping[int, Message]) -> list[Rule]:
    """A model finds its rules only after ``update_rules`` has read the messages that may withdraw them."""
    rules = list(pointed_out)
    for number, message in messages.items() if rules else ():
        for clause in (one for said in _orders_and_withdrawals(message) for one in _withdrawals_in(said)):
            for at, rule in enumerate(rules):
                if rule.speaker == message.who and (rule.message or 0) < number:
                    rules[at] = _after_withdrawal(rule, clause, message)
    return rules


def update_rules(
    known: Iterable[Rule], messages: Mapping[int, Message], participants: Mapping[int, str] | None = None
) -> list[Rule]:
    """The rules after ``messages``. ``participants`` says whose each message is, unless it is the owner's.

    People withdraw only their own rules. A participant's wish that the agent refused is no rule.
    """
    rules = {rule_key(rule): rule for rule in known}
    for number, message in messages.items():
        if message.role == "assistant" and participants is not None and may_refuse(message.text):
            rules = {key: one for key, one in rules.items() if not _is_refused(one, message, number)}
        giver = participants.get(number) if participants else None
        for statement in _orders_and_withdrawals(message):
            for clause in _withdrawals_in(statement):
                for key, rule in rules.items():
                    if rule.participant == giver and rule.message != number:
                        rules[key] = _after_withdrawal(rule, clause, message)
            if _gives_an_order(statement):
                new = Rule(
                    text=statement, speaker=message.who, date=message.date, message=number, participant=giver
                )
                if (old := rules.get(rule_key(new))) is None or old.withdrawal:
                    rules.pop(rule_key(new), None)
                    rules[rule_key(new)] = new
    return list(rules.values())


def pointed_out_rules(notes: str, messages: Mapping[int, Message]) -> Iterator[Rule]:
    """The orders that a model quoted in its notes, in any language, where a user really wrote those words."""
    if len(named_people(list(messages.values()))) > 1:
        return
    for quotation in _POINTED_OUT.findall(notes):
        words = r"\s+".join(map(re.escape, quotation.strip(" .。").split()))
        for number, message in messages.items():
            typed = _PASTED.sub("", message.text) if _may_give_orders(message) else ""
            if words and (found := re.search(words, typed, re.IGNORECASE)):
                # The whole sentence, so that no "not" or condition is lost.
                whole = (
                    one
                    for one in typed_statements(typed)
                    if found[0] in one and len(one) <= _LONGEST_SENTENCE
                )
                yield Rule(text=next(whole, found[0]), speaker=message.who, date=message.date, message=number)
                break


def _says_it_already(known: Rule, new: Rule) -> bool:
    """A later sentence that holds a rule's words may be its withdrawal, so that one is new."""
    words, texts = normal(new.text), [normal(text) for text in (known.text, known.withdrawal) if text]
    is_part_of_it = (known.message == new.message and texts[0] in words) or any(
        one in words for one in texts[1:]
    )
    return is_part_of_it or any(words in text for text in texts)


def add_rules(known: Sequence[Rule], pointed_out: Iterable[Rule], members: Container[str] = ()) -> list[Rule]:
    """``known``, with the pointed-out rules that say something new, in order."""
    rules = list(known)
    for rule in pointed_out:
        rule = rule.model_copy(update={"participant": rule.speaker}) if rule.speaker in members else rule
        # A participant's wish that the heuristic knows as an order, and did not keep, was refused.
        is_refused = bool(rule.participant) and is_order(rule.text)
        if not is_refused and not any(_says_it_already(one, rule) for one in rules):
            rules.append(rule)
    return sorted(rules, key=lambda rule: -1 if rule.message is None else rule.message)
