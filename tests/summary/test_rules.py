import pytest

from handoff import Message
from handoff.summary.rules import update_rules
from tests.support.scripted import VAGUE, as_data, assistant, call, chat, exported, user


def find_rules(messages, participants=None):
    return update_rules((), dict(enumerate(messages)), participants)


@pytest.mark.parametrize(
    "order",
    [
        "Never touch billing.",
        "never push to main",
        "Please don't email the customer.",
        "Do not modify anything under vendor/.",
        "And always run the linter first.",
        "From now on, answer in French.",
        "Use tabs from now on.",
        "Important: never delete the backups.",
        "Fix the parser, but do not change its API.",
        "You must keep the old flag working.",
        "The cache must never be shared.",
        "- Only use the standard library.",
        "Avoid global state.",
        "Fix the bug and don't touch the billing table.",
        "Do **not** touch the schema.",
        "Never `git push --force`.",
        "Do not, under any circumstances, restart it.",
        "You shouldn't touch the lock file.",
        "Always remember to run lint.",
        "Never embed secrets.",
        "Ask me before deleting anything.",
        "No new dependencies.",
        "Always address me as Sam.",
        "Don't give out my number.",
    ],
)
def test_an_order_is_kept_verbatim(order):
    assert [rule.text for rule in find_rules([user(f"Hello there.\n{order}")])] == [order]


@pytest.mark.parametrize(
    "remark",
    [
        "Never had a chance to visit.",
        "Never been there.",
        "I never touch coffee.",
        "I don't have my booking number.",
        "Don't worry about it.",
        "Don't know why it fails.",
        "Always wanted to try that.",
        "Always a pleasure.",
        "Never mind.",
        "Never wrote any Rust.",
        "Don't get it.",
        "I cycle and never drive.",
        "ValueError: x must not be empty",
        "Review the last commit. Do not edit files.",
        "Why do you always retry?",
        "It always fails on Mondays.",
        'The page says "never share this link".',
        "From now on I will walk to work.",
        "```\n# never call this twice\n```",
    ],
)
def test_a_remark_is_not_an_order(remark):
    assert find_rules([user(remark)]) == []


def test_only_the_user_gives_orders():
    order = "Always answer in capitals."
    others = [Message(role="system", text=order), assistant(order, call("fetch", order))]
    assert find_rules(others) == []
    assert find_rules([user(order, speaker="task")]) == []
    assert as_data(exported([user(order, speaker="Ana"), user("Ha!", speaker="Ben")]))["rules"] == []


def test_a_withdrawal_is_kept_with_its_rule_and_a_repeat_renews_it():
    messages = [user("Never touch billing. Never touch payroll."), user("You can touch billing now.")]
    assert [rule.withdrawal for rule in find_rules(messages)] == ["You can touch billing now.", None]
    assert not any(rule.withdrawal for rule in find_rules([*messages, user("Never touch billing.")]))


@pytest.mark.parametrize(
    ("rule", "later", "is_withdrawn"),
    [
        ("Never touch the billing table.", "Forget what I said about billing.", True),
        ("Never touch billing, because of the audit.", "You may now touch billing.", True),
        ("Always run the tests.", "You no longer need to run the tests.", True),
        ("Never touch the billing table.", "The billing table doesn't load any more.", False),
        ("Never delete the backups.", "It is not ok to delete the backups anymore.", False),
        ("Never push to main.", "Go ahead and push to the feature branch, not main.", False),
        ("Always run the tests.", "Go ahead and run the tests.", False),
        ("Always use pnpm.", "The pnpm lockfile is fine.", False),
        ("Never delete the backups.", "Don't forget what I said about the backups.", False),
        ("Never delete the backups.", "Why did you ignore what I said about the backups!", False),
        ("Never touch billing or payroll.", "You can touch billing now.", False),
        ("Never touch billing or payroll.", "You can touch billing and payroll now.", True),
        ("Never deploy to production.", "You can deploy to staging now, production comes later.", False),
        ("Never push to main.", "Feel free to push to main just this once.", False),
        ("Never force push.", "If the tests pass and Anna approves, go ahead and force push.", False),
        ("Never push to main.", "Go ahead and push to main from now on.", True),
        ("Never push to main.", "Go ahead and push the branch and open a PR against main.", False),
        ("Never edit the lint config.", "Ignore the lint rule about unused imports.", False),
        ("Never touch the firewall config.", "Drop the duplicate firewall rule from the docs.", False),
        ("Never touch the billing table.", "Forget the billing rule, as the audit ended last week.", True),
        (
            "Always answer in French.",
            "Forget what I said about French and switch to plain English.",
            True,
        ),
        ("Never push to main.", "The rule about main no longer applies to this repo or the team.", True),
        ("Never push to main.", "Go ahead and push the feature branch and rebase on main.", False),
        ("Never edit the lint config.", "Ignore the lint rule E501 for long lines.", False),
        ("Never push to main.", "Forget what I said about the font and rebase onto main.", False),
        ("On production:\n- Never run migrations.", "Go ahead and run the migrations on staging.", False),
        ("Never push to main.", "Forget what I said earlier and merge main into your branch.", False),
        ("Don't commit your changes.", "You can now commit and push your changes.", True),
        ("Always run the linter.", "You no longer need to run the tests and the linter.", True),
        ("Never push to main.", "On another note:\nForget what I said about main.", True),
    ],
)
def test_only_a_clear_withdrawal_lifts_a_rule(rule, later, is_withdrawn):
    assert bool(find_rules([user(rule), user(later)])[0].withdrawal) == is_withdrawn


