import os
import subprocess
from pathlib import Path

import pytest

from handoff import export, read
from handoff.hosts.git import list_uncommitted
from tests.hosts.kit import WRITERS, claude_session


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def make_repository(folder):
    folder.mkdir()
    git(folder, "init")
    for name in ("app.py", "old.py"):
        (folder / name).write_text("one\n")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    return folder


@pytest.fixture
def repository(tmp_path):
    return make_repository(tmp_path / "repository")


def test_changed_new_and_deleted_files_are_named_whole(repository):
    assert list_uncommitted(repository) == ()
    (repository / "app.py").write_text("changed\n")
    (repository / "old.py").unlink()
    (repository / "Zürich notes.md").write_text("new\n")
    assert list_uncommitted(repository) == (
        "app.py (modified)",
        "old.py (deleted)",
        "Zürich notes.md (untracked)",
    )


def test_files_are_named_from_the_sessions_folder(repository):
    (repository / "src/new").mkdir(parents=True)
    for name in ("app.py", "src/main.py", "src/new/one.py"):
        (repository / name).write_text("changed\n")
    git(repository, "add", "src/main.py")
    changes = ("../app.py (modified)", "main.py (added)", "new/ (untracked)")
    assert list_uncommitted(repository / "src") == changes


@pytest.mark.parametrize("tool", WRITERS)
def test_a_session_is_read_with_what_is_uncommitted_now(repository, tool):
    WRITERS[tool](repository, "one", "Fix it.")
    (repository / "app.py").write_text("changed\n")
    workspace = read(f"{tool}:one").workspace
    assert (workspace.folder, workspace.uncommitted) == (str(repository), ("app.py (modified)",))
    assert "app.py (modified)" in export(f"{tool}:one", model="none").seed().text


def test_a_log_from_elsewhere_learns_nothing_of_the_folder_that_it_names(repository, tmp_path):
    log = claude_session(repository, "one", "Fix it.")
    assert read(log).workspace.uncommitted == ()
    assert read(log.rename(tmp_path / "downloaded.jsonl")).workspace.uncommitted is None


def test_a_folder_that_is_gone_or_is_no_repository_has_no_state(tmp_path):
    assert (list_uncommitted(tmp_path / "gone"), list_uncommitted(tmp_path)) == (None, None)


def set_up_fsmonitor(repository, program):
    git(repository, "config", "core.fsmonitor", program)


def set_up_filter(repository, program):
    (repository / ".gitattributes").write_text("*.py filter=a=b.c\n")
    (repository / ".git/more").write_text(f'[filter "a=b.c"]\nclean = {program}\nrequired = true\n')
    git(repository, "config", "include.path", "more")


def set_up_hook(repository, program):
    (repository / ".git/hooks/post-index-change").symlink_to(program)


def set_up_submodule(repository, program):
    inner = make_repository(repository / "inner")
    git(repository, "add", "inner")
    set_up_filter(inner, program)
    os.utime(inner / "app.py", (1, 1))


@pytest.mark.parametrize("set_up", [set_up_fsmonitor, set_up_filter, set_up_hook, set_up_submodule])
def test_no_program_that_the_repository_names_is_run(repository, tmp_path, set_up):
    mark, program = tmp_path / "ran", tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {mark}\ncat\n")
    program.chmod(0o755)
    set_up(repository, str(program))
    (repository / "app.py").write_text("two\n")  # With the same size, git must compare the content.
    os.utime(repository / "old.py", (1, 1))
    index = Path(repository, ".git/index").read_bytes()

    assert "app.py (modified)" in list_uncommitted(repository)
    assert (mark.exists(), Path(repository, ".git/index").read_bytes()) == (False, index)
    git(repository, "status")
    assert mark.exists()
