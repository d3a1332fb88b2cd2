"""The standing orders in a seed."""

from handoff import lines
from handoff.document import Rule
from handoff.seed.draft import Draft
from handoff.text import normal

HEADING_TOKENS = 6


def add_rules(draft: Draft) -> None:
    """Those in force come first: the inherited ones, then the newest."""
    document = draft.index.document
    pinned = "".join(map(normal, document.pins))
    rules = [rule for rule in document.rules if rule.withdrawal or normal(rule.text) not in pinned]
    newest_first = rules[::-1]
    rules = [rule.model_copy(update={"text": draft.without_standing(rule.text)}) for rule in rules]
    chosen: set[Rule] = set()
    with draft.at_most(draft.share(1 / 5)):
        for rule in sorted(newest_first, key=lambda rule: (bool(rule.withdrawal), rule.message is not None)):
            if draft.pay(lines.rule_line(rule), extra=1 if chosen else HEADING_TOKENS):
                chosen.add(rule)
                draft.stands_above(rule.text)
    draft.rules = [rule for rule in rules if rule in chosen]
    draft.rules_left_out = [rule for rule in rules if rule not in chosen]
