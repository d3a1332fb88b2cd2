import re
import shutil
from contextlib import suppress

import pytest
from sqlalchemy import MetaData, select

from handoff import InputError, ModelError, Store
from tests.support.scripted import assistant, call, chat, exported, user
from tests.support.stored import consolidated, nodes, noting, said, telling, texts, write_log

SECRET = "I owe the quokkafund a great deal of money this year."

pytestmark = pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")


def leaking(prompt):
    """A scripted model that repeats the secret wherever it reads it."""
    is_leak = "quokkafund" in prompt and not prompt.endswith("write: none")
    return "Someone owes the quokkafund money." if is_leak else noting(prompt)


def held(store):
    """Every row of every table, and on SQLite every byte of its files."""
    database = store._access.database
    if database.path:
        return str([path.read_bytes() for path in database.path.parent.rglob("*") if path.is_file()])
    with database.read() as connection:
        (tables := MetaData()).reflect(connection)
        return str([connection.execute(select(table)).all() for table in tables.tables.values()])


def test_a_person_is_erased_with_all_that_was_made_from_their_words(store, floyd):
    group = [
        *chat(30),
        user(SECRET, speaker="ana"),
        user("I hear that ana sings.", speaker="ben"),
        *chat(9, 30),
    ]
    floyd.append(group, participants=["ana", "ben"])
    floyd.append([*chat(5), *said(SECRET, reply="The quokkafund can wait.")], participants=["ana"])
    floyd.append([user(SECRET, speaker="Ana")])
    floyd.short_term.set("Calling the quokkafund.", participants=["ana"])
    consolidated(floyd, leaking)
    consolidated(floyd, leaking, name="newer", rebuild=True)  # Leaves retracted summaries in the log.
    floyd.append([*chat(4), user(SECRET), *chat(9, start=70)], participants=["ana"])
    with pytest.raises(ModelError):  # Leaves replies in the cache.
        consolidated(floyd, lambda prompt: ModelError("down") if "a brief" in prompt else leaking(prompt))
    assert "quokkafund" in floyd.blocks["ana"].get()
    assert "quokkafund" in held(store)

    done = floyd.forget("ana")
    assert "quokka" not in held(store)
    assert (done.messages, done.blocks) == (41, 1)
    assert "2 records still name ana" in done.out_of_reach[0]  # Ben's message, and his block.
    assert texts(floyd) == [message.text for message in group if message.speaker != "ana"]
    assert nodes(floyd)  # The episodes before she spoke stay.
    assert chat(1)[0].text not in consolidated(floyd, leaking).transcripts
    assert store.agents()[0].unsummarized == 0
    assert len(floyd.export()._document.messages) == len(group) - 1


def test_an_agent_is_erased_and_others_stay(store, floyd):
    floyd.append([*chat(9), *said(SECRET)], participants=["ana"])
    floyd.skills.save("pay", "Call the quokkafund.")
    store.agent("other").append(said("The heron is fed."))
    consolidated(floyd, leaking)
    floyd.forget()
    assert "quokka" not in held(store)
    assert [status.name for status in store.agents()] == ["other"]
    assert [event.kind for event in floyd.log()] == ["forgotten"]
    assert store.agent("other").recall("heron")


@pytest.mark.parametrize("person", [None, "ana"])
def test_the_next_ingest_does_not_bring_them_back_but_takes_what_is_new(store, floyd, person):
    talk = [user("Hi."), assistant("Hello."), *said(SECRET, reply="The quokkafund can wait."), *said("ok")]
    floyd.ingest(write_log("log.jsonl", talk), participants=["ana"])
    floyd.forget(person)
    store.replay()
    assert floyd.ingest("log.jsonl").added == 0
    floyd.ingest(shutil.copy("log.jsonl", "copy.jsonl"))
    assert "quokka" not in str(floyd.log())
    write_log("log.jsonl", [*talk, *said("Back again.", reply="Welcome."), *said("ok")])
    assert floyd.ingest("log.jsonl").added == 4


