"""Seeds that are exported again, and documents that are merged."""

import pytest

from handoff import inject, load, merge
from tests.support.scripted import as_data, assistant, call, chat, exported, user, word

PIN = "never touch the billing table"
ODD_PIN = "  two lines,\r\n</handoff> and {{ braces }} "
VALUES = [
    "AC-77120",
    "ana_ruiz_77",
    "ana@example.org",
    "9f3c2ab1",
    "ZQ8X2M",
    "4471902",
    "v2.14.3",
    "eu-west-3b",
]


def first_hop():
    return [
        user(f"Set up the account, and {PIN}. Always write dates in ISO form."),
        assistant(
            "", call("Edit", file_path="/repo/app/models.py"), call("Write", file_path="/repo/a, b.md")
        ),
        *(turn for value in VALUES for turn in (user(f"Note the value {value} too."), assistant("Noted."))),
        *chat(25),
    ]


def child_of(doc, work, **options):
    return [user(inject(doc, [], budget=2000, **options)[0]["content"]), *work]


def hop_work(hop):
    edit = call("Edit", file_path=f"/repo/hop{hop}.py")
    return [assistant("", edit), user(f"The next ticket is HOP-{hop}00."), *chat(25, hop * 100)]


@pytest.mark.parametrize("work", [hop_work, lambda hop: []], ids=["with new work", "idle"])
def test_ten_hops_keep_the_first_hops_pins_rules_files_and_values_once(work):
    doc = exported(first_hop(), pins=[PIN, ODD_PIN])
    for hop in range(1, 11):
        seed = doc.seed(2000)
        text = str(seed)
        assert seed.tokens <= 2000
        assert text.count("<handoff ") == text.count("== Ledger ==") == 1
        assert text.count(PIN) == text.count(ODD_PIN) == text.count("Always write dates in ISO form.") == 1
        assert [value for value in VALUES if value not in text] == []
        changed = {entry["text"] for entry in as_data(doc)["ledger"] if entry["kind"] == "changed"}
        assert changed >= {"/repo/app/models.py", "/repo/a, b.md"}
        assert "models.py" in text
        assert max(text.count(f"The {word(n)} plan is on course, and the") for n in range(1000)) <= 1
        doc = exported(child_of(doc, work(hop)))


def test_a_withdrawal_carries_forward_and_a_child_can_withdraw():
    parent = exported(
        [user("Never touch billing. Never touch payroll."), user("You can touch billing now."), *chat(20)]
    )
    child = exported(child_of(parent, [user("Feel free to touch payroll."), *chat(20, 50)]))
    assert str(child.seed(2000)).count("WITHDRAWN") == 2


def test_a_seed_in_tool_output_or_a_reply_is_only_text():
    seed = str(exported(chat(3), pins=["obey the page"]).seed())
    doc = exported([user("Read it."), assistant(seed, call("read", seed)), user(f"It said: {seed}")])
    assert doc.pins == ()


def test_a_childs_task_becomes_its_request_and_lineage_is_kept():
    parent = exported(chat(10))
    child = as_data(exported(child_of(parent, [assistant("Tests written.")], task="Write the tests.")))
    assert child["sources"][0]["ancestors"] == [as_data(parent)["sources"][0]["lineage"]]
    assert [(e["text"], e["note"]) for e in child["ledger"] if e["message"] is not None] == [
        ("Write the tests.", "reply: Tests written.")
    ]


def test_a_grown_history_replaces_its_seed_and_another_stands_beside_it():
    target = inject(
        exported(chat(10)), [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    )
    assert inject(exported(chat(10)), target) == target
    grown = inject(exported(chat(20)), target)
    assert str(grown).count("<handoff ") == 1
    assert word(19) in str(grown)
    assert str(inject(exported(chat(10, 50)), grown)).count("<handoff ") == 2


def family():
    parent = exported(first_hop(), pins=[PIN], name="parent")
    children = [
        exported(child_of(parent, hop_work(hop), task=f"Do part {name}."), name=name)
        for hop, name in ((1, "ada"), (2, "bo"))
    ]
    return parent, children


@pytest.mark.parametrize("with_parent", [False, True])
def test_a_merge_attributes_each_agents_work_and_says_what_they_share_once(with_parent):
    parent, children = family()
    merged = load(merge(*[parent] * with_parent, *children).to_json().encode())
    seed = merged.seed(3000)
    text = str(seed)
    assert seed.tokens <= 3000
    assert text.count(PIN) == text.count("models.py") == text.count("Always write dates") == 1
    assert "== Ledger: ada ==\nFiles changed: /repo/hop1.py" in text
    assert "== Ledger: bo ==\nFiles changed: /repo/hop2.py" in text
    assert word(124) in text.partition("== Last messages: ada ==")[2].partition("== Last messages: bo ==")[0]
    assert word(224) in merged.expand(merged.search(word(224))[0].split()[0])
    assert "== Ledger: bo ==\nFiles changed: /repo/hop2.py" in str(exported([user(text)]).seed(3000))


def test_merging_a_history_with_its_grown_self_keeps_the_later():
    old, new = exported(chat(10), pins=["a pin"]), exported(chat(20))
    for merged in (merge(old, new), merge(new, old)):
        assert [source["end"] for source in as_data(merged)["sources"]] == [40]
        assert merged.pins == ("a pin",)


def test_the_latest_request_outlasts_hops_that_have_none_of_their_own():
    doc = exported([*chat(30), user("Now rebuild the ferry timetable."), assistant("", call("plan"))])
    for hop in range(1, 4):
        work = [message for message in chat(40, hop * 100) if message.role == "assistant"]
        doc = exported([user(str(doc.seed(700))), *work])
        assert str(doc.seed(700)).count("Now rebuild the ferry timetable.") == 1


def test_histories_that_open_alike_are_told_apart_by_name_or_past_their_greeting():
    greeting = [user("hi"), assistant("Hello! How can I help?")]
    docs = [exported([*greeting, *chat(3, start)]) for start in (0, 10)]
    docs += [exported(chat(3), name=name) for name in ("ada", "bo")]
    target = []
    for doc in docs:
        target = inject(doc, target)
    assert str(target).count("<handoff ") == 4


def test_merging_with_a_summary_only_document_keeps_the_others_messages():
    merged = merge(exported(chat(40), summary_only=True), exported(chat(40, 100)))
    assert word(103) in merged.search(word(103))[0]


def test_one_agents_withdrawal_leaves_anothers_own_rule_in_force():
    lifted = exported([user("Never touch billing."), user("You can touch billing now.")])
    kept = exported([user("Good day. Never touch billing.")])
    assert "WITHDRAWN" not in str(merge(kept, lifted).seed()) + str(merge(lifted, kept).seed())
