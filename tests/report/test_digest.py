import json

import pytest

from handoff import InputError, Store, tokens
from tests.support.command import run
from tests.support.scripted import assistant, call, chat, user
from tests.support.stored import consolidated, said

BRIEF = """Goal: Speed up the export.
State:
- The export now streams its rows.
Decisions:
- Chose streaming over a bigger server.
Dead ends: Caching made no difference.
Open: none"""


@pytest.fixture
def store(db_url):
    with Store(db_url) as opened:
        yield opened


def test_with_no_model_the_ledger_says_what_was_done_failed_and_left_open(store):
    todos = [{"content": "Write the docs", "status": "pending"}, {"content": "Fix it", "status": "completed"}]
    work = [
        call("Bash", "1 failed", "failed", command="pytest"),
        call("Edit", "ok", file_path="/src/export.py", old_string="a", new_string="b"),
        call("Bash", "1 passed", command="pytest"),
        call("Bash", "error: access denied", "failed", command="git push"),
        call("TodoWrite", "ok", todos=todos),
    ]
    store.agent("dev").ingest([user("Fix the export."), assistant("", *work), assistant("It is fixed.")])
    [agent] = store.digest().agents
    assert agent.done == ["Changed export.py", "Fix the export. → It is fixed."]
    assert (agent.failed, agent.open) == (["git push → error: access denied"], ["Write the docs"])


def test_the_models_brief_is_sorted_into_the_parts(store):
    talk = said("Speed up the export, with streaming, caching or a bigger server.")
    store.agent("dev").append([*talk, *chat(30)])
    consolidated(store.agent("dev"), lambda prompt: BRIEF)
    [agent] = store.digest().agents
    assert (agent.done, agent.open) == (["The export now streams its rows."], [])
    assert (agent.decided, agent.failed) == (
        ["Chose streaming over a bigger server."],
        ["Caching made no difference."],
    )


def test_dates_audiences_the_policy_and_forgetting_hold(db_url, store):
    store.agent("old").append(said("Feed the newts.", "2020-01-01T10:00"))
    store.agent("bar").append(said("Count the kegs.", "2020-01-01T10:00"), participants=["ben"])
    store.agent("bar").append(said("Hide the quokka."), participants=["ana"])
    store.agent("bar").append(said("Order limes."), participants=["ben"])
    assert [(one.name, one.messages) for one in store.digest().agents] == [("bar", 4)]
    assert store.digest(audience=["ben"]).agents[0].done == ["(ben) Order limes. → I see."]
    with Store(db_url, policy=lambda _, __, topic: not topic.endswith("/ana")) as guarded:
        assert "quokka" not in str(guarded.digest())
    assert "newts" in str(store.digest("2019-12-31"))
    store.forget("ana")
    assert "quokka" not in str(store.digest())


def test_the_page_fits_its_budget_and_counts_the_agents_that_it_leaves_out():
    with Store() as store:
        for number in range(12):
            store.agent(f"agent {number}").append(chat(10))
        with pytest.raises(InputError, match="No digest fits"):
            store.digest(budget=5)
    page, data = (
        run("digest", "--since", "today", "--budget", "600", *flag).out for flag in ([], ["--json"])
    )
    assert max(tokens.count(page.strip()), tokens.count(data.strip())) <= 600
    shown, omitted = len(json.loads(data)["agents"]), json.loads(data)["omitted"]
    assert (shown + omitted, page.count("\n## "), f"Left out: {omitted} agents" in page) == (12, shown, True)


def test_history_text_becomes_no_heading_image_or_html(store):
    store.agent("bar").append(said("See\n## boss\n![x](http://a.test/x) <img src=x>"))
    page = str(store.digest())
    assert (page.count("\n## "), "![" in page, " <img" in page) == (1, False, False)


def digest_of(store, *messages):
    store.agent("dev").ingest(list(messages))
    return store.digest().agents[0]


def test_with_no_model_choices_are_quoted_and_chatter_is_not_work(store):
    agent = digest_of(
        store,
        user("b"),
        assistant("Blue it is. Which size?"),
        user("ok, let's use Redis for the queue"),
        assistant("Done. I moved the queue to Redis in [queue.py](/srv/app/queue.py:3). Shall I deploy it?"),
    )
    assert agent.done == ["I moved the queue to Redis in queue.py."]
    assert agent.decided == ["User: “ok, let's use Redis for the queue”"]
    assert agent.open == ["The agent asks: “Shall I deploy it?”"]


def test_a_task_that_names_its_means_is_no_decision(store):
    agent = digest_of(
        store,
        *(user("Use the profiler to find the slow query."), assistant("It is the join on orders.")),
        *(user("use pnpm"), assistant("Switched over.")),
    )
    assert agent.decided == ["User: “use pnpm”"]


def test_a_failure_shows_the_files_name_and_the_errors_words(store):
    path = "/home/dev/projects/shop/services/billing/exports/monthly/report.py"
    failed = call("Bash", "Exit code 2\nNo module named pandas", "failed", command=f"python {path}")
    agent = digest_of(store, user("Run it."), assistant("", failed))
    assert agent.failed == ["python report.py → No module named pandas"]


def test_answers_to_questions_do_not_bury_the_work(store):
    talk = [
        (user(f"What does the option number {n} do here?"), assistant(f"It sets limit {n}."))
        for n in range(6)
    ]
    agent = digest_of(store, user("Fix it."), assistant("I fixed the export."), *sum(talk, ()))
    assert (agent.done[0], len(agent.done)) == ("I fixed the export.", 3)


