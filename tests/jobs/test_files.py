"""Which files a run reads, and whose they are."""

import json
import os
import shutil
from pathlib import Path

import pytest

from handoff import InputError, formats, nightly
from handoff.api.store import Store
from handoff.jobs import walk
from tests.support.fleet import fleet, lines, statuses, stored, write
from tests.support.scripted import ScriptedModel, chat, exported


def night(*paths, **options):
    return nightly(*paths, **{"model": ScriptedModel()} | options)


def conversation(start):
    return json.dumps({"messages": [json.loads(line) for line in lines(chat(4, start)).splitlines()]}) + "\n"


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that are opened. Files count as settled at once."""
    monkeypatch.setattr(walk, "SETTLING_SECONDS", 0)
    names, read_all = [], formats.read_all

    def noting(path, **options):
        names.append(Path(path).name)
        return read_all(path, **options)

    monkeypatch.setattr(formats, "read_all", noting)
    return names


def test_an_agent_is_named_by_its_files_relative_path():
    write("logs/a.jsonl"), write("logs/team/b.jsonl", 10), write("else/c.jsonl", 20)
    assert night("logs", "else/c.jsonl").ok
    assert stored() == {"a.jsonl": (8, 0), "team/b.jsonl": (8, 0), "c.jsonl": (8, 0)}


def test_a_folder_can_be_one_agent():
    write("logs/ann/1.jsonl"), write("logs/ann/2.jsonl", 10), write("logs/x/bo/1.jsonl", 20)
    write("logs/loose.jsonl", 30)
    report = night("logs", agent_from="dir")
    assert stored() == {"ann": (16, 0), "x/bo": (8, 0), "logs": (8, 0)}
    assert [(one.added, one.calls) for one in report.agents] == [(16, 3), (8, 2), (8, 2)]


@pytest.mark.parametrize(
    ("agent_from", "expected"),
    [("file", {"a/runs.jsonl": (8, 0), "a/runs.jsonl#1": (8, 0)}), ("dir", {"a": (16, 0)})],
)
def test_a_second_conversation_does_not_double_the_first(agent_from, expected):
    file = Path("logs/a/runs.jsonl")
    file.parent.mkdir(parents=True)
    file.write_text(conversation(0))
    night("logs", agent_from=agent_from)
    file.write_text(conversation(0) + conversation(10))
    assert night("logs", agent_from=agent_from).totals.added == 8
    assert stored() == expected


def test_a_copied_root_adds_nothing(db_url):
    night(fleet(2), db=db_url)
    shutil.copytree("logs", "mounted/elsewhere")
    assert night("mounted/elsewhere", db=db_url).agents == ()


@pytest.mark.parametrize(("agent_from", "clashing"), [("file", "x/same.jsonl"), ("dir", "x")])
def test_two_paths_that_give_one_name_are_not_merged(agent_from, clashing):
    write("a/x/same.jsonl"), write("b/x/same.jsonl", 10), write("b/y/other.jsonl", 20)
    report = night("a", "b", agent_from=agent_from)
    assert statuses(report)[clashing] == "failed"
    assert "would be one agent" in report.agents[0].error
    assert list(stored().values()) == [(8, 0)]


def test_a_file_cannot_take_the_name_of_anothers_conversation():
    write("logs/runs.jsonl#1", 20)
    Path("logs/runs.jsonl").write_text(conversation(0) + conversation(10))
    assert statuses(night("logs"))["runs.jsonl#1"] == "failed"
    assert stored()["runs.jsonl#1"] == (8, 0)


def test_a_path_given_twice_is_read_once_and_one_inside_another_is_refused():
    write("logs/team/a.jsonl")
    assert statuses(night("logs", "./logs/")) == {"team/a.jsonl": "updated"}
    with pytest.raises(InputError, match="stored twice"):
        night("logs", "logs/team")


def test_what_is_not_a_transcript_is_passed_over():
    write("logs/a.jsonl"), write("logs/.hidden.jsonl", 10), write("logs/.git/b.jsonl", 20)
    write("logs/out/stray.jsonl", 30), write("far/c.jsonl", 40)
    exported(chat(4)).save("logs/old.handoff.json")
    os.mkfifo("logs/pipe")
    for name, target in {
        "again": ".",
        "up": "..",
        "latest": "a.jsonl",
        "far": "../far",
        "far2": "../far",
    }.items():
        Path("logs", name).symlink_to(target)
    for _ in range(2):
        assert night("logs", db="logs/memory.db", out="logs/out").ok
    assert list(stored("logs/memory.db")) == ["a.jsonl", "far/c.jsonl"]


def test_bad_files_are_named_stop_no_other_and_are_tried_again(db_url, reads):
    write("logs/good.jsonl")
    bad = {"blank": b" \n", "binary": bytes(range(256)) * 9, "cut.json": b'[{"role": "user", "content": "he'}
    for name, content in bad.items():
        Path("logs", name).write_bytes(content)
    Path("logs/loop").symlink_to("loop")
    write("logs/new\nline.jsonl", 10), write(os.fsdecode(b"logs/caf\xe9.jsonl"), 20)
    report = night("logs", db=db_url)
    assert (report.ok, report.totals.failed, report.totals.updated) == (False, 6, 1)
    assert {*bad, "loop"} < {one.name for one in report.agents if one.error}
    assert all(one.error.encode() for one in report.agents if one.error)

    Path("logs/blank").write_text(lines(chat(4, 30)))
    report = night("logs", db=db_url)
    assert (report.totals.failed, statuses(report)["blank"]) == (5, "updated")


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
def test_a_file_or_folder_that_may_not_be_read_is_named():
    write("logs/good.jsonl"), write("logs/shut/a.jsonl"), write("logs/shut.jsonl").chmod(0)
    Path("logs/shut").chmod(0)
    report = night("logs")
    Path("logs/shut").chmod(0o700)
    assert statuses(report) == {"good.jsonl": "updated", "shut": "failed", "shut.jsonl": "failed"}


def test_a_half_written_line_is_taken_once_it_is_whole():
    file = write("logs/a.jsonl")
    whole = file.read_text() + lines(chat(1, 50))
    file.write_text(whole[:-30])
    (first,) = night("logs").agents
    assert "half written" in first.warnings[0]
    file.write_text(whole)
    assert night("logs").totals.added == 1
    assert stored() == {"a.jsonl": (10, 0)}


def test_only_changed_files_are_opened(db_url, reads):
    night(fleet(3), db=db_url)
    write("logs/1.jsonl", 50)
    reads.clear()
    assert statuses(night("logs", db=db_url)) == {"1.jsonl": "updated"}
    assert night("logs", db=db_url).agents == ()
    assert reads == ["1.jsonl"]


def test_a_file_too_fresh_to_trust_is_opened_again(reads, monkeypatch):
    monkeypatch.setattr(walk, "SETTLING_SECONDS", 3600)
    night(fleet(1)), night("logs")
    assert reads == ["0.jsonl", "0.jsonl"]


def test_what_is_written_during_the_read_comes_the_next_night(reads, monkeypatch):
    read_all = formats.read_all

    def overtaken(path, **options):
        found = read_all(path, **options)
        if len(reads) == 1:
            write(path, 50)
        return found

    monkeypatch.setattr(formats, "read_all", overtaken)
    assert [night(path).totals.added for path in (fleet(1), "logs")] == [8, 8]


def test_a_forgotten_agent_does_not_come_back(db_url):
    options = {"db": db_url, "timezone": "Europe/Oslo", "out": "out"}
    night(fleet(2), **options)
    with Store(db_url) as store:
        store.agent("0.jsonl").forget()
    Path("logs/0.jsonl").touch()
    assert night("logs", **options).agents == ()
    assert list(stored(db_url)) == ["1.jsonl"]
