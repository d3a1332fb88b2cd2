import json

import pytest

from handoff import InputError, inject
from tests.frameworks.kit import FACT, assert_valid, parent
from tests.support.needs import need

ASKED = {"role": "user", "content": "Migrate the tables."}
BLOCK = {"type": "compaction", "content": "Half of the tables are migrated."}
USE = {"type": "tool_use", "id": "t1", "name": "migrate", "input": {}}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "Done."}]}
ITEM = {"type": "compaction", "id": "cmp_1", "encrypted_content": "b3BhcXVl"}
CALL = {"type": "function_call", "call_id": "c1", "name": "migrate", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "Done."}


def reply(*blocks):
    return {"role": "assistant", "content": list(blocks)}


@pytest.mark.parametrize("wrap", [list, lambda messages: {"model": "m", "messages": messages}])
@pytest.mark.parametrize(
    "later",
    [
        [reply(BLOCK, {"type": "text", "text": "Done."})],
        [reply(BLOCK, USE), RESULT],
        [ITEM, {"role": "assistant", "content": "Done."}],
        [ITEM, CALL, OUTPUT],
    ],
    ids=["anthropic", "anthropic at work", "responses", "responses at work"],
)
def test_a_new_seed_stands_after_the_providers_compaction(later, wrap):
    target = wrap([*inject(parent("The code is lost."), into=[ASKED], key="vault"), *later])
    seeded = inject(parent(), into=target, key="vault")
    before, _, after = json.dumps(seeded).partition('"compaction"')
    assert ("<handoff" in before, ASKED["content"] in before, after.count(FACT)) == (False, True, 1)
    if "role" in later[0]:
        assert_valid(seeded if isinstance(seeded, list) else seeded["messages"])


def test_a_compaction_whose_calls_are_still_open_is_refused():
    with pytest.raises(InputError, match="after the results"):
        inject(parent(), into=[ASKED, reply(BLOCK, USE)])


def test_a_new_seed_is_in_pydantic_ais_own_window():
    ai = need("pydantic_ai.messages", "pydantic-ai")
    asked = [ai.ModelRequest([ai.UserPromptPart("Migrate the tables.")])]
    compacted = ai.ModelResponse([ai.CompactionPart("Half are migrated.", provider_name="anthropic")])
    history = [*inject(parent("The code is lost."), into=asked, key="vault"), compacted]
    *_, seed = ai.post_compaction_window(inject(parent(), into=history, key="vault"))
    assert FACT in seed.parts[0].content
