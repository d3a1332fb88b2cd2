"""Damaged input gives a history or an InputError, and nothing else."""

import json
import random
from contextlib import suppress

import pytest

from handoff import calls
from handoff.errors import InputError
from handoff.formats import place, read
from handoff.messages import History
from handoff.wrapper import wrap
from tests.formats.samples import SAMPLES, encoded
from tests.formats.test_sessions import FAILURES, REWOUND
from tests.support.fuzzing import ROUNDS, capped

FIXTURES = SAMPLES | {f"rewound {name}": log for name, log in REWOUND.items()} | FAILURES
SEED = wrap("Earlier work.", "k1")
ODD_VALUES = (
    None,
    True,
    -1,
    10**30,
    float("nan"),
    "",
    "\ud800",
    "user",
    "{",
    [],
    [[]],
    [None],
    {},
    {"type": []},
)


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def with_changed_values(sample, chance):
    root = [json.loads(json.dumps(sample))]
    for _ in range(chance.randint(1, 3)):
        places = list(slots(root))
        (holder, key), (donor, donated) = chance.choice(places), chance.choice(places)
        if chance.random() < 0.2 and holder is not root:
            del holder[key]
        else:
            holder[key] = json.loads(json.dumps(chance.choice([*ODD_VALUES, *[donor[donated]] * 4])))
    return root[0]


def with_changed_bytes(sample, chance):
    content = encoded(sample)
    start = chance.randrange(len(content))
    end = start + chance.choice([0, 1, 9, len(content)])
    return content[:start] + chance.choice([b"", b"\n", b'"', b"\xff", b"\0", content[:30]]) + content[end:]


def check(content, format):
    try:
        history = read(content, format=format, conversation=0)
    except InputError as error:
        assert str(error).encode()
    else:
        assert History.model_validate_json(history.model_dump_json()).messages
        for call in (call for message in history.messages for call in message.tool_calls):
            assert calls.render(call, 20, 20).encode()


@pytest.fixture(autouse=True)
def _caps():
    with capped():
        yield


@pytest.mark.parametrize("name", FIXTURES)
def test_mutated_input_gives_a_history_or_a_typed_error(name):
    chance, own_format = random.Random(name), read(encoded(FIXTURES[name])).format
    for _ in range(ROUNDS):
        format = chance.choice([None, own_format])
        data = with_changed_values(FIXTURES[name], chance)
        check(json.dumps(data).encode(), format)
        check(with_changed_bytes(FIXTURES[name], chance), format)
        with suppress(InputError):
            assert "Earlier work." in json.dumps(place(data, SEED, format=format))


@pytest.mark.parametrize("name", SAMPLES)
def test_naming_the_wrong_format_gives_a_history_or_a_typed_error(name):
    for sample in SAMPLES.values():
        check(encoded(sample), name.partition("/")[0])
