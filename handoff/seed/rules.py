"""The standing orders in a seed."""

from collections.abc import Sequence

from handoff import lines
from handoff.document import Rule
from handoff.seed import policy
from handoff.seed.draft import Draft, refer_to_orders
from handoff.text import normal, sentences


def add_rules(draft: Draft) -> None:
    """For room, those in force come first, then the owner's, then the inherited, then the newest."""
    document = draft.record.document
    pinned = {normal(sentence) for pin in document.pins for sentence in sentences(pin)}
    rules = [rule for rule in document.rules if rule.withdrawal or normal(rule.text) not in pinned]
    rules = sorted(
        (_beside_pins(rule, document.pins) for rule in rules), key=lambda rule: bool(rule.participant)
    )

    def claim(rule: Rule) -> tuple[bool, bool, bool]:
        return bool(rule.withdrawal), bool(rule.participant), rule.message is not None

    chosen: set[Rule] = set()
    newest_first = rules[::-1]
    with draft.at_most(draft.share(policy.RULES)):
        for rule in sorted(newest_first, key=claim)[: draft.left]:
            if draft.pay(lines.rule_line(rule), 1 if chosen else policy.HEADING_TOKENS):
                chosen.add(rule)
                draft.note_order(rule.text)
    draft.rules = [rule for rule in rules if rule in chosen]
    draft.rules_left_out = [rule for rule in rules if rule not in chosen]


def _beside_pins(rule: Rule, pins: Sequence[str]) -> Rule:
    """A rule with a pinned clause refers to the pin for it."""
    return (
        rule
        if rule.withdrawal or not pins
        else rule.model_copy(update={"text": refer_to_orders(pins, rule.text)})
    )
