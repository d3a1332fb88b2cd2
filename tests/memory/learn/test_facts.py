import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handoff.memory.learn.facts import Fact, Patch, cited, parse

OSLO, CAT = Fact("2026-03-01", 1, "Lives in Oslo."), Fact("2026-03-02", 2, "Has a cat.")
LIMA = Fact("2026-03-09", 412, "Lives in Lima.")
MOVE = Patch((LIMA,), ((OSLO.line, ""),))


@pytest.mark.parametrize(
    ("fact", "line"),
    [(LIMA, "- 2026-03-09 Lives in Lima. [m412]"), (Fact("", 7, "Has a cat."), "- Has a cat. [m7]")],
)
def test_a_fact_is_a_line_with_its_date_and_message(fact, line):
    assert fact.line == line
    assert parse(line) == fact


def test_only_the_end_of_a_fact_line_cites_a_message():
    assert cited(f"See [m5].\n{LIMA.line}\r\n- Utterance [m6] twice. [m2]\n{CAT.line}") == [412, 2]


def test_a_line_added_during_the_call_survives_beside_the_patch():
    assert MOVE.apply(f"{OSLO.line}\n{CAT.line}\nA nurse.", 500) == f"{CAT.line}\nA nurse.\n{LIMA.line}"


def test_a_line_edited_during_the_call_is_left_alone():
    edited = OSLO.line.replace("Oslo", "Oslo in summer")
    assert MOVE.apply(edited, 500) == f"{edited}\n{LIMA.line}"


def test_a_full_block_loses_its_oldest_facts_and_no_hand_written_text():
    expected = f"A nurse.\n{CAT.line}\n{LIMA.line}"
    assert Patch((LIMA,)).apply(f"A nurse.\n{CAT.line}\n{OSLO.line}", len(expected)) == expected


def test_a_backfill_pushes_no_newer_fact_out_of_a_full_block():
    assert Patch((CAT,)).apply(LIMA.line, len(LIMA.line) + 10) == LIMA.line


def test_a_block_whose_hand_written_text_is_over_the_limit_is_left_as_it_is():
    block = f"A nurse on the night shift.\n{OSLO.line}"
    assert MOVE.apply(block, 10) == block


facts = st.builds(
    Fact, st.sampled_from(["", "2026-01-01", "2026-02-02"]), st.integers(1, 9), st.text("ab", min_size=1)
)
lines = st.lists(st.one_of(facts.map(lambda fact: fact.line), st.text("xy", max_size=6)), max_size=6)


@settings(max_examples=300)
@given(lines, st.lists(facts, max_size=4), st.integers(0, 3), st.integers(42, 120))
def test_a_patch_fits_keeps_hand_written_text_and_applies_once(block, added, removed, limit):
    patch = Patch(tuple(added), tuple((line, "") for line in block[:removed] if parse(line)))
    once = patch.apply("\n".join(block), limit)
    assert len(once) <= limit
    assert patch.apply(once, limit) == once
    by_hand = [line for line in block if line and not parse(line)]
    assert [line for line in once.split("\n") if line and not parse(line)] == by_hand
