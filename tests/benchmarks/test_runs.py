import json
from dataclasses import replace

import pytest

from benchmarks import report, scripted, seeds
from benchmarks.__main__ import main
from benchmarks.data import Case, Turn, conversations, joined
from benchmarks.store import Store
from benchmarks.systems import SYSTEMS, peer
from benchmarks.systems.base import Output, Setup
from handoff import tokens
from handoff.loop import run_sync


def fidelity(data, *systems):
    places = ["--data", str(data), "--work", "work", "--results", "results.json"]
    main(["fidelity", *places, "--model", "scripted", "--systems", *systems])


def test_a_run_replaces_only_its_own_rows_and_the_report_shows_them(data, tmp_path, capsys):
    fidelity(data, "last")
    fidelity(data, "handoff")
    saved = (tmp_path / "results.json").read_text()
    rows = json.loads(saved)["fidelity"]["scripted"]["talk"]
    assert rows["last"]["coverage"] == [0, 1]
    assert rows["handoff"]["task_coverage"] == [1, 1]
    assert "greyhound" not in saved
    assert str(tmp_path) not in saved
    capsys.readouterr()
    main(["report", "--results", "results.json"])
    assert "| Last N tokens | 0% (0/1) | 0% (0/1) |" in capsys.readouterr().out


def test_a_folder_without_histories_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="no histories"):
        fidelity(tmp_path, "last")


def test_the_no_model_baseline_has_none_of_the_models_words(data):
    (case,) = conversations(data)
    setup = Setup(scripted.NAME)
    whole, bare = (SYSTEMS[name].load()(case, setup) for name in ("handoff", "handoff-no-model"))
    said = {sentence for text in whole.written for sentence in text.split(". ") if sentence}
    assert any(sentence in whole.seed for sentence in said)
    assert not any(sentence in bare.seed for sentence in said)


def test_masking_hides_all_but_the_newest_tool_outputs(tmp_path):
    messages = [{"role": "user", "content": "Go."}]
    for n in range(3):
        call = {"id": str(n), "type": "function", "function": {"name": "look", "arguments": "{}"}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": str(n), "content": f"output{n}"})
    (tmp_path / "run.json").write_text(json.dumps(messages))
    seed = SYSTEMS["masked"].load()(Case("run", tmp_path / "run.json"), Setup()).seed
    assert [f"output{n}" in seed for n in range(3)] == [False, True, True]


def test_a_rolling_peer_is_given_every_word_in_batches_that_fit():
    parts = [
        Turn("user", "Hello there."),
        Turn("tool", "a long output " * 2000),
        *[Turn("assistant", "Done.")] * 900,
    ]
    older, recent = peer.older_and_recent(parts, 2000)
    batches = list(peer.batches(peer.pieces(older), 1000))
    assert all(sum(peer.size(turn.text) for turn in batch) <= 1000 for batch in batches)
    assert " ".join(map(joined, [*batches, recent])).split() == joined(parts).split()
    assert 1400 < tokens.count(joined(recent)) + len(recent) <= 2000


def test_a_peers_reply_is_reused_unless_that_is_turned_off(tmp_path):
    setup = Setup(scripted.NAME, store=Store(tmp_path), reuse=True)
    counts = []
    for one in (setup, setup, replace(setup, reuse=False)):
        model = peer.PeerModel(one)
        output = model.output(run_sync(model.ask([{"role": "user", "content": "Summarize."}])), [])
        counts.append((output.calls, output.cached))
    assert counts == [(1, 0), (0, 1), (1, 0)]


def test_a_cached_run_never_gives_a_timing_of_its_own(data, tmp_path, monkeypatch):
    (case,) = conversations(data)

    def wall_time(output, seconds):
        monkeypatch.setattr(seeds, "in_new_process", lambda *_: (output, {"wall_s": seconds}))
        cost = seeds.make_seed("handoff", case, Setup(store=Store(tmp_path)))[1]
        return cost and cost["wall_s"]

    assert wall_time(Output("seed", ("first text",), calls=9), 100) == 100
    assert wall_time(Output("seed", ("first text",), cached=9), 1) == 100
    assert wall_time(Output("seed", ("other text",), calls=1, cached=8), 12) is None


def test_systems_are_compared_only_on_conversations_that_all_of_them_ran():
    ours, theirs = {"coverage": [1, 4]}, {"coverage": [2, 4]}
    results = {"a": {"handoff": {"coverage": [9, 9]}}, "b": {"handoff": ours, "tree": theirs}}
    assert report.side_by_side(results) == (["b"], {"handoff": [ours], "tree": [theirs]})
