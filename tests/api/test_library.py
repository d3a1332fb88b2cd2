import asyncio
import enum
import json
import os
import pickle
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import jsonschema
import pytest

from handoff import HandoffError, InputError, aexport, ainject, export, inject, load, merge
from tests.support.scripted import EXAMPLE, ROOT, VAGUE, ScriptedModel, as_data, chat, exported, user

FROZEN = Path(__file__).with_name("version-1.handoff.json")


def test_importing_loads_no_model_library_and_touches_nothing(tmp_path):
    code = (
        "import os, sys, threading; before = dict(os.environ); import handoff, handoff.cli;"
        "assert not {'litellm', 'openvino', 'dotenv'} & set(sys.modules);"
        "assert before == dict(os.environ) and threading.active_count() == 1"
    )
    environment = os.environ | {"HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr, list(tmp_path.iterdir())) == (0, "", "", [])


def test_sync_and_async_calls_agree_inside_a_running_loop():
    async def both():
        doc = await aexport(chat(20), model=ScriptedModel(), cache=False)
        assert doc == export(chat(20), model=ScriptedModel(), cache=False)
        return await ainject(doc, []), inject(doc, []), inject(doc.seed(), [])

    first, second, third = asyncio.run(both())
    assert first == second == third
    assert VAGUE in first[0]["content"]


def test_a_document_round_trips_and_matches_the_published_schema():
    schema = json.loads((ROOT / "docs" / "handoff.schema.json").read_text())
    whole = exported(EXAMPLE, pins=["stay kind"])
    for doc in (whole, exported(EXAMPLE, summary_only=True), merge(whole, exported(chat(20)))):
        doc.save("doc.json")
        jsonschema.validate(as_data(doc), schema)
        assert load("doc.json") == doc == pickle.loads(pickle.dumps(doc))
        assert str(load("doc.json").seed(800)) == str(doc.seed(800))


def holds_all_of(new, old):
    if isinstance(old, dict):
        return all(key in new and holds_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


def test_a_frozen_version_1_document_opens_whole():
    doc = load(FROZEN)
    frozen, now = json.loads(FROZEN.read_text(encoding="utf-8")), as_data(doc)
    source, (brief,) = frozen["sources"][0], now["sources"][0]["briefs"]
    assert (brief["text"], brief["dropped"]) == (source.pop("brief"), source.pop("brief_dropped"))
    assert holds_all_of(now, frozen | {"version": 2})
    assert "Pinned: Do not deploy to production." in str(doc.seed(1000))


def test_a_frozen_version_1_seed_is_read_back():
    doc = exported([user(FROZEN.with_name("version-1.seed.txt").read_text(encoding="utf-8"))])
    assert doc.pins == ("Do not deploy to production.",)
    assert "Never touch the billing tables" in doc.expand("ledger")
    assert "docs/reminders.md" in doc.expand("ledger")


def test_a_frozen_version_2_document_opens_whole():
    path = FROZEN.with_name("version-2.handoff.json")
    doc = load(path)
    assert holds_all_of(as_data(doc), json.loads(path.read_text(encoding="utf-8")))
    assert "Pinned: Sign as Nova." in str(doc.seed(1000))
    assert "5433" not in str(doc.seed(1000))


def test_a_frozen_version_2_seed_is_read_back():
    doc = exported([user(FROZEN.with_name("version-2.seed.txt").read_text(encoding="utf-8"))])
    assert doc.pins == ("Sign as Nova.",)
    kept = ["Never touch billing.", "src/first.py", "OPS-4471", "RF13x"]
    assert [text for text in kept if text not in doc.expand("ledger")] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_document_saved_again_on_windows_opens(encoding):
    doc = exported(chat(5))
    assert load(doc.to_json().replace("\n", "\r\n").encode(encoding)) == doc


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3, "novelty": True}, "newer handoff"),
        ({"nodes": []}, "damaged"),
        ({"messages": []}, "damaged"),
        ({"pins": 7}, "damaged at pins"),
    ],
)
def test_a_newer_or_damaged_document_gets_a_clear_error(change, message):
    with pytest.raises(InputError, match=message):
        load(json.dumps(as_data(exported(chat(5))) | change).encode())


def test_odd_values_in_a_live_history_are_saved():
    colour = enum.Enum("Colour", ["TEAL"])
    odd = {"when": datetime(2026, 1, 2), "colour": colour.TEAL, "raw": b"\xff\x00", "ratio": float("nan")}
    use = {"type": "tool_use", "id": "a", "name": "paint", "input": odd}
    doc = exported(
        [{"role": "user", "content": "Paint.", "metadata": odd}, {"role": "assistant", "content": [use]}]
    )
    doc.save("doc.json")
    assert "2026-01-02" in load("doc.json").expand("m1")


def test_a_failed_save_leaves_the_old_file_and_no_litter(monkeypatch, tmp_path):
    doc, path = exported(chat(5)), tmp_path / "doc.json"
    exported(chat(2)).save(path)
    old = path.read_text()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(HandoffError, match="No space"):
        doc.save(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], old)


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="'pin'"):
        export(chat(5), model=ScriptedModel(), pin="x")
