import json
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handoff.hosts.json_text import parse_json, put_value, remove_value
from tests.support.command import run
from tests.support.needs import need

OWN_HOOK = {"hooks": [{"type": "command", "command": "make notes"}]}
SETTINGS = {
    ".claude/settings.json": json.dumps({"env": {"KEY": "hush"}, "hooks": {"PreCompact": [OWN_HOOK]}}),
    ".claude.json": json.dumps({"mcpServers": {"handoff": {"command": "mine"}}, "n": "Zoë"}, indent=4) + "\n",
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [OWN_HOOK]}}, indent="\t"),
    ".codex/config.toml": '# Mine.\nmodel = "m"  # hush\n\n[mcp_servers.db]\ncommand = "db"\n',
    ".gemini/settings.json": '\ufeff{\r\n  /* Mine. */\r\n  "url": "http://hush" // Keep, please.\r\n}\r\n',
    ".config/opencode/opencode.jsonc": '{"model": "m", /* hush */}',
}
each_tool = pytest.mark.parametrize("tool", ["claude", "codex", "gemini", "opencode"])


def write(name, text):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def files():
    paths = (path for path in Path.home().rglob("*") if path.is_file())
    return {str(path.relative_to(Path.home())): path.read_bytes().decode() for path in paths}


@each_tool
@pytest.mark.parametrize("before", [SETTINGS, {}], ids=["with settings", "without"])
def test_setup_shows_its_change_runs_twice_and_is_undone_byte_for_byte(tool, before):
    need("mcp", "mcp")
    for name, text in before.items():
        write(name, text)
    planned = run("setup", tool, "--dry-run")
    assert files() == before

    done = run("setup", tool)
    after = files()
    assert done.out.startswith(planned.out)
    assert ("hook" in done.out, "--sessions" in done.out, "hush" in done.out) == (True, True, False)
    assert all(name in done.out for name in after if after[name] != before.get(name))
    assert ("already set up" in run("setup", tool).out, files()) == (True, after)

    assert (run("setup", tool, "--undo").code, files()) == (0, before)
    assert "not set up" in run("setup", tool, "--undo").out


def test_the_users_own_hooks_and_servers_stay_beside_ours():
    need("mcp", "mcp")
    for name, text in SETTINGS.items():
        write(name, text)
    assert "trust" in run("setup", "codex").out
    run("setup", "claude")
    own, ours = json.loads(files()[".claude/settings.json"])["hooks"]["PreCompact"]
    assert (own, shlex.split(ours["hooks"][0]["command"])[0]) == (OWN_HOOK, sys.executable)
    assert list(json.loads(files()[".claude.json"])["mcpServers"]) == ["handoff", "handoff-sessions"]
    assert list(tomllib.loads(files()[".codex/config.toml"])["mcp_servers"]) == ["db", "handoff-sessions"]


def test_another_model_replaces_the_hook_in_place_and_undo_keeps_what_came_later():
    run("setup", "claude")
    settings = json.loads(files()[".claude/settings.json"])
    settings["hooks"]["PreCompact"][0]["hooks"] += OWN_HOOK["hooks"]
    write(".claude/settings.json", json.dumps(settings))
    run("setup", "claude", "--model", "cli/claude")
    ours, own = json.loads(files()[".claude/settings.json"])["hooks"]["PreCompact"][0]["hooks"]
    assert (ours["command"].endswith("hook --model cli/claude"), [own]) == (True, OWN_HOOK["hooks"])
    run("setup", "claude", "--undo")
    assert json.loads(files()[".claude/settings.json"]) == {"hooks": {"PreCompact": [OWN_HOOK]}}


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["--model", "cli/claude"], "--model cli/claude --api-base URL --pin 'no --model x' --wait=9"),
        (["--model", "none"], "--model none --pin 'no --model x' --wait=9"),
        ([], "--pin 'no --model x' --wait=9"),
    ],
)
def test_options_that_the_user_added_to_the_hook_stay_unless_they_go_with_another_model(flags, options):
    run("setup", "claude", "--model", "cli/claude")
    added = "cli/claude --api-base URL --pin 'no --model x' --wait=9"
    write(".claude/settings.json", files()[".claude/settings.json"].replace("cli/claude", added))
    run("setup", "claude", *flags)
    assert files()[".claude/settings.json"].count(f'handoff hook {options}"') == 2


def test_a_model_that_cannot_work_is_reported_at_setup(monkeypatch):
    refused = run("setup", "claude", "--model", "cli/clade")
    assert (refused.code, "cli/claude" in refused.err, files()) == (2, True, {})
    monkeypatch.setenv("PATH", "")
    assert "codex is not on PATH" in run("setup", "claude", "--model", "cli/codex").err


def test_a_model_that_no_hook_takes_up_is_reported():
    by_hand = [{"hooks": [{"type": "command", "command": "handoff hook"}]}]
    assert "yourself" not in run("setup", "codex", "--model", "cli/codex").err
    write(".codex/hooks.json", json.dumps({"hooks": {"PreCompact": by_hand, "SessionStart": by_hand}}))
    assert "Add --model cli/codex to it yourself" in run("setup", "codex", "--model", "cli/codex").err


