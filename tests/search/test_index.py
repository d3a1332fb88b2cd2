import tracemalloc
import unicodedata

import pytest

from handoff import Message, ToolCall
from handoff.messages import INHERITED
from handoff.search.index import PassageIndex
from tests.support.scripted import assistant, user


def index_of(*messages):
    return PassageIndex(dict(enumerate(messages)))


def ran(result):
    call = ToolCall(name="run", arguments="make", result=result, status="ok")
    return Message(role="assistant", tool_calls=(call,))


@pytest.mark.parametrize(
    "text", ["A short sentence. " * 200, "1,22,333," * 400, "我的猫叫团子。" * 300, "x" * 999]
)
def test_passages_are_short_and_lose_nothing(text):
    pieces = [passage.text for passage in index_of(user(text)).passages]
    assert max(map(len, pieces)) <= 420
    assert all(piece in text for piece in pieces)
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")


def test_each_passage_says_whose_it_is():
    inherited = Message(role="system", speaker=INHERITED, text="2026-03-01 Ann: Use port 81.\nNo label")
    index = index_of(Message(role="system", text="Be kind."), inherited, user("Go."), ran("Done."))
    assert [passage[:5] for passage in index.passages] == [
        (1, "inherited", "Ann", "2026-03-01", "Use port 81."),
        (1, "inherited", INHERITED, None, "No label"),
        (2, "user", "user", None, "Go."),
        (3, "tool", "run tool input (ok)", None, "make"),
        (3, "tool", "run tool output (ok)", None, "Done."),
    ]


@pytest.mark.parametrize(
    ("said", "query"),
    [
        (unicodedata.normalize("NFD", "La réunion est ici."), "réunion"),
        ("Die Prüfung steht.", unicodedata.normalize("NFD", "Prüfung")),
        ("We met in Zürich.", "Zurich"),
        ("我的猫叫团子。", "猫"),
        ("The battery is dying.", "dying"),
    ],
)
def test_the_same_word_is_found(said, query):
    assert list(index_of(user("Nothing of interest."), user(said)).scores(query)) == [1]


def test_a_word_is_not_found_inside_another():
    assert index_of(user("Concatenate the catalogs.")).scores("cat") == {}


def test_a_word_in_the_middle_of_a_long_result_is_quoted_with_its_line():
    filler = "compiling module ok\n" * 5000
    [match] = index_of(ran(f"{filler}warning: quokka overflow\n{filler}")).search("quokka")
    assert "warning: quokka overflow" in match.text
    assert len(match.text) < 450


def test_a_rare_word_counts_most_and_an_answer_follows_its_question():
    asked = [user("Which port does staging use?"), assistant("It is 8443.")]
    index = index_of(*[user("Staging is slow."), assistant("Yes.")] * 20, *asked)
    assert [match.text for match in index.search("staging port")[:2]] == [one.text for one in asked]


@pytest.mark.parametrize("line", ["{0},north,{0}7,shipped\n", "第{0}号订单已经从仓库发出，请客户查收。"])
def test_memory_stays_a_small_multiple_of_a_paste(line):
    paste = user("".join(map(line.format, range(10_000))))
    index_of(user("warm")).scores("warm")
    tracemalloc.start()
    scores = index_of(paste).scores("shipped 订单 4711")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores
    assert peak < 8 * len(paste.text.encode())