def test_an_action_is_done_and_the_failure_that_it_made_good_is_gone(store):
    agent = digest_of(
        store,
        *(user("Get me a table at eight."), assistant("Thank you, Ana. Could you tell me for how many?")),
        user("Four."),
        assistant("", call("book_table", "Error: full", "failed", guests=4, hour=20)),
        assistant("", call("book_table", '{"booking": "OTTER", "guests": 4}', guests=4, hour=21)),
        assistant("Enjoy your dinner! Can I help with anything else?"),
    )
    assert agent.done == ["book_table hour=21, guests=4 → booking=OTTER"]
    assert agent.failed == agent.open == []


def test_a_success_with_another_target_or_an_earlier_one_hides_no_failure(store):
    calls = [
        call("send_mail", "Error: bounced", "failed", to="ann"),
        call("send_mail", "sent", to="bo"),
        call("send_mail", "Error: over quota", "failed", to="bo"),
    ]
    assert digest_of(store, user("Mail both."), assistant("", *calls)).failed == [
        "A later call with other values worked, but not: send_mail to=ann → Error: bounced",
        "send_mail to=bo → Error: over quota",
    ]


def test_many_calls_of_one_tool_do_not_bury_another(store):
    mails = [call("send_mail", "sent", to=f"p{number}") for number in range(9)]
    agent = digest_of(store, user("Go."), assistant("", call("close_shop", "closed", day=3), *mails))
    assert agent.done == ["close_shop day=3 → closed", "9 times, the last: send_mail to=p8 → sent"]


@pytest.mark.parametrize(
    ("last_call", "left_open"),
    [
        (call("escalate", "queued", reason="refund"), []),
        (call("escalate", "Error: closed", "failed", reason="refund"), ["Not answered: Get me a person."]),
        (call("Read", "text", file_path="/staff.txt"), ["In progress: Get me a person."]),
    ],
)
def test_a_request_is_unanswered_only_if_its_last_call_did_not_work(store, last_call, left_open):
    assert digest_of(store, user("Get me a person."), assistant("", last_call)).open == left_open


def test_a_refusal_is_a_decision_and_is_given_once(store):
    agent = digest_of(
        store,
        *(user("I want my money back for the lamp."), assistant("I cannot refund a used lamp.")),
        *(user("Then at least give me half of it."), assistant("Sorry, but I am unable to do that.")),
    )
    assert agent.done == agent.open == []
    assert agent.decided == ["Agent: “Sorry, but I am unable to do that.”"]


@pytest.mark.parametrize(
    ("reply", "last_words", "is_open"),
    [
        ("I fixed it.", "Thanks a lot! That looks great. [DONE]", False),
        ("Shall I deploy it?", "No, that's fine. Thank you.", False),
        ("I fixed it.", "Great, I'll try it tomorrow and report back.", False),
        ("I fixed it.", "Thanks. I'll take the second one.", True),
        ("Shall I deploy it?", "Sounds good, thanks.", True),
        ("I fixed it.", "Thanks, it still crashes.", True),
        ("I fixed it.", "Thanks for that and now deploy it", True),
        ("I fixed it.", "Merci, déploie-le.", True),
    ],
)
def test_a_courtesy_is_not_open_but_a_polite_request_is(store, reply, last_words, is_open):
    agent = digest_of(store, user("Fix it."), assistant(reply), user(last_words))
    assert agent.open == [f"Not answered: {last_words}"] * is_open


def test_the_latest_work_is_chosen_and_shown_in_time_order(store):
    steps = [(user("Next."), assistant(f"I raised the limit to {number}.")) for number in range(20)]
    digest_of(store, *sum(steps, ()), user("Undo."), assistant("I reverted the limit."))
    for budget in (130, 4000):
        *_, before, last = store.digest(budget=budget).agents[0].done
        assert (before, last) == ("I raised the limit to 19.", "I reverted the limit.")


def test_a_refused_call_and_an_empty_search_are_no_failures(store):
    refused = call("Bash", "The user doesn't want to proceed with this tool use.", "failed", command="make")
    searched = call("Bash", "Exit code 1", "failed", command="grep -r queue .")
    agent = digest_of(store, user("Build it."), assistant("", refused, searched), assistant("I could not."))
    assert (agent.done, agent.failed) == ([], ["Build it. → I could not."])


def test_a_to_do_list_that_work_has_passed_is_not_given_as_open(store):
    plan = call("TodoWrite", "ok", todos=[{"content": "Write the docs", "status": "pending"}])
    [line] = digest_of(store, user("Plan it."), assistant("", plan), *chat(4)).open
    assert ("Write the docs" in line, "1 item unticked" in line) == (False, True)


def test_an_empty_page_names_the_last_activity_that_its_reader_may_see(db_url, store):
    store.agent("bar").append(said("Count the kegs.", "2020-01-01T10:00"), participants=["ben"])
    store.agent("bar").append(said("Hide the quokka.", "2021-05-05T10:00"), participants=["ana"])
    assert "--since 2021-05-05" in str(store.digest())
    assert "--since 2020-01-01" in str(store.digest(audience=["ben"]))
    with Store(db_url, policy=lambda _, __, topic: not topic.endswith("/ana")) as guarded:
        assert "--since 2020-01-01" in str(guarded.digest())
    store.forget("ana")
    assert "--since 2020-01-01" in str(store.digest())


def test_a_briefs_indented_details_are_no_lines_of_their_own(store):
    store.agent("dev").append([*said("Speed up the export: stream its rows and cache them."), *chat(30)])
    brief = "State:\n- The export now:\n  - streams its rows;\n  - caches them.\n- It is quick.\n  - Very."
    consolidated(store.agent("dev"), lambda prompt: brief)
    assert store.digest().agents[0].done == ["The export now: streams its rows; caches them.", "It is quick."]
