"""The fleet benchmark's checks can fail."""

from pathlib import Path

from benchmarks import fleet
from benchmarks.scripted import Scripted
from handoff import nightly, read
from handoff.api.store import Store


def test_the_audit_finds_a_lost_agent_and_a_doubled_one(db_url):
    folder = Path("fleet")
    fleet.build_fleet(folder, 3)
    nightly(folder, db=db_url, model=Scripted())
    assert fleet.audit(db_url, folder) == {"agents_lost": 0, "agents_doubled": 0}

    fleet.add_day(folder, 0, fleet.DAYS)
    with Store(db_url) as store:
        first = read(folder / fleet.agent_name(1)).messages[0]
        store.agent(fleet.agent_name(1)).append(first, conversation="again")
    assert fleet.audit(db_url, folder) == {"agents_lost": 1, "agents_doubled": 1}


def test_two_stores_have_the_same_summaries_until_one_goes_on():
    fleet.build_fleet(Path("fleet"), 2)
    for db in ("a.db", "b.db"):
        nightly("fleet", db=db, model=Scripted())
    assert fleet.summaries("a.db") == fleet.summaries("b.db")
    fleet.add_day(Path("fleet"), 0, fleet.DAYS)
    nightly("fleet", db="b.db", model=Scripted())
    assert fleet.summaries("a.db") != fleet.summaries("b.db")