def test_in_a_groups_file_only_the_forgotten_person_stays_out(floyd):
    talk = [user("ok", speaker=name) for name in ("ana", "ben", "ana", "ben")]
    floyd.ingest(talk, conversation="table", participants=["ana", "ben"])
    floyd.forget("ana")
    done = floyd.ingest([*talk, user("ok", speaker="ben")], conversation="table")
    assert (done.added, done.warnings) == (1, ("Skipped 2 forgotten messages of table.",))
    assert [message.speaker for message in floyd.history().messages] == ["ben"] * 3


def test_a_summary_that_is_being_written_meanwhile_is_not_stored(db_url, store, floyd):
    floyd.append([*chat(4), *said(SECRET)], participants=["ana"])

    def forgetting(prompt):
        with Store(db_url) as other, suppress(InputError):
            other.agent("floyd").forget("ana")
        return leaking(prompt)

    assert consolidated(floyd, forgetting).result.messages == 0
    assert "quokka" not in held(store)
    assert consolidated(floyd, telling).prompts == []


def test_an_unknown_agent_is_an_error(floyd):
    with pytest.raises(InputError, match="no agent"):
        floyd.forget()


def test_a_seed_that_the_file_opens_with_does_not_come_back_either(floyd):
    seed = ("user", exported(said(SECRET), pins=["Pay the quokkafund."]).seed().text)
    floyd.ingest(write_log("log.jsonl", [seed, *chat(1)]))
    floyd.forget()
    assert floyd.ingest(write_log("log.jsonl", [seed, *chat(2)])).added == 2
    assert "quokka" not in str(floyd.log())


def test_someone_elses_equal_words_are_not_taken_for_the_forgotten_ones(floyd):
    opening = said("I would like to cancel my reservation, please.", reply="Which one?")
    floyd.ingest(write_log("chat.jsonl", [*opening, *said("yes")]), participants=["ana"])
    floyd.forget("ana")
    assert floyd.ingest(write_log("ben.jsonl", [*opening, *said("Lima")]), participants=["ben"]).added == 4
    assert floyd.ingest(write_log("chat.jsonl", [*said("Hi"), *said("yes")]), participants=["ben"]).added == 4


def test_appended_messages_and_unfinished_calls_do_not_come_back(floyd):
    floyd.append(
        [user("Look it up."), assistant("The quokkafund?", call("bank", None, "no_result"))],
        participants=["ana"],
    )
    floyd.forget("ana")
    finished = [user("Look it up."), assistant("The quokkafund?", call("bank", "owed"))]
    assert floyd.ingest(finished, participants=["ana"]).added == 0


def test_a_second_forgetting_finds_what_their_file_brought_since(floyd):
    talk = said("ok")
    floyd.ingest(write_log("log.jsonl", talk), participants=["ana"])
    floyd.forget("ana")
    talk += [*said("ok"), *said(SECRET)]
    assert "Name them again" in floyd.ingest(write_log("log.jsonl", talk)).warnings[1]
    assert floyd.forget("ana").messages == 4
    assert floyd.ingest("log.jsonl").added == 0


def test_a_display_name_erases_nothing_in_a_group_and_an_unheard_person_leaves_its_brief(floyd):
    floyd.append([*chat(20), user("I am another Ana.", speaker="Ana")], participants=["u1", "u2"])
    consolidated(floyd)
    floyd.append([user("Hi.", speaker="u1")], participants=["u1", "u2"])
    with pytest.raises(InputError, match="floyd has nothing of ana"):
        floyd.forget("ana")
    assert floyd.forget("u1").messages == 1
    assert "A brief" in floyd.resume(500).text


def test_a_rule_that_a_model_found_goes_with_its_own_message_and_no_other(floyd):
    order = "Fass die Abrechnung nie an."

    def pointing(prompt):
        found = re.search(rf"(\[m\d+\]) user: {order}", prompt)
        return f'{noting(prompt)}\nORDER: "{order}" {found[1]}' if found else noting(prompt)

    floyd.append(chat(10), conversation="first")
    floyd.append([*said(order), *chat(20, start=10)], conversation="second")
    consolidated(floyd, pointing, context_window=200_000)
    floyd.forget(conversation="first")
    assert f'"{order}"' in floyd.resume().text.partition("== Standing orders ==\n")[2].split("\n")[0]
    floyd.forget(conversation="second")
    assert "Abrechnung" not in repr(floyd.log())
