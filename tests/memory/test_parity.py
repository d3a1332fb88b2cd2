"""A history gives the same, whether it is exported as a file or stored, in one night or in seven."""

import json
import re
from pathlib import Path

import pytest

from handoff import HandoffWarning, export, lines
from tests.support.scripted import (
    ScriptedModel,
    as_data,
    assistant,
    call,
    chat,
    exported,
    to_length,
    user,
    word,
)
from tests.support.stored import consolidated, said

KEY = "sk-ant-" + "a1B2" * 8
PIN = f"Sign with {KEY}."


def listing(prompt):
    """A scripted reply that depends on all that its prompt holds, and not on how that was cut."""
    return f"The topics were: {', '.join(sorted(set(re.findall(r'topic-[a-z]+', prompt)))) or 'none'}."


def todos(**items):
    return call("TodoWrite", todos=[{"content": text, "status": status} for text, status in items.items()])


def week(exchanges):
    opening = [
        user(str(exported(chat(1, 5000), pins=[PIN]).seed())),
        user("Never touch billing. Always use pnpm. The ticket is OPS-4471."),
        assistant("", todos(Parser="completed", Lexer="pending"), call("Edit", file_path="src/first.py")),
        assistant("", call("Bash", "Error: no database", "failed", command="make test\nmake lint")),
    ]
    nights = [
        [
            user(f"Tell me about topic-{word(night)}."),
            assistant("", call("Edit", file_path=f"src/{word(night)}.py"), call("send_mail", to=word(night))),
            *chat(exchanges, night * 1000),
        ]
        for night in range(7)
    ]
    nights[0][:0] = opening
    nights[3] += [user("Forget the pnpm rule."), assistant("", call("Bash", command="make test\nmake lint"))]
    return nights


def facts(doc):
    data = as_data(doc)
    return {
        "pins": data["pins"],
        "rules": [(rule["text"], rule["withdrawal"]) for rule in data["rules"]],
        "ledger": [(e["kind"], e["text"], e["status"], e["note"]) for e in data["ledger"]],
        "briefs": {brief["text"] for brief in data["sources"][0]["briefs"]},
    }


@pytest.mark.parametrize("exchanges", [2, 50])
@pytest.mark.parametrize("nights", [1, 7])
def test_a_stored_history_has_the_pins_rules_ledger_and_brief_of_its_export(floyd, nights, exchanges):
    days = week(exchanges)
    history = [message for day in days for message in day]
    for night in range(7 - nights, 7):
        floyd.ingest([message for day in days[: night + 1] for message in day], conversation="log")
        floyd.consolidate(model=ScriptedModel(listing))
    expected = facts(export(history, model=ScriptedModel(listing), cache=False))
    assert facts(floyd.export()) == expected
    assert expected["pins"] == [PIN]
    assert ("command", "make test make lint", "failed", "Error: no database (It worked later.)") in expected[
        "ledger"
    ]
    seed = floyd.resume(2000).text
    kept = [PIN, "Never touch billing.", "WITHDRAWN", "src/first.py", "To do (pending): Lexer", "OPS-4471"]
    assert [text for text in (*kept, *expected["briefs"]) if text not in seed] == []


def test_a_secret_in_a_speakers_name_is_masked_by_both(floyd):
    history = [user("Hello.", speaker=KEY), *chat(3)]
    floyd.ingest(history)
    assert KEY not in exported(history).to_json() + repr(floyd.log())


def test_an_open_todo_and_a_changed_file_outlast_talks_with_others(floyd):
    floyd.append([user("Plan it."), assistant("", todos(Lexer="pending"), call("Edit", file_path="a.py"))])
    for number in range(12):
        floyd.append(chat(25, number * 100), participants=[word(number)])
    consolidated(floyd)
    assert all(text in floyd.resume().text for text in ("Lexer", "a.py"))


