import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handoff import Message, ToolCall, tokens
from handoff.memory.db.database import Database
from handoff.memory.log import views, word_index
from handoff.memory.recall.search import finding, postings
from tests.memory.recall.search.kit import Searcher, assistant, user


def chatter(count, seed=0):
    chance = random.Random(seed)
    vocabulary = [f"topic{number}" for number in range(300)]
    weights = [1 / rank for rank in range(1, 301)]
    return [" ".join(chance.choices(vocabulary, weights, k=8)) for _ in range(count)]


@pytest.mark.parametrize(
    ("said", "query"),
    [
        ("We tried painting the fences.", "paint a fence"),
        ("来週は東京に行きます", "東京"),
        ("Встреча в Цюрихе", "цюрихе"),
        ("Open billing/invoice_v2.py next.", "invoice_v2"),
        ("We met in Zu\u0308rich.", "zurich"),
        ("我的猫叫团子。", "猫"),
        ("x" * 300, "x" * 300),
    ],
)
def test_stems_and_other_scripts_are_found(floyd, said, query):
    floyd.say(said)
    floyd.say("Nothing of interest.")
    assert floyd.texts(query) == [said]


def test_speakers_and_tool_calls_are_found_but_not_system_prompts(floyd):
    floyd.say(Message(role="system", text="You are a walrus."))
    floyd.say(Message(role="user", speaker="Imelda", text="Good morning."))
    call = ToolCall(name="fetch", arguments={"site": "almanac"}, result="High tide at noon.", status="ok")
    floyd.say(assistant("Let me look.", call))
    assert floyd.find("walrus") == []
    assert floyd.texts("imelda") == ["Good morning."]
    assert [one.label for one in floyd.find("almanac")] == ["fetch tool input (ok)"]
    assert [(one.label, one.text) for one in floyd.find("tide")] == [
        ("fetch tool output (ok)", "High tide at noon.")
    ]


def test_any_query_is_safe(floyd):
    floyd.say("The kettle is blue.")
    hostile = ['"', "'", "a:*", "NEAR(", "x AND", "!(&|)", "\\", "\0", "\ud800", "%s :id ?", "{a,b}", "ー・"]
    for noise in [*hostile, "y" * 1_000_000, "word " * 200_000]:
        assert floyd.texts(f"{noise} kettle") == ["The kettle is blue."]
        assert floyd.find(noise) == []
    assert floyd.find("") == floyd.find("what is the") == []

    @given(st.text(st.characters()))
    def finds_it_among(noise):
        assert floyd.texts(f"kettle {noise}") == ["The kettle is blue."]

    finds_it_among()


def test_a_giant_message_gives_only_its_best_passage(floyd):
    filler = " ".join(f"Filler sentence {number}." for number in range(1000))
    floyd.say(f"{filler} The spare key is under the gnome. {filler}")
    floyd.say(" ".join(f"{number:x}{'ж' * 50}" for number in range(40_000)) + " Marmalade.")
    [found] = floyd.texts("spare key")
    assert "under the gnome" in found
    assert len(found) < 500
    assert "Marmalade." in floyd.texts("marmalade")[0]


def test_a_word_in_the_middle_of_a_long_result_is_found(floyd):
    filler = "".join(f"step{number} ok\n" for number in range(8000))
    call = ToolCall(name="run", arguments="make", result=f"{filler}quokka overflow\n{filler}", status="ok")
    floyd.say(assistant("Building.", *[ToolCall(name="wait", result="", status="ok")] * 40, call))
    assert "quokka overflow" in floyd.texts("quokka")[0]


def test_a_request_comes_with_its_reply(floyd):
    floyd.say(user("Which port does staging use?"), assistant("It is 8443."))
    floyd.say("Staging is slow.")
    assert floyd.texts("staging port")[:2] == ["Which port does staging use?", "It is 8443."]


def test_weak_matches_are_dropped(floyd):
    floyd.say(*[f"The weather is fine on day {day}." for day in range(100)])
    floyd.say("The weather ruined the regatta.")
    assert floyd.texts("regatta weather") == ["The weather ruined the regatta."]


def test_the_budget_bounds_the_answer(floyd):
    floyd.say(*[f"Parcel {number} left the depot on time." for number in range(100)])
    found = floyd.find("parcel", budget=100)
    assert 100 <= sum(tokens.count(one.text) for one in found) < 120


def test_the_latest_messages_as_a_query_do_not_crowd_out_older_ones(floyd):
    floyd.say("My sister Odile keeps bees.")
    latest = [f"{line} Odile" for line in chatter(6)]
    floyd.say(*latest)
    assert "My sister Odile keeps bees." in floyd.texts("\n".join(latest), budget=50)


def test_one_rare_word_in_a_long_query_is_not_buried_by_its_other_words(floyd):
    floyd.say("The vault word is zanzibar.")
    floyd.say(*chatter(1000))
    query = " ".join([*chatter(4, seed=1), "zanzibar"])
    assert "The vault word is zanzibar." in floyd.texts(query)[:20]


