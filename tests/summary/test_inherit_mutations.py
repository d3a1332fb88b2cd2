"""A damaged seed in a history gives a document or an InputError, and nothing else."""

import random
import re

import pytest

from handoff import export, load
from handoff.errors import InputError
from handoff.wrapper import escape
from tests.support.fuzzing import ROUNDS, capped

SEED = """<handoff v=2 key=a1b2 state=c3d4 by=old%20agent from=a1b2,e5f6 held=c3.g5 task>
Working folder: /srv/shop
Pinned: Use port 6000.
Pinned, 2 lines:
Ask first.
Then deploy.
== Memory block: ann ==
Likes tea.
== Standing orders ==
- 2026-03-01 user: "Never touch billing." → WITHDRAWN 2026-03-02: "You may now."
- ann (their wish): "Always be brief."
== Brief ==
The agent changed cart.py for SUP-41.
== What happened ==
[e1] 2026-03-01 to 2026-03-02: The cart was fixed.
- 2026-03-01 user: "Fix the cart." → Fixed.
== Ledger: builder ==
Files changed in src/: a.py, "b, c.py"
Given by the user: ticket SUP-42; ann@example.com
- 2026-03-02 Ran (failed) 3 times, the last: pytest → 2 failed
- Called (ok): refund(id=7)
- To do (pending): Write the docs
== Last messages ==
[m8] 2026-03-02 user: Is it done?
Tool call (ok): status()
| green
[m9] assistant: Yes.
Left out: 4 messages.
</handoff>

Your task, 2 lines:
Write the tests.
Run them."""
OLD_SEED = (
    SEED.replace("v=2", "v=1").replace(" task>", " task=16>").replace("Your task, 2 lines:\n", "Your task: ")
)
PIECE = re.compile(r"\d+|\w+|\W")
ODD_PIECES = ("", " ", "\n", "\r\n", '"', "\\", "%ff", "\0", "\ud800", "²", "٣", ": ", " → ", "x" * 300)
ODD_NUMBERS = ("0", "00", "99", "-1", "999999999", "9" * 5000, "٣")


def export_child(seed):
    history = [{"role": "user", "content": seed}, {"role": "assistant", "content": "Started."}]
    return export(history, model="none")


def with_changed_pieces(seed, chance):
    pieces = PIECE.findall(seed)
    for _ in range(chance.randint(1, 12)):
        pieces[chance.randrange(len(pieces))] = chance.choice([*ODD_PIECES, *chance.sample(pieces, 6)])
    return "".join(pieces)


def with_changed_numbers(seed, chance):
    return re.sub(r"\d+", lambda old: chance.choice(ODD_NUMBERS) if chance.random() < 0.15 else old[0], seed)


def with_changed_lines(seed, chance):
    lines = seed.split("\n")
    for _ in range(chance.randint(1, 5)):
        place, line = chance.randrange(len(lines)), chance.choice(lines)
        lines[place : place + chance.randint(0, 1)] = chance.choice([[], [line], [line[: len(line) // 2]]])
    return "\n".join(lines)


@pytest.mark.parametrize("seed", [SEED, OLD_SEED], ids=["version 2", "version 1"])
def test_the_undamaged_seeds_are_read_as_seeds(seed):
    assert list(export_child(seed).pins) == ["Use port 6000.", "Ask first.\nThen deploy."]


@pytest.mark.parametrize("change", [with_changed_pieces, with_changed_numbers, with_changed_lines])
def test_a_mutated_seed_gives_a_document_or_a_typed_error(change):
    chance = random.Random(change.__name__)
    with capped():
        for _ in range(ROUNDS):
            try:
                document = export_child(change(chance.choice([SEED, OLD_SEED]), chance))
                seed = load(document.to_json().encode()).seed(task="Fix the cart.")
            except InputError as error:
                assert re.search("Upgrade|budget", str(error))
            else:
                assert "Started." in str(seed).encode().decode()


@pytest.mark.parametrize(
    ("title", "start", "piece"),
    [
        ("Standing orders", "- ", 'a: "b '),
        ("Standing orders", '- a: "', '" → WITHDRAWN: "b '),
        ("What happened", "- ", 'a: "b '),
        ("Brief", "== ", "a: "),
    ],
)
def test_a_long_line_that_nearly_parses_is_no_hang(title, start, piece):
    seed = f"<handoff v=2 key=a1>\nPinned: Stay.\n== {title} ==\n{start}{piece * 20_000}x\n</handoff>"
    with capped(seconds=15):
        assert list(export_child(seed).pins) == ["Stay."]


def test_a_long_gap_after_an_angle_bracket_is_no_hang():
    text = f"<{' ' * 200_000}x"
    with capped(seconds=15):
        assert escape(text) == text