@pytest.mark.parametrize(
    ("tool", "name", "text"),
    [
        ("gemini", ".gemini/settings.json", '{\n  "mcpServers": {\n    // "db": {}\n  }\n}\n'),
        (
            "gemini",
            ".gemini/settings.json",
            '{\n  "hooks": {\n    // "AfterAgent": []\n  }\n}',
        ),
        ("codex", ".codex/config.toml", '\ufeffmodel = "m"\r\n'),
        ("gemini", ".gemini/settings.json", '{\n  "hooks": {},\n  "mcpServers": {},\n  "theme": "dark"\n}\n'),
        ("gemini", ".gemini/settings.json", '{"hooks": {"AfterAgent": []}}'),
        ("gemini", ".gemini/settings.json", "{}\n"),
        ("claude", ".claude.json", '{"mcpServers": {}}'),
    ],
    ids=[
        "a server commented out",
        "a hook commented out",
        "saved by Notepad",
        "empty sections",
        "an empty event",
        "an empty file",
        "no servers",
    ],
)
def test_undo_leaves_a_file_as_it_was_saved(tool, name, text):
    need("mcp", "mcp")
    write(name, text)
    run("setup", tool)
    assert "--sessions" in files()[name]
    assert "\r" not in text or "\n" not in files()[name].replace("\r\n", "")
    run("setup", tool, "--undo")
    assert files() == {name: text}


def test_undo_keeps_the_comment_above_a_table_that_came_after_ours():
    write(".codex/config.toml", 'model = "m"\n')
    run("setup", "codex")
    ours = "\n[mcp_servers.handoff-sessions.env]\n# Ours.\nA = [\n  1,\n]\n"
    later = '\n# My server.\n[mcp_servers.db]\ncommand = "db"\n'
    write(".codex/config.toml", files()[".codex/config.toml"] + ours + later)
    run("setup", "codex", "--undo")
    assert files() == {".codex/config.toml": 'model = "m"\n' + later}


def test_a_comment_before_a_removed_value_does_not_take_in_the_next():
    assert parse_json(remove_value('{ // Mine.\n "ours": 1, "theirs": 2}', ("ours",))) == {"theirs": 2}


def test_a_hook_that_the_user_wrote_by_hand_is_neither_doubled_nor_undone():
    by_hand = [{"hooks": [{"type": "command", "command": "handoff hook --pin 'no billing'"}]}]
    write(".claude/settings.json", json.dumps({"hooks": {"PreCompact": by_hand}}))
    for flags in ([], ["--undo"]):
        run("setup", "claude", *flags)
        assert json.loads(files()[".claude/settings.json"])["hooks"]["PreCompact"] == by_hand


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = {db = {command = "db"}}\n',
        'mcp_servers.db.command = "db"\nmodel = "m"\n',
        '[mcp_servers.db]\ncommand = "db"\n\n[tui]\nx = 1\n\n[mcp_servers.web]\nurl = "u"',
    ],
    ids=["inline", "dotted", "scattered"],
)
def test_codex_servers_are_kept_however_they_are_written(text):
    need("mcp", "mcp")
    path = write(".codex/config.toml", text)
    run("setup", "codex")
    settings = tomllib.loads(path.read_text())
    assert settings["mcp_servers"].pop("handoff-sessions")["args"][-1] == "--sessions"
    assert settings == tomllib.loads(text)
    run("setup", "codex", "--undo")
    assert tomllib.loads(path.read_text()) == tomllib.loads(text)


@pytest.mark.parametrize(
    ("tool", "name", "text"),
    [
        ("claude", ".claude.json", '{"a": '),
        ("claude", ".claude/settings.json", "[]"),
        ("gemini", ".gemini/settings.json", '{"hooks": {"AfterAgent": "x"}}'),
        ("gemini", ".gemini/settings.json", '{"mcpServers": {"handoff-sessions": 1}}'),
        ("codex", ".codex/config.toml", "model = "),
        ("codex", ".codex/config.toml", "mcp_servers.handoff-sessions = 1"),
        ("opencode", ".config/opencode/plugin/handoff.js", "// Mine."),
    ],
)
def test_settings_that_cannot_be_used_are_named_and_nothing_is_written(tool, name, text):
    write(name, text)
    refused = run("setup", tool)
    assert (refused.code, name in refused.err, files()) == (2, True, {name: text})


def test_a_linked_settings_file_stays_a_link(scratch_home):
    kept = write("dotfiles/gemini.json", "{}\n")
    link = scratch_home / ".gemini/settings.json"
    link.parent.mkdir()
    link.symlink_to(kept)
    run("setup", "gemini")
    assert "BeforeAgent" in kept.read_text()
    run("setup", "gemini", "--undo")
    assert (link.is_symlink(), kept.read_text()) == (True, "{}\n")


AWKWARD = st.text('a/*,:"\\{}] é', max_size=5)
VALUES = st.recursive(
    st.none() | st.integers() | AWKWARD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(AWKWARD, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(AWKWARD, VALUES, min_size=1, max_size=4), VALUES, st.sampled_from([None, 2, "\t"]))
def test_any_json_text_takes_a_value_and_gives_it_up_again(settings, value, indent):
    text = json.dumps(settings, indent=indent)
    added = put_value(text, ("new", 0), value)
    assert parse_json(added) == settings | {"new": [value]}
    assert remove_value(added, ("new",)) == text
    first = next(iter(settings))
    assert list(parse_json(remove_value(added, (first,)))) == [*list(settings)[1:], "new"]