def test_an_old_message_with_more_of_the_words_beats_hundreds_of_newer_ones(floyd):
    words = ["amber", "bison", "cedar", "delta", "ember", "fjord", "grove", "haven", "inlet", "jetty"]
    floyd.say("The inlet jetty.")
    floyd.say(*[f"The {word} {number}." for number in range(130) for word in words], "Inlet.", "Jetty.")
    assert floyd.texts(" ".join(words))[0] == "The inlet jetty."


def test_quoted_passages_keep_the_line_break_between_them(floyd):
    floyd.say(text := f"{'Install it first, ' * 15}then `git push`\nWant {'me and ' * 25}you to deploy?")
    assert floyd.texts("push deploy") == [text]


def test_past_the_postings_that_are_read_old_messages_are_found_by_their_words_together(floyd, monkeypatch):
    monkeypatch.setattr(finding, "_POSTINGS_OF_AN_AGENT", 0)
    floyd.say("A green gnome.")
    floyd.say(*[f"Gnome {number}." for number in range(100)])
    floyd.say("The vault word is zanzibar.")
    floyd.say("A red van.")
    floyd.say(*["A red door.", "A green van."] * 256)
    assert floyd.texts("red zanzibar")[0] == "The vault word is zanzibar."
    assert "A red van." in floyd.texts("red van")
    assert "A green gnome." in floyd.texts("green gnome")


def test_both_databases_give_the_same_answer(tmp_path, postgres_url, monkeypatch):
    monkeypatch.setattr(finding, "_POSTINGS_OF_AN_AGENT", 0)
    answers = []
    for url in (tmp_path / "memory.db", postgres_url):
        database = Database(url)
        floyd = Searcher(database)
        for seed, people in enumerate([["ann"], ["ann", "bo"], []]):
            floyd.say(*chatter(800, seed), to=people)  # Enough for PostgreSQL to look in stages.
        found = [floyd.find(query, audience) for query in chatter(4, 9) for audience in ([], ["ann"])]
        answers.append([[(one.message, one.text) for one in memories] for memories in found])
        database.close()
    assert all(answers[0])
    assert answers[0] == answers[1]


@pytest.mark.parametrize("postings_read", [0, 10_000])
def test_hidden_messages_change_neither_what_is_found_nor_its_order(floyd, monkeypatch, postings_read):
    monkeypatch.setattr(finding, "_POSTINGS_OF_AN_AGENT", postings_read)
    twin = Searcher(floyd.database, "twin")
    for seed in range(3):
        floyd.say(*chatter(150, seed), to=["john"])
        twin.say(*chatter(150, seed), to=["john"])
        twin.say(*["topic0 topic7 topic30 secret"] * 200, to=["sparkles"])
    query = "topic0 topic1 topic7 topic30 secret"
    expected = floyd.texts(query, audience=["john"])
    assert expected
    assert twin.texts(query, audience=["john"]) == expected
    assert twin.texts(query, policy=lambda _, __, topic: "sparkles" not in topic) == floyd.texts(query)
    assert twin.find(query, audience=["john", "sparkles"]) == floyd.find("secret") == []


def test_an_audience_of_many_circles_sees_only_those(floyd, monkeypatch):
    monkeypatch.setattr(postings, "_FEW_CIRCLES", 1)
    floyd.say(assistant("Picnic on Monday."), to=["ann", "john"])
    floyd.say(assistant("Picnic on Friday."), to=["john"])
    floyd.say(assistant("Picnic in secret."), to=["ann"])
    assert [(one.label, one.text) for one in floyd.find("picnic", audience=["john"])] == [
        ("assistant", "Picnic on Friday."),
        ("assistant (with ann, john)", "Picnic on Monday."),
    ]


def test_a_revised_message_is_found_by_its_new_words_also_after_a_replay(floyd):
    floyd.say("Lunch is soup.")
    floyd.revise(1, "Lunch is salad.")
    with floyd.stream.write() as transaction:
        views.replay(transaction.connection, transaction.id)
    assert (floyd.texts("soup"), floyd.texts("salad")) == ([], ["Lunch is salad."])


def test_removing_one_agent_leaves_the_others(floyd):
    other = Searcher(floyd.database, "other")
    floyd.say("A heron.")
    other.say("A heron.")
    with floyd.stream.write() as transaction:
        word_index.remove(transaction.connection, transaction.id)
    assert (floyd.texts("heron"), other.texts("heron")) == ([], ["A heron."])


def test_scrubbing_leaves_no_removed_term_in_the_file(tmp_path):
    database = Database(tmp_path / "memory.db")
    floyd = Searcher(database)
    floyd.say("QUOKKA", *chatter(50))  # Only the index has it in lower case.
    database.scrub()
    assert b"quokka" in database.path.read_bytes()
    with floyd.stream.write() as transaction:
        word_index.remove(transaction.connection, transaction.id, [floyd.id_of(transaction, 1)])
        word_index.scrub(transaction.connection)
    database.scrub()
    assert b"uokka" not in database.path.read_bytes()
    assert floyd.find("topic1")
    database.close()
