"""``handoff continue``, with stand-ins for the tools. tests/hosts/real starts the real ones."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from handoff import load, read, tokens
from handoff.hosts.launch import escape_mentions
from handoff.hosts.registry import HOSTS
from handoff.wrapper import unwrap
from tests.hosts.kit import WRITERS, claude_session, codex_session, install_stand_in
from tests.support.command import run

NO_MODEL = ("--model", "none")
LONG_PIN = "forty crates - of salt, " * 6000 + "the end."


@pytest.fixture
def start(monkeypatch):
    """Run ``continue`` up to the moment at which it would become the tool."""

    def run_continue(ref, tool, *arguments, has_terminal=True):
        launches = []

        def record(program, launch, *_):
            launches.append(launch)
            sys.exit(0)

        install_stand_in(tool, "", monkeypatch)
        monkeypatch.setattr("handoff.hosts.launch.start_program", record)
        monkeypatch.setattr(sys.stdin, "isatty", lambda: has_terminal)
        outcome = run("continue", ref, "--in", tool, *NO_MODEL, *arguments)
        assert outcome.code == 0, outcome.err
        return launches[0]

    return run_continue


def test_the_tool_runs_in_the_sessions_folder_with_no_shell_and_its_exit_code_is_ours(project, monkeypatch):
    codex_session(project, "3f2a", "Rename $(touch hacked) and `touch hacked`.")
    report = (
        "print(json.dumps([sys.argv[1:], os.getcwd(), os.environ['PWD'], sys.stdin.read()])); sys.exit(7)"
    )
    install_stand_in("claude", report, monkeypatch)
    command = [
        "continue",
        "codex:3f",
        "--in",
        "claude",
        *NO_MODEL,
        "--task",
        "Go; on",
        "--",
        "--model",
        "a b",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "handoff", *command], cwd=project.parent, input=b"", capture_output=True
    )
    arguments, folder, variable, prompt = json.loads(done.stdout)
    assert (done.returncode, arguments) == (7, ["-p", "--model", "a b"])
    assert folder == variable == str(project)
    assert ("$(touch hacked)" in prompt, unwrap(prompt).task, list(project.iterdir())) == (
        True,
        "Go; on",
        [project / ".git"],
    )


@pytest.mark.parametrize(
    ("tool", "given", "has_terminal", "expected"),
    [
        ("claude", [], True, ["<"]),
        ("codex", ["-m", "x"], True, ["-m", "x", "--", "SEED"]),
        ("codex", ["exec"], True, ["exec", "<"]),
        ("codex", [], False, ["exec", "<"]),
        ("gemini", [], True, ["-i", "SEED"]),
        ("gemini", ["-p", "Go."], True, ["-p", "Go.", "<"]),
        ("opencode", [], True, ["--prompt", "SEED"]),
        ("opencode", [], False, ["run", "<"]),
    ],
)
def test_a_tool_gets_the_seed_and_the_users_arguments_and_nothing_more(
    start, project, tool, given, has_terminal, expected
):
    claude_session(project, "one", "Rename the parser.")
    launch = start("claude:last", tool, "--", *given, has_terminal=has_terminal)
    words = ["SEED" if word == launch.prompt else word for word in launch.command[1:]]
    assert words + ["<"] * launch.uses_stdin == expected
    seed = unwrap(launch.prompt)
    assert ("Rename the parser." in seed.body, seed.rest) == (True, "")


def test_the_seed_says_where_to_search_for_what_it_left_out(start, project):
    claude_session(project, "one", "Load the rows. " + "Row one is fine. " * 2000 + "Row KX-4471 is not.")
    prompt = start("claude:last", "codex", "--budget", "400").prompt
    assert load(re.search(r"handoff search (\S+)", prompt)[1]).search("KX-4471")


def test_with_no_model_named_the_tool_is_suggested_but_not_asked(project, monkeypatch):
    claude_session(project, "one", "Rename the parser. " * 3000)
    install_stand_in("codex", "open(os.environ['HOME'] + '/started', 'w')", monkeypatch)
    monkeypatch.setattr("handoff.models.embedded.runtime.is_installed", lambda: False)
    outcome = run("continue", "claude:last", "--in", "codex", "--dry-run")
    assert ("--model cli/codex" in outcome.err, "Rename the parser." in outcome.out) == (True, True)
    assert not (Path.home() / "started").exists()


def test_gemini_gets_a_long_seed_in_pieces_that_it_joins_again(start, project):
    claude_session(project, "one", "Rename the parser.")
    launch = start("claude:last", "gemini", "--budget", "60000", "--pin", LONG_PIN)
    pieces = launch.command[1:]
    assert unwrap(" ".join(pieces)).pins == (LONG_PIN,)
    assert all(len(piece) < 131_072 and not piece.startswith("-") for piece in pieces)


@pytest.mark.parametrize("tool", ["codex", "opencode"])
def test_a_seed_that_no_argument_holds_is_put_in_a_private_file(start, project, tool):
    claude_session(project, "one", "Rename the parser.")
    launch = start("claude:last", tool, "--budget", "60000", "--pin", LONG_PIN, "--task", "Go on.")
    path = Path(re.search(r"/\S+seed\.md", launch.command[-1])[0])
    seed = unwrap(path.read_text())
    assert (seed.pins, seed.task, path.stat().st_mode & 0o777) == ((LONG_PIN,), "Go on.", 0o600)


@pytest.mark.parametrize("tool", ["claude", "gemini"])
def test_mentions_are_escaped_within_the_budget_but_not_in_the_task(start, project, tool):
    codex_session(project, "one", " ".join(f'See @src/f{number}.py or @"a b".' for number in range(300)))
    launch = start("codex:last", tool, "--budget", "600", "--pin", "Leave @.env be", "--task", "Read @a.py")
    assert re.findall(r"(?<!\\)@\S+", launch.prompt) == ["@a.py"]
    assert ("\\@src/f0.py" in launch.prompt, tokens.count(launch.prompt) <= 600) == (True, True)


@pytest.mark.parametrize("tool", ["claude", "gemini"])
def test_a_pin_comes_back_from_the_next_tools_log_byte_for_byte(start, project, tool):
    pin = r"Keep @types/node, ana@example.com and \@list"
    codex_session(project, "one", "Rename the parser.")
    WRITERS[tool](project, "two", start("codex:last", tool, "--pin", pin).prompt)
    seeds = (unwrap(message.text) for message in read(f"{tool}:two").messages)
    assert [seed.pins for seed in seeds if seed] == [(pin,)]


def test_an_address_is_not_escaped_for_claude_code():
    assert escape_mentions(HOSTS["claude"], "ana@example.com (@a)", None) == r"ana@example.com (\@a)"


def test_a_dry_run_prints_the_command_and_the_seed_and_needs_no_tool(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    claude_session(project, "one", "Rename the parser.")
    command = ["continue", "claude:last", "--in", "codex", *NO_MODEL]
    line, _, seed = run(*command, "--dry-run", "--", "-m", "a b").out.partition("\n\n")
    assert line == f"cd {project} && codex exec -m 'a b' < SEED"
    assert "Rename the parser." in unwrap(seed).body
    refused = run(*command)
    assert (refused.code, "codex is not on PATH" in refused.err) == (2, True)


def test_a_session_whose_folder_is_gone_continues_here_with_a_warning(project):
    claude_session(project.with_name("gone"), "one", "Rename the parser.")
    outcome = run("continue", "claude:one", "--in", "codex", *NO_MODEL, "--dry-run")
    assert (outcome.out.startswith(f"cd {project} "), "is gone" in outcome.err) == (True, True)


def test_only_a_local_log_chooses_the_folder(project, tmp_path):
    log = claude_session(tmp_path, "one", "Rename the parser.")
    copy, document = tmp_path / "copy.jsonl", tmp_path / "work.handoff.json"
    copy.write_bytes(log.read_bytes())
    run("export", log, *NO_MODEL, "-o", document)
    for source, folder in ((log, tmp_path), (copy, project), (document, project)):
        printed = run("continue", source, "--in", "codex", *NO_MODEL, "--dry-run").out
        assert (printed.startswith(f"cd {folder} "), "Rename the parser." in printed) == (True, True)


def test_an_unknown_tool_is_refused_with_the_known_ones():
    refused = run("continue", "claude:last", "--in", "vim")
    assert (refused.code, "claude, codex, gemini, opencode" in refused.err) == (2, True)


def test_a_source_that_is_no_ref_and_no_file_is_refused_with_how_to_find_one():
    refused = run("continue", "claude", "--in", "codex", "--dry-run")
    assert (refused.code, "handoff sessions" in refused.err) == (2, True)
