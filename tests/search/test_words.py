import re
import unicodedata

import pytest

from handoff.search.words import query_terms, search_terms, spelled_start, terms
from tests.support.scripted import ROOT


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("We tried painting the fences", "try paint a fence"),
        ("Zürich Straße Łódź Tromsø", "ZURICH strasse lodz tromso"),
        ("réunion 한글 がっこう", unicodedata.normalize("NFD", "réunion 한글 がっこう")),
        ("ＡＢＣ１２ ﬁle hy\u00adphen", "abc12 file hyphen"),
        ("ΟΔΌΣ İzmir", "οδος izmir"),
    ],
)
def test_forms_of_the_same_words_have_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


def test_vowel_signs_do_not_split_a_word():
    assert terms("किताब पढ़ो।")[0] == "किताब"


def test_a_character_that_can_be_a_word_is_searchable_but_is_no_term():
    assert terms("我的猫 runs") == ["我的", "的猫", "run"]
    assert search_terms("我的猫 runs") == {"我", "的", "猫", "我的", "的猫", "run"}


def test_every_word_starts_as_its_stem_says():
    prose = (ROOT / "README.md").read_text().lower() + " dying lying skies ugly idly possibility hoping"
    for word in set(re.findall("[a-z]+", prose)):
        assert all(word.startswith(spelled_start(stem)) for stem in terms(word)), word


def test_a_long_query_keeps_its_unusual_words():
    assert query_terms("make a good quokka list for people", 1) == ["quokka"]
