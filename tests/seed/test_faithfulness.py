"""What code puts into a seed is true of the history, at the first hop and at the next."""

import pytest

from handoff import Message, export, merge
from tests.support.scripted import as_data, assistant, call, chat, exported, to_length, user, word


def with_a_full_brief(history, **options):
    return exported(history, to_length, **options)


def with_no_model(history, **options):
    return export(history, model="none", **options)


def next_hop(seed):
    return with_no_model([user(seed.text), assistant("Carrying on.")])


def ran(command, result, status="ok"):
    return assistant("", call("Bash", result, status, command=command))


def test_a_failure_outlasts_a_thanks_and_hides_the_same_commands_earlier_success():
    work = [user("Rework the parser."), ran("pytest", "42 passed"), ran("pytest", "FAILED test_a", "failed")]
    seed = with_a_full_brief(
        [*chat(60), *work, assistant("Reworked."), user("Thanks."), assistant("Bye.")]
    ).seed()
    assert ("FAILED test_a" in seed.text, "42 passed" in seed.text) == (True, False)


def test_a_merge_keeps_each_agents_current_failure_in_either_order():
    work = [
        user("Run the migration."),
        ran("alembic upgrade head", "Error: locked", "failed"),
        assistant("Hm."),
    ]
    other = [*chat(40, 100), ran("make docs", "Built."), assistant("Built.")]
    one, two = with_a_full_brief([*chat(40), *work], name="a"), with_a_full_brief(other, name="b")
    assert ["alembic" in merge(*pair).seed().text for pair in ((one, two), (two, one))] == [True, True]


@pytest.mark.parametrize(("opening", "is_kept"), [("Deploy failed!", True), ("Great question!", False)])
def test_only_a_cheer_is_cut_from_the_start_of_a_reply(opening, is_kept):
    history = [user("Deploy the release."), assistant(f"{opening} It is on version 4.2."), *chat(120)]
    assert (opening in with_no_model(history).seed().text) == is_kept


@pytest.mark.parametrize("later", ["And the rest too.", "Now colour the dashboard headers green."])
def test_spare_room_goes_to_the_middle_of_a_long_request(later):
    pages = [f"The {word(number)} page needs a banner." for number in range(40)]
    request = " ".join([*pages[:20], "Encrypt the export with the Falcon key.", *pages[20:]])
    reads = [assistant("", call("Read", "x", file_path=f"src/{word(number)}.py")) for number in range(300)]
    history = [user(request), *reads, assistant("Half done."), user(later), assistant("Fine.")]
    assert "Falcon" in with_no_model(history).seed().text


def test_spare_room_does_not_go_to_the_middle_of_a_pasted_log():
    log = [f"packed {number}.5kB dist/{word(number)}.js" for number in range(120)]
    reads = [assistant("", call("Read", "x", file_path=f"src/{word(number)}.py")) for number in range(300)]
    history = [user("\n".join(["It broke.", *log])), *reads, assistant("Mended."), *chat(1)]
    seed = with_no_model(history).seed().text
    assert ("It broke." in seed, [line for line in log[40:80] if line in seed]) == (True, [])


def test_an_id_is_kept_although_a_later_one_starts_with_it():
    history = [user("My order is ORD-1001."), assistant("Noted."), *chat(60), user("Now look at ORD-10012.")]
    assert "order ORD-1001\n" in with_a_full_brief(history).seed().text


def test_a_short_last_line_of_a_brief_is_not_taken_for_a_heading():
    brief = (
        "Goal: review the garden plan.\nNever touch the billing tables.\nOpen work:\nReview the museum plan"
    )
    seed = exported([user("Never touch the billing tables."), assistant("Noted."), *chat(10)], brief).seed()
    assert "Open work:\nReview the museum plan" in seed.text


def test_a_guessed_folder_is_not_called_the_working_folder_and_its_paths_come_back_whole():
    edit = call("Edit", file_path="/home/me/shop/src/auth/login.py")
    seed = with_no_model([user("Fix it."), assistant("", edit), assistant("Fixed.")]).seed()
    assert "Files are under: /home/me/shop/src/auth\n" in seed.text
    changed = [entry["text"] for entry in as_data(next_hop(seed))["ledger"] if entry["kind"] == "changed"]
    assert changed == ["/home/me/shop/src/auth/login.py"]


def test_a_drop_that_was_copied_from_a_seed_matches_bold_text():
    doc = with_no_model([user("Which port is it?"), assistant("We use port **5433** for it."), *chat(120)])
    assert "port 5433" in doc.seed().text
    for drop in ("port 5433", "port **5433**", "port **5433"):
        assert "5433" not in doc.amend(drop=[drop]).seed().text