@pytest.mark.parametrize("exchanges", [200, 400])  # Read whole, and read in part.
def test_what_followed_a_full_brief_is_in_the_resume(floyd, exchanges):
    floyd.append(chat(exchanges))
    floyd.consolidate(model=ScriptedModel(to_length, context_window=200_000))
    floyd.append([*said("My landlord Okafor repairs harpsichords."), *chat(80, 500)])
    seed = floyd.resume(2000).text
    assert "Okafor" in seed
    assert "The brief has it" in seed
    assert "The note has it" not in seed


def test_actions_past_the_ledgers_bound_are_counted_and_one_off_ones_kept(floyd):
    history = [user("Mail them."), assistant("", call("close_account", "closed"))]
    history += [assistant("", call("send_mail", "sent", to=word(n))) for n in range(700)]
    floyd.append([*history, *chat(100)])
    for seed in (floyd.resume(2000).text, export([*history, *chat(100)], model="none").seed(2000).text):
        assert "700 times" in seed
        assert "close_account → closed" in seed


@pytest.mark.parametrize("new_turns", [0, 2])
def test_extracts_of_a_night_with_no_model_are_replaced_once_there_is_one(floyd, new_turns):
    floyd.append(chat(20))
    assert floyd.consolidate(model="none").usage.calls == 0
    floyd.append(chat(new_turns, 50))
    assert consolidated(floyd).result.messages == 40 + 2 * new_turns


def coding_log(name, branch, day):
    about = {
        "sessionId": name,
        "cwd": f"/srv/shop/{name}",
        "gitBranch": branch,
        "timestamp": f"{day}T10:00:00Z",
    }
    asked = {"type": "user", "uuid": "1", "message": {"role": "user", "content": f"Fix the {name}."}}
    said = {
        "type": "assistant",
        "uuid": "2",
        "parentUuid": "1",
        "message": {"role": "assistant", "content": "Done."},
    }
    path = Path(f"{name}.jsonl")
    path.write_text("".join(json.dumps(about | record) + "\n" for record in (asked, said)))
    return path


def test_the_folder_and_branch_are_those_of_the_latest_log_until_it_is_forgotten(store, floyd):
    def workspace(seed):
        return [line for line in seed.text.splitlines() if line.startswith((lines.FOLDER, "Git"))]

    newer, older = coding_log("cart", "fix-cart", "2026-03-09"), coding_log("till", "main", "2026-03-01")
    expected = workspace(export(newer, model="none").seed())
    assert ["/srv/shop/cart" in expected[0], "fix-cart" in expected[1]] == [True, True]
    floyd.ingest(newer, conversation="cart")
    floyd.ingest(older)
    floyd.append(chat(400))
    store.replay()
    assert workspace(floyd.resume()) == expected
    assert workspace(floyd.resume(audience=["john"])) == []
    with pytest.warns(HandoffWarning, match="Extracts"):
        assert workspace(floyd.export().seed()) == expected
    floyd.forget(conversation="cart")
    assert workspace(floyd.resume()) == workspace(export(older, model="none").seed())


def test_the_reply_to_an_inherited_request_is_not_quoted_as_the_users(floyd):
    reply = "Two would do. The Oslo mirror is cheaper. Fastly bills by region, and Hetzner does not."
    parent = [*said("Which mirror should we use for releases?", reply=reply), *chat(150)]
    child = [user(export(parent, model="none").seed().text), *chat(150, start=100)]
    floyd.append(child)
    for seed in (floyd.resume().text, export(child, model="none").seed().text):
        assert "Fastly" in seed
        assert not re.search(r'user: "[^"\n]*Fastly', seed)


def test_what_followed_a_brief_is_told_first_and_the_brief_says_where_it_ends(floyd):
    floyd.append(chat(60, first_day="2026-03-01"))
    consolidated(floyd, "The fix is not in production.")
    assert "Written before" not in floyd.resume(800).text
    floyd.append([*said("Ship it.", "2026-03-09", "The fix is in production."), *chat(3, 100, "2026-03-10")])
    seed = floyd.resume(800).text
    assert "(Written before message [m121] of 2026-03-09, so it may be out of date.)\nThe fix is not" in seed
    assert "The fix is in production." in seed
