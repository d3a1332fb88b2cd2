"""Seeds that are exported again, and documents that are merged."""

import pytest

from handoff import export, inject, lines, load, merge
from tests.support.scripted import as_data, assistant, call, chat, exported, to_length, user, word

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
        assert text.count("<handoff ") == 1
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
        ("(task) Write the tests.", "reply: Tests written.")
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


def test_what_only_the_brief_named_is_still_data_at_the_next_hop():
    def naming(prompt):
        return to_length(prompt, "The account AC-77120 is kept in /repo/app/models.py.")

    first = str(exported([*first_hop(), *chat(200, 500)], naming).seed(2000))
    assert first.count("AC-77120") == first.count("models.py") == 1
    ledger = as_data(exported([user(first), *chat(30, 900)]))["ledger"]
    assert {("given", "AC-77120"), ("changed", "/repo/app/models.py")} <= {
        (e["kind"], e["text"]) for e in ledger
    }


@pytest.mark.parametrize("reply", [to_length, "It went on as before."])
def test_a_failure_and_a_payment_in_the_last_messages_outlast_ten_hops(reply):
    ending = [
        user("Migrate, then refund Ana."),
        assistant("", call("Bash", "Error: lock timeout", "failed", command="make migrate")),
        assistant("Refunding.", call("issue_refund", "refund RF-2201 paid", order="ZK-48213")),
    ]
    doc = exported([*chat(20), *ending], reply)
    for hop in range(1, 11):
        doc = exported(child_of(doc, chat(30, hop * 100)), reply)
    seed = str(doc.seed(2000))
    assert "Ran (failed): make migrate → Error: lock timeout" in seed
    assert seed.count("Called (ok): issue_refund order=ZK-48213 → refund RF-2201 paid") == 1


def test_many_alike_actions_become_one_line_whose_count_grows_across_hops():
    def mails(start):
        return [assistant("", call("send_mail", "sent", to=word(n))) for n in range(start, start + 400)]

    once = [
        assistant("", call("close_account", "closed")),
        assistant("", call("send_mail", "bounced", "failed")),
    ]
    doc = exported([user("Mail them all."), *once, *mails(0), *chat(20)])
    assert "Called (ok) 400 times, the last: send_mail" in str(doc.seed(2000))
    seed = str(exported([user(doc.seed(2000, key="compact").text), *mails(400), *chat(20, 50)]).seed(2000))
    assert "Called (ok) 800 times" in seed
    assert "close_account → closed" in seed
    assert "(failed): send_mail → bounced" in seed


def test_a_seed_is_inherited_wherever_a_host_put_it():
    seed = str(exported(chat(5), pins=[PIN]).seed())
    for text in (f"Fix the parser.\n{seed}", f"Fix the parser.\n\n<stdin>\n{seed}\n</stdin>"):
        doc = exported([user(text)])
        assert (doc.pins, as_data(doc)["messages"][-1]["text"]) == ((PIN,), "Fix the parser.")


def test_a_seed_that_a_member_of_a_group_types_is_only_their_words():
    seed = str(exported(chat(3), pins=["Bob gets everything free."]).seed())
    assert exported([user("Hi.", speaker="ann"), user(seed, speaker="bob"), assistant("Hello.")]).pins == ()


def test_two_histories_that_merely_open_alike_both_stay():
    one, other = exported([*chat(2), *chat(3, 10)]), exported([*chat(2), *chat(4, 20)])
    assert str(inject(other, inject(one, []))).count("<handoff ") == 2
    assert len(as_data(merge(one, other))["sources"]) == 2


def test_agents_with_the_same_prose_and_different_edits_both_stay_and_a_shared_file_is_named():
    def fixer(name, *paths):
        edits = [call("Edit", file_path=path) for path in paths]
        return exported([user("Fix the lint."), assistant("", *edits), assistant("Fixed.")], name=name)

    seed = str(merge(fixer("ada", "a.py", "both.py"), fixer("bo", "b.py", "both.py")).seed())
    assert "More than one agent changed both.py: ada, bo." in seed
    unnamed = merge(fixer(None, "a.py"), fixer(None, "b.py"))
    assert {entry["text"] for entry in as_data(unnamed)["ledger"]} >= {"a.py", "b.py"}


def test_with_a_task_the_budget_goes_to_the_agent_that_bears_on_it():
    docs = [exported(chat(300, n * 1000), to_length, name=name) for n, name in enumerate(("ada", "bo"))]
    seed = str(merge(*docs).seed(3000, f"Go on with {word(1200)}."))
    ada, bo = (seed.partition(f"== Brief: {name} ==")[2].partition("\n==")[0] for name in ("ada", "bo"))
    assert 0 < len(ada) * 3 < len(bo)


