import pytest

from handoff.seed.statements import LONGEST_STATEMENT, lines_with_subjects, statements_in


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The cache is cold. We warm it at six.", ["The cache is cold.", "We warm it at six."]),
        ("Delete build/**/*.tmp and src/**, **now**.", ["Delete build/**/*.tmp and src/**, now."]),
        ("Pass 2**10 in **kwargs, not **args.", ["Pass 2**10 in **kwargs, not **args."]),
        ("The lock expires early. It lets two in.", ["The lock expires early. It lets two in."]),
        ("- **Port 80** is taken. Use 8080.\n- TLS is off.", ["Port 80 is taken. Use 8080.", "TLS is off."]),
        (
            "Pushed:\n\n- the parser\n- the docs\nAll is green.",
            ["Pushed: the parser; the docs", "All is green."],
        ),
        ("Start it with:\n```sh\nmake serve\n```\nIt is up.", ["Start it with: `make serve`", "It is up."]),
        (
            "| Job | State |\n|---|---|\n| export | Late. Retry at noon. |",
            ["Job | State", "export | Late. Retry at noon."],
        ),
        ("See [the cart](./src/cart.py).", ["See ./src/cart.py."]),
    ],
)
def test_a_statement_makes_sense_alone(text, expected):
    assert statements_in(text) == expected


def test_a_colon_before_a_listing_does_not_claim_the_next_paragraph():
    text = "It makes:\n```\nout/a\nout/b\n```\nThe prompt has no answers."
    assert statements_in(text) == ["It makes: …", "The prompt has no answers."]


def test_a_long_list_or_sentence_stays_bounded():
    found = statements_in("Changed:\n" + "- one more file\n" * 60 + "word " * 300)
    assert max(map(len, found)) <= LONGEST_STATEMENT + 1
    assert "".join(found).count("one more file") == 60


@pytest.mark.parametrize("heading", ["{}:", "**{}:**", "**{}**", "### {}", "- {}:"])
def test_a_note_keeps_the_name_that_it_stands_under(heading):
    notes = f"{heading.format('Ana')}\n- Keeps bees.\n{heading.format('Bo')}\n- Plays drums."
    assert list(lines_with_subjects(notes)) == [("Ana", ["Keeps bees."]), ("Bo", ["Plays drums."])]
