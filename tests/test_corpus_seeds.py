"""Seeds from real histories, with a scripted model whose summaries hold no specifics."""

import json
import re

import pytest

from handoff import export, read, tokens
from tests.support.scripted import ScriptedModel

CITATION_MARKS = re.compile("[\ue200-\ue206]")  # ChatGPT's, which reading takes out.


@pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")
def test_every_seed_names_the_changed_files_and_holds_the_last_reply(corpus):
    expected = json.loads((corpus / "EXPECTED.json").read_text(encoding="utf-8"))
    lost = {}
    for name, facts in expected.items():
        history = read(corpus / name, conversation=0)
        seed = str(export(history, model=ScriptedModel(), cache=False).seed(2000))
        assert tokens.count(seed) <= 2000
        reply = CITATION_MARKS.sub("", facts.get("last_assistant_text", ""))
        wanted = [*facts.get("files_changed", []), reply]
        if missing := [text for text in wanted if " ".join(text.split()) not in " ".join(seed.split())]:
            lost[name] = missing
    assert expected
    assert lost == {}
