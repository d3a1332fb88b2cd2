"""Short-term memory, the whiteboard and skills."""

import pytest

from handoff import InputError


def test_short_term_memory_holds_the_latest_note_for_each_set_of_people(floyd):
    floyd.short_term.set("Counting the stock.")
    floyd.short_term.set("Counting the glasses.")
    floyd.short_term.set("Mixing a drink.", participants=["john"])
    assert floyd.short_term.get() == "Counting the glasses."
    assert "== Doing now ==\n- with john: Mixing a drink.\n- Counting the glasses.\n" in floyd.resume().text
    assert "== Doing now ==\n- Mixing a drink.\n</" in floyd.resume(audience=["john"]).text
    floyd.short_term.clear()
    assert "Counting" not in floyd.resume().text


def test_one_agent_claims_a_task_and_only_it_can_finish_or_release_it(store):
    ana, ben = (store.agent(name, team="bar").whiteboard for name in ("ana", "ben"))
    task = store.whiteboard("bar").add_task("Order limes.").id
    assert (ana.claim(task), ben.claim(task), ana.claim(task)) == (True, False, True)
    for attempt in (ben.finish, ben.release):
        with pytest.raises(InputError, match="claimed by ana"):
            attempt(task)
    ben.release(task, force=True)
    assert ben.claim(task)
    ben.finish(task, "Two crates.")
    assert not ben.claim(task)
    assert list(map(str, ana.items())) == ["Task 1, done by ben: Order limes. Result: Two crates."]


def test_a_whiteboard_is_its_teams_and_no_audience_sees_it(store):
    floyd = store.agent("floyd", team="bar")
    decision = store.agent("ana", team="bar").whiteboard.add_decision("We stop selling gin.")
    assert "Decision 1, by ana: We stop selling gin." in store.agent("floyd").resume().text
    assert "gin" not in floyd.resume(audience=["john"]).text + store.agent("cy", team="inn").resume().text
    for bad in (decision.id, 99, "one"):
        with pytest.raises(InputError, match="no task"):
            floyd.whiteboard.claim(bad)
    with pytest.raises(InputError, match="no team"):
        store.agent("loner").whiteboard.items()


def test_the_whiteboard_tools_post_claim_and_finish(store):
    ana, ben = (store.agent(name, team="bar").tools() for name in ("ana", "ben"))
    assert ana.call("whiteboard_post", {"kind": "task", "text": "Order limes."}) == "Posted as task 1."
    assert "yours" in ben.call("whiteboard_claim", {"task": 1})
    assert "taken" in ana.call("whiteboard_claim", {"task": 1})
    ben.call("whiteboard_finish", {"task": 1, "result": "Ordered."})
    assert "done by ben" in ana.call("whiteboard_read", {})


def test_skills_are_recalled_by_the_task_at_hand(floyd):
    floyd.skills.save("change a keg", "Shut the gas.\nSwap the coupler.")
    floyd.skills.save("cash up", "Count the till twice.")
    floyd.skills.save("cash up", "Count the till once.")
    assert floyd.skills.find("the keg is empty") == ["change a keg"]
    seed = floyd.resume(task="count the till").text
    assert "== Skills ==\n- cash up: Count the till once.\n</" in seed
    floyd.skills.delete("cash up")
    assert (list(floyd.skills), floyd.skills.get("cash up")) == (["change a keg"], None)


def test_a_skill_is_shown_whole_or_only_named(floyd):
    floyd.skills.save("change a keg", "Turn the next valve. " * 200)
    assert "- change a keg: (too long to show here)" in floyd.resume(1000, "keg").text
    assert floyd.resume(8000, "keg", strategy="tool_use").text.count("Turn the next valve.") == 200
