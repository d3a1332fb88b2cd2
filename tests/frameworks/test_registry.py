import subprocess
import sys

import pytest

from handoff import HandoffWarning, frameworks, inject, read
from tests.frameworks.kit import FACT, parent

PLUG_IN = """
from handoff import read as read_messages
from handoff.frameworks import Framework

class Parrot:
    heard = "Hello."

async def read(parrot):
    return read_messages([{"role": "user", "content": parrot.heard}])

async def inject(parrot, seed):
    parrot.heard = seed
    return parrot

FRAMEWORK = Framework("parrot", lambda value: isinstance(value, Parrot), read, inject)
"""


@pytest.fixture
def plug_ins(tmp_path, monkeypatch):
    (tmp_path / "parrot_plug_in.py").write_text(PLUG_IN)
    (info := tmp_path / "parrot-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: parrot\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[handoff.frameworks]\nbroken = parrot_plug_in:MISSING\nparrot = parrot_plug_in:FRAMEWORK\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    frameworks.list_frameworks.cache_clear()
    yield
    frameworks.list_frameworks.cache_clear()


def test_a_plug_in_adds_a_framework_and_a_broken_one_only_warns(plug_ins):
    from parrot_plug_in import Parrot

    with pytest.warns(HandoffWarning, match="plug-in broken"):
        assert read(Parrot()).messages[0].text == "Hello."
    assert FACT in inject(parent(), into=Parrot()).heard


def test_plain_data_imports_no_framework():
    code = """
import sys, handoff
messages = [{"role": "user", "content": "Hello."}]
handoff.compact(handoff.inject(handoff.export(messages, timeout=0), into=messages), 4000)
packages = "autogen_core langchain_core langgraph pydantic_ai agents loopgpt letta_client mcp".split()
print([name for name in packages if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
