import sys

import pytest

from handoff.errors import HandoffWarning, InputError
from handoff.formats import read, registry
from tests.formats.samples import OPENAI, turns

PLUG_IN = """
from handoff.formats import Format

def is_diary(data):
    return isinstance(data, dict) and "diary" in data

GOOD = Format("diary", is_diary, lambda data, out: out.say("user", data["diary"]))
BAD_DETECT = Format("diary", lambda data: 1 / 0, GOOD.read)
BAD_READ = Format("diary", is_diary, lambda data, out: 1 / 0)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(attribute):
        (tmp_path / "diary_format.py").write_text(PLUG_IN)
        info = tmp_path / "diary-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Name: diary\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[handoff.formats]\ndiary = diary_format:{attribute}\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry.list_formats.cache_clear()

    yield install
    registry.list_formats.cache_clear()
    sys.modules.pop("diary_format", None)


def test_plug_in_adds_a_format(install):
    install("GOOD")
    assert turns(read({"diary": "Rain."})) == [("user", None, "Rain.")]


@pytest.mark.parametrize("attribute", ["MISSING", "is_diary", "BAD_DETECT"])
def test_broken_plug_in_only_warns(install, attribute):
    install(attribute)
    with pytest.warns(HandoffWarning, match="plug-in diary"):
        assert read(OPENAI).format == "openai-chat"


def test_plug_in_that_fails_to_read_gives_a_typed_error(install):
    install("BAD_READ")
    with pytest.raises(InputError, match="plug-in diary failed"):
        read({"diary": "Rain."})


def test_unknown_format_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"Choose from: .*aider, amp, anthropic"):
        read(OPENAI, format="morse")
