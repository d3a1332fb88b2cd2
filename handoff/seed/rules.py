"""The standing orders in a seed."""

from collections.abc import Sequence

from handoff import lines
from handoff.document import Rule
from handoff.seed.draft import Draft, without
from handoff.text import normal, sentences

HEADING_TOKENS = 6


def add_rules(draft: Draft) -> None:
    """Those in force come first: the inherited ones, then the newest."""
    document = draft.index.document
    pinned = {normal(sentence) for pin in document.pins for sentence in sentences(pin)}
    rules = [rule for rule in document.rules if rule.withdrawal or normal(rule.text) not in pinned]
    rules = [_beside_pins(rule, document.pins) for rule in rules]
    newest_first = rules[::-1]
    chosen: set[Rule] = set()
    with draft.at_most(draft.share(1 / 5)):
        for rule in sorted(newest_first, key=lambda rule: (bool(rule.withdrawal), rule.message is not None)):
            if draft.pay(lines.rule_line(rule), extra=1 if chosen else HEADING_TOKENS):
                chosen.add(rule)
                draft.stands_above(rule.text)
    draft.rules = [rule for rule in rules if rule in chosen]
    draft.rules_left_out = [rule for rule in rules if rule not in chosen]


def _beside_pins(rule: Rule, pins: Sequence[str]) -> Rule:
    """A rule with a pinned clause refers to the pin for it."""
    return rule if rule.withdrawal else rule.model_copy(update={"text": without(pins, rule.text)})