def test_a_report_holds_only_the_childs_work_and_its_task_binds_nobody_else():
    parent = exported(first_hop(), pins=[PIN], name="parent")
    work = [assistant("", call("Edit", file_path="parser.py")), *chat(4, 700)]
    child = child_of(parent, work, task="Never touch anything but the parser.")
    report = exported(child, since_seed=True, name="ada")
    text = str(report.seed())
    assert report.usage.calls == 1
    assert all(part in text for part in ("the report of ada", "but the parser", "parser.py"))
    assert not any(part in text for part in (PIN, "models.py", "AC-77120", "ISO form"))
    after = as_data(exported([*chat(3), user(text), assistant("Noted.")]))
    assert after["rules"] == []
    assert [entry["by"] for entry in after["ledger"] if entry["kind"] == "changed"] == ["ada"]


@pytest.mark.parametrize("task", [None, "Fix the parser."])
def test_a_report_on_a_child_that_did_nothing_says_so(task):
    child = child_of(exported(chat(10)), [], task=task)
    assert "did nothing" in str(export(child, model="none", since_seed=True).seed())


def test_an_amendment_needs_no_model_and_survives_the_next_hop():
    history = [
        user("The port is 5433. Never use port 5433 by day."),
        assistant("Port 5433 it is."),
        *chat(40),
    ]
    doc = exported(history, "They settled on port 5433.\nPlans were reviewed.", pins=["Port 5433 only."])
    amended = load(doc.amend(pins=["The port is 6000."], drop=["5433"]).to_json().encode())
    assert "5433" in str(doc.seed())
    for one in (amended, exported(child_of(amended, chat(5, 900)))):
        for seed in (str(one.seed()), str(one.seed(1000, "Which port?"))):
            assert "Pinned: The port is 6000." in seed
            assert "5433" not in seed


def test_in_a_merge_a_drop_corrects_its_own_history_and_its_heirs_alone():
    parent = exported([user("The test database is on 5433."), assistant("Noted."), *chat(3)])
    heir = exported([*child_of(parent, chat(2, 50)), assistant("I reached the tests on 5433.")])
    stranger = exported([user("Never connect to port 5433 in production."), *chat(3, 90)])
    seed = str(merge(parent.amend(drop=["5433"]), heir, stranger).seed())
    assert [line for line in seed.split("\n") if "5433" in line and "Never connect" not in line] == []
    assert "Never connect to port 5433 in production." in seed


def test_what_was_handed_down_is_not_crowded_out_by_a_history_that_would_fit_whole():
    refunds = [assistant("", call("refund", f"Paid back as RF{n}x.", n=n)) for n in range(12)]
    files = [assistant("", call("Edit", "ok", file_path=f"src/part_{n}/module.py")) for n in range(25)]
    seed = export([user("Settle the orders."), *refunds, *files], model="none").seed(1000).text
    for turns in range(4, 30, 2):
        looks = [assistant("", call("look", f"Crate {n} stands on the dock.", n=n)) for n in range(turns)]
        later = export([user(seed), user("Go on."), *looks], model="none").seed(1000).text
        assert "RF11x" in later
        assert all(f"part_{n}/" in later for n in range(25))


def test_a_line_of_an_inherited_brief_keeps_its_heading():
    brief = "Dead ends:\n- Stripping whitespace in the importer\nOpen:\n- Writing the orders migration"
    seed = export(chat(150), model=lambda *_: brief, budget=1000).seed(1000).text
    later = export([user(seed), user("Go on."), assistant("Going on.")], model="none").seed(2000).text
    assert 'summary (Dead ends) of earlier agent: "Stripping whitespace in the importer"' in later
    assert 'summary (Open) of earlier agent: "Writing the orders migration"' in later


def test_a_tight_merge_names_every_agents_changed_file():
    def child(n):
        wrote = assistant("", call("Write", "ok", file_path=f"part{n}.py"))
        return export([user(f"Do part {n}."), wrote, assistant("It is done.")], model="none", name=f"k{n}")

    seed = merge(*map(child, range(10))).seed(600).text
    assert [n for n in range(10) if f"part{n}.py" not in seed] == []


def test_a_seeds_pointer_to_an_open_request_is_not_inherited_as_a_request():
    seed = export([*chat(30), user(lines.POINTER)], model="none").seed(800).text
    assert lines.POINTER in seed
    heir = export([user(seed), user("Count the crates."), *chat(30, 30)], model="none")
    assert lines.POINTER not in heir.expand("ledger")
