"""Compaction keeps what a provider needs, in a place where the provider reads it."""

import json
from itertools import pairwise

import pytest

from handoff import compact
from tests.frameworks.kit import Summarizer, assert_valid, words
from tests.integrations.test_compact import anthropic_round, rounds, say

SEALED = {"type": "compaction", "id": "cmp_1", "encrypted_content": "b3Bh" * 100}
TOOLS = {"type": "additional_tools", "role": "developer", "tools": [{"type": "function", "name": "pay"}]}
UNKNOWN = {"type": "hologram_state", "id": "hs_1", "phase": "warm"}
LISTED = {"type": "mcp_list_tools", "id": "ml_1", "server_label": "docs", "tools": [{"name": "find"}]}


def responses_round(number):
    return [
        say("user", words(number)),
        {"type": "function_call", "call_id": f"c{number}", "name": "look", "arguments": "{}"},
        {"type": "function_call_output", "call_id": f"c{number}", "output": words(number)},
        say("assistant", "Done."),
    ]


@pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")
def test_items_that_no_summary_can_stand_for_outlast_many_compactions():
    messages = [*responses_round(0), SEALED, *responses_round(1), TOOLS, UNKNOWN, LISTED]
    assert compact(messages, 2000, model=Summarizer()) is messages
    for number in range(2, 50):
        messages = compact([*messages, *responses_round(number)], 2000, model=Summarizer())
    sealed, seed, *others = messages
    assert (sealed, seed["content"].startswith("<handoff")) == (SEALED, True)
    assert [others.count(item) for item in (TOOLS, UNKNOWN, LISTED)] == [1, 1, 1]


LOGS = words(7, 3000)


@pytest.mark.parametrize(
    "large",
    [
        {
            "type": "code_interpreter_call",
            "id": "ci",
            "code": "go()",
            "outputs": [{"type": "logs", "logs": LOGS}],
        },
        {"type": "file_search_call", "id": "fs", "queries": ["crates"], "results": [{"text": LOGS}]},
        {"type": "mcp_call", "id": "mc", "name": "find", "arguments": "{}", "error": LOGS},
        say("assistant", [{"type": "bash_code_execution_tool_result", "content": {"stdout": LOGS}}]),
    ],
    ids=["code interpreter", "file search", "mcp", "anthropic code execution"],
)
def test_a_hosted_tools_output_counts_toward_the_budget(large):
    messages = [say("user", "Count them."), large, say("assistant", "Many."), say("user", "And now?")]
    assert large not in compact(messages, 2000, model=Summarizer())


def test_a_sealed_compaction_counts_toward_the_budget():
    messages = [SEALED | {"encrypted_content": "b3Bh" * 1000}, *rounds(responses_round, 10)]
    assert compact(messages[1:], 2000, model=Summarizer()) == messages[1:]
    assert len(compact(messages, 2000, model=Summarizer())) < len(messages)


@pytest.mark.parametrize("rounds_after", [0, 10])
def test_anthropics_own_summary_reaches_the_summarizer_and_does_not_hide_the_seed(rounds_after):
    block = {"type": "compaction", "content": "The tables were moved to Oslo."}
    own = [say("user", "Go on."), say("assistant", [block, {"type": "text", "text": "Moved."}])]
    messages = [
        *rounds(anthropic_round, 10),
        *own,
        *rounds(anthropic_round, rounds_after),
        say("user", "Next."),
    ]
    compacted = compact(messages, 1500, model=(model := Summarizer()))
    assert block["content"] in "".join(model.prompts)
    assert '"type": "compaction"' not in json.dumps(compacted)
    assert_valid(compacted)


def test_a_bedrock_list_keeps_its_shape_its_pairs_and_its_alternation():
    def exchange(number):
        result = {"toolUseId": f"t{number}", "content": [{"text": words(number, 80)}]}
        call = {"toolUseId": f"t{number}", "name": "look", "input": {}}
        return [say("assistant", [{"toolUse": call}]), say("user", [{"toolResult": result}])]

    messages = [say("user", [{"text": "Fetch the crates."}]), *rounds(exchange, 30)]
    opening, *tail = compacted = compact(messages, 1500, model=Summarizer())
    assert [list(block) for block in opening["content"]] == [["text"], ["text"]]
    assert (tail == messages[-len(tail) :], "toolUse" in tail[0]["content"][0]) == (True, True)
    assert all(one["role"] != other["role"] for one, other in pairwise(compacted))