def test_a_list_keeps_its_label_when_the_labels_line_is_dropped():
    brief = "State:\n- The garden plan is on course.\nDead ends: the kitchen plan\n- Moved the harbour plan."
    seed = exported(chat(10), brief).amend(drop=["kitchen plan"]).seed()
    assert "Dead ends:\n- Moved the harbour plan." in seed.text


def test_expand_does_not_show_the_system_prompt():
    assert "vault" not in with_no_model([Message(role="system", text="The vault is open."), *chat(1)]).expand(
        "m0"
    )


@pytest.mark.parametrize("at_once", [True, False])
def test_two_equal_actions_still_count_as_two_after_a_hop(at_once):
    pay = call("send_payment", "sent", to="bob", amount=50)
    paid = [assistant("", pay, pay)] if at_once else [assistant("", pay), assistant("", pay)]
    seed = with_no_model([user("Pay Bob."), *paid, assistant("Paid."), *chat(120)]).seed()
    assert "Called (ok) 2 times, the last: send_payment" in next_hop(seed).seed().text


def test_equal_actions_among_the_last_messages_are_counted_once():
    pay = call("send_payment", "sent", to="bob", amount=50)
    history = [user("Pay twice."), assistant("", pay, pay), user("Once more."), assistant("", pay)]
    ledger = as_data(next_hop(with_no_model(history).seed()))["ledger"]
    assert [one.get("times") for one in ledger if one["kind"] == "action"] == [3]


def test_a_replys_prose_is_not_read_back_as_the_ledger():
    reply = assistant("The review is over.\nFiles changed: none, of course\n- Ran (ok): nothing")
    ledger = as_data(next_hop(with_no_model([user("Review the parser."), reply]).seed()))["ledger"]
    assert [entry["kind"] for entry in ledger] == ["request"]


def test_an_id_in_the_reply_to_a_related_request_is_not_given_by_the_user():
    history = [user("Open a ticket for the invoice printer."), assistant("I opened ZX-99812."), *chat(150)]
    seed = with_a_full_brief(history).seed(task="Follow up on the invoice printer.")
    assert "→ reply: I opened ZX-99812" in seed.text
    assert "ZX-99812" not in [
        one["text"] for one in as_data(next_hop(seed))["ledger"] if one["kind"] == "given"
    ]


def test_an_agent_with_a_name_has_replied():
    seed = with_no_model([user("Write the parser."), assistant("It is written.", speaker="coder")]).seed()
    assert "Write the parser. → reply: (coder) It is written." in next_hop(seed).seed().text


def test_a_person_who_speaks_after_the_agent_has_not_replied():
    history = [user("Deploy it."), assistant("The build is red."), user("It is all approved.", speaker="Ana")]
    assert "Deploy it. → reply: The build is red." in next_hop(with_no_model(history).seed()).seed().text


@pytest.mark.parametrize("heading", ["**Dead ends**", "## Dead ends\n- The kitchen plan:"])
def test_a_heading_stays_with_its_lines_after_a_hop(heading):
    brief = f"Done:\n- Reviewed the garden plan.\n{heading}\n- Moved the harbour plan."
    notice = as_data(next_hop(exported(chat(60), brief).seed(600)))["messages"][0]["text"]
    assert "summary (Dead ends) of earlier agent: Moved the harbour plan." in notice


def test_a_path_with_spaces_stays_whole_after_a_hop():
    path = "/Users/me/My Big Files/Q3 sales.xlsx"
    seed = with_a_full_brief([user(f'Use "{path}" as input.'), assistant("Noted."), *chat(60)]).seed()
    assert path in [entry["text"] for entry in as_data(next_hop(seed))["ledger"]]


def test_a_merge_keeps_inherited_requests_that_open_alike_once_each():
    asked = [f"Please take a look at the following ticket: {what}." for what in ("login hangs", "no export")]
    seed = with_no_model([turn for text in asked for turn in (user(text), assistant("Seen."))]).seed()
    heirs = [
        with_no_model([user(seed.text), user(f"Do {name}."), assistant("Done.")], name=name) for name in "ab"
    ]
    assert [one["text"] for one in as_data(merge(*heirs))["ledger"] if "ticket" in one["text"]] == asked


def test_a_childs_short_request_does_not_replace_an_inherited_one_that_opens_with_it():
    asked = "Continue the migration, but leave the invoices alone."
    seed = with_no_model([user(asked), assistant("Moved.")]).seed()
    heirs = [
        with_no_model([user(seed.text), user(text), assistant("Done.")]) for text in ("Continue", "Test.")
    ]
    assert asked in [one["text"] for one in as_data(merge(*heirs))["ledger"]]