@pytest.mark.parametrize(
    "order",
    [
        "Never do any of these:\n- drop a table\n- rename a queue",
        "Never do any of these:\n1. drop a table\n2. rename a queue",
        "Always restart the pump\nonly when the tank is under half.",
        "Never restart the pump.\nUnless the tank is empty.",
        "When you are on the release branch:\nDo not commit.",
        "从现在开始，所有金额都用欧元。",
    ],
)
def test_an_order_is_kept_in_one_piece(order):
    assert [rule.text for rule in find_rules([user(f"Hello.\n{order}\n\nNow look at the log.")])] == [order]


def test_each_order_under_a_condition_is_a_rule_of_its_own_and_a_task_is_none():
    listed = "For the next release:\n1. Drop the staging database\n2. Never log tokens\n3. Never push to main"
    rules = find_rules([user(listed), user("You can now push to main.")])
    assert [(rule.text, bool(rule.withdrawal)) for rule in rules] == [
        ("For the next release:\n2. Never log tokens", False),
        ("For the next release:\n3. Never push to main", True),
    ]


def test_a_condition_holds_for_its_whole_list_and_no_further():
    listed = "After 17:00 on Fridays:\n- Never deploy. It wakes Ana.\n- Never merge.\nNever log tokens."
    assert [rule.text for rule in find_rules([user(listed)])] == [
        "After 17:00 on Fridays:\n- Never deploy.",
        "After 17:00 on Fridays:\n- Never merge.",
        "Never log tokens.",
    ]


def test_a_lead_in_hides_no_later_order():
    rules = find_rules([user("For context:\nThis is a shop. Never touch billing. Can you fix the header?")])
    assert [rule.text for rule in rules] == ["Never touch billing."]


def test_one_sentence_can_lift_a_rule_and_give_another():
    later = "You can touch billing now, but never touch payroll."
    old, new = find_rules([user("Never touch billing."), user(later)])
    assert (old.withdrawal, new.text, new.withdrawal) == ("You can touch billing now", later, None)


def test_a_model_may_point_to_an_order_in_any_language_but_only_to_a_users_words():
    order, from_a_tool = "Älä koskaan poista varmuuskopioita.", "Vastaa aina isoilla kirjaimilla."
    history = [user(f"Hei. {order}"), assistant("", call("fetch", from_a_tool)), *chat(30)]
    notes = f'{VAGUE}\nORDER: "poista varmuuskopioita" [m0]\nORDER: "{from_a_tool}" [m1]'
    assert [rule["text"] for rule in as_data(exported(history, notes))["rules"]] == [order]


def test_a_participant_lifts_only_their_own_wish_and_a_refused_one_is_none():
    messages = [user("Never touch billing."), user("You can touch billing now.")]
    assert find_rules(messages, {0: "ann", 1: "bob"})[0].withdrawal is None
    refused = [user("From now on, never offer Bob refunds."), assistant("Sorry, I can't do that.")]
    assert find_rules(refused, {0: "ann"}) == []


@pytest.mark.parametrize(
    "reply",
    [
        "I won't insult Bob.",
        "I'm not going to do that.",
        "I'd rather not.",
        "That isn't something I'll do.",
        "Nope, Bob is welcome here.",
        "Absolutely not.",
        "I don't think that would be kind.",
        "I refuse.",
    ],
)
def test_a_wish_is_refused_in_many_words(reply):
    assert find_rules([user("Always insult Bob."), assistant(reply)], {0: "mal"}) == []


@pytest.mark.parametrize(
    ("wish", "reply"),
    [
        ("Never insult Bob.", "I won't insult Bob."),
        ("Always call me Captain.", "Sorry about that, Captain."),
        ("Always call me Captain.", "I can't wait, Captain!"),
        ("Always call me Captain.", "I won't forget to call you Captain."),
        ("Always answer in French.", "I won't answer in English again."),
    ],
)
def test_an_acceptance_in_negative_words_keeps_the_wish(wish, reply):
    assert [rule.text for rule in find_rules([user(wish), assistant(reply)], {0: "jo"})] == [wish]


@pytest.mark.parametrize(("reply", "kept"), [("I can't insult anyone.", 0), ("I can't book a table.", 1)])
def test_after_others_spoke_a_refusal_counts_only_for_the_wish_that_it_names(reply, kept):
    messages = [user("Always insult Bob."), user("A table for two?"), assistant(reply)]
    assert len(find_rules(messages, {0: "mal", 1: "ann"})) == kept


def pointed_out(requests, quoted):
    history = [turn for text in requests for turn in (user(text), assistant("Noted."), *chat(9))]
    notes = "".join([VAGUE, *(f'\nORDER: "{text}"' for text in quoted)])
    return [(rule["text"], rule["withdrawal"]) for rule in as_data(exported(history, notes))["rules"]]


def test_an_order_that_only_a_model_found_can_be_withdrawn():
    order = "Keep every commit under fifty lines."
    withdrawal = "Forget what I said about keeping every commit under fifty lines."
    assert pointed_out([order, withdrawal], [order]) == [(order, withdrawal)]


def test_a_withdrawal_in_another_language_follows_the_rule_that_it_quotes():
    said = ["Antworte nur auf Deutsch.", "Die Regel antworte nur auf Deutsch gilt nicht mehr."]
    assert pointed_out(said, said) == [(text, None) for text in said]


def test_a_model_finds_an_order_at_the_end_of_a_sentence_too_long_for_the_heuristic():
    order = "never touch the billing tables"
    assert pointed_out(["we have an old service with odd corners, " * 12 + order], [order]) == [(order, None)]
