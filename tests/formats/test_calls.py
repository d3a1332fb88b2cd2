"""What a call did: the files that it changed, and whether it only looked."""

import json

import pytest

from handoff import calls, shell
from handoff.formats import Format, name_tools, read, registry
from handoff.messages import History, Message, ToolCall
from tests.formats.samples import calling, openai_call, tool, user


def called(name, arguments, output="done"):
    history = read([user("Go."), calling(openai_call(name=name, arguments=arguments)), tool(output)])
    return history.messages[-1].tool_calls[0]


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("cd api && sed -i s/a/b/ app.toml", ["api/app.toml"]),
        ("(cd api; touch a); (touch b); cd web; touch ../c", ["api/a", "b", "c"]),
        ("pushd api; touch a; popd; touch b", ["api/a", "b"]),
        ('cd "$ROOT" && touch a', ["a"]),
        ("echo ok > 'résumé (new).txt' 2>&1", ["résumé (new).txt"]),
        ("echo ok > my\\ notes/記録.md", ["my notes/記録.md"]),
        ("cat > a.py <<'EOF'\nif x > y: rm('b')\nEOF\ntouch c", ["a.py", "c"]),
        ("bash -lc 'cd api && touch a'; touch b", ["api/a", "b"]),
        ("cp a.py b.py lib/", ["lib/a.py", "lib/b.py"]),
        ("git mv a.py b.py", ["a.py", "b.py"]),
        ("sed -i '' -e s/a/b/ -e s/c/d/ a.py", ["a.py"]),
        ("perl -pi -e 's/a/b/' a.py", ["a.py"]),
        ("[[ $a > b ]] && echo 'x > y' # > z", []),
        ("make > /dev/null; rm -rf *.pyc $OUT build/; touch /tmp/x", []),
        ("echo ok > docs\\notes.txt", ["docs\\notes.txt"]),
        ("echo ok > \\\\nas\\team\\a.txt", ["\\\\nas\\team\\a.txt"]),
        ("cd /d C:\\work\\ && del /q old.txt 2>NUL", ["C:\\work\\old.txt"]),
        ("@'\nit's > x\n'@ | Set-Content -Encoding utf8 -Path cfg\\a.json", ["cfg\\a.json"]),
        ("Add-Content 'D:\\my logs\\a.txt' 'more'", ["D:\\my logs\\a.txt"]),
        ("Set-Location src; Copy-Item -Force a.txt -Destination b.txt", ["src/b.txt"]),
        ("New-Item -ItemType Directory out; 'x' | Out-File -Append out\\a.log", ["out\\a.log"]),
        ('powershell -Command "Remove-Item a.txt,b.txt"', ["a.txt", "b.txt"]),
    ],
)
def test_a_command_names_each_changed_file_whole(line, files):
    assert shell.files_written(line) == files


@pytest.mark.parametrize("piece", ["<<a", "<<a\n", "cat <<a\nb\n", "'", '"\\', "$(", "(", "cd a;", "@'\n"])
@pytest.mark.parametrize("opening", ["", "Get-Item a;"])
def test_a_huge_command_is_read_to_its_end(piece, opening):
    assert shell.files_written(f"touch first.py; {opening}" + piece * 10_000) == ["first.py"]


def test_a_commands_own_folder_is_part_of_its_paths():
    patch = "cd lib && apply_patch <<'E'\n*** Begin Patch\n*** Add File: b.py\n+x\n*** End Patch\nE\n"
    assert calls.files_written(called("exec_command", {"cmd": "touch a", "workdir": "api"})) == ["api/a"]
    assert calls.files_written(called("exec_command", {"cmd": patch, "workdir": "api"})) == ["api/lib/b.py"]


@pytest.mark.parametrize(
    ("name", "arguments", "is_lookup"),
    [
        ("get_order", {"id": 7}, True),
        ("mcp__shop__searchOrders", {"query": "lamp"}, True),
        ("open_pull_request", {"title": "Fix"}, False),
        ("get_or_create_user", {"name": "Ana"}, False),
        ("list_item", {"price": 30}, False),
        ("query", {"sql": "DELETE FROM orders"}, False),
        ("open", {"account": "savings"}, False),
        ("bash", {"command": "cd src && git log | head"}, True),
        ("bash", {"command": "ls && make deploy"}, False),
        ("bash", {"command": "find . -name '*.log' -delete"}, False),
        ("bash", {"command": "git branch -D old"}, False),
    ],
)
def test_a_tool_is_not_judged_by_one_word_of_its_name(name, arguments, is_lookup):
    assert calls.is_lookup(called(name, arguments)) == is_lookup


def test_an_unknown_tool_that_puts_text_in_a_file_edits_it():
    assert calls.files_written(called("find_and_replace", {"path": "a.md", "replace": "b"})) == ["a.md"]


def test_what_a_format_says_of_its_tools_survives_saving_and_reading_again(monkeypatch):
    def read_studio(data, out):
        out.call("paint", {"path": data["painted"]})

    studio = Format("studio", lambda data: "painted" in data, read_studio, tools=name_tools(edits="paint"))
    known = registry.list_formats()
    monkeypatch.setattr(registry, "list_formats", lambda: (studio, *known))
    saved = History.model_validate_json(read({"painted": "a.svg"}).model_dump_json())
    assert calls.files_written(read(saved).messages[0].tool_calls[0]) == ["a.svg"]
    assert calls.files_written(called("paint", {"path": "a.svg"})) == []


def test_a_call_saved_without_its_effect_goes_by_the_known_agents_names():
    plan = {"plan": [{"step": "Ship", "status": "in_progress"}]}
    assert calls.files_written(ToolCall(name="Edit", arguments={"file_path": "a.py"})) == ["a.py"]
    assert calls.command(ToolCall(name="shell", arguments={"command": ["bash", "-lc", "make"]})) == "make"
    assert calls.todos(ToolCall(name="update_plan", arguments=plan)) == [("Ship", "in progress")]


def test_the_printed_history_has_only_the_documented_keys():
    printed = read([user("Go."), calling(), tool("done")]).as_json()
    assert list(printed) == ["format", "messages"]
    assert list(printed["messages"][1]["tool_calls"][0]) == ["name", "arguments", "result", "status"]


@pytest.mark.parametrize(
    ("line", "output", "status"),
    [
        ("cd src && rg TODO", "Exit code 1", "ok"),
        ("pytest | grep FAILED", "Exit code 1", "ok"),
        ("rg '('", "Exit code 2", "failed"),
        ("make && grep ok log", "Exit code 1", "failed"),
        ("cd gone && grep a b", "Exit code 1\ncd: gone: No such file or directory", "failed"),
        ("make", "[Request interrupted by user for tool use]", "no_result"),
        ("make", "Wall time: 3.1 seconds\naborted by user", "no_result"),
    ],
)
def test_no_match_is_no_failure_and_a_cut_off_call_has_no_result(line, output, status):
    assert called("bash", {"command": line}, output).status == status


def test_lone_surrogates_are_replaced_whichever_way_they_come_in():
    listed = [user("a\ud800"), calling(openai_call(arguments={"k\ud800": "\udc00"})), tool("\ud800")]
    call = ToolCall(name="n\ud800", arguments=["\ud800"], result="\ud800")
    values = [Message(role="assistant", speaker="\ud800", text="a\ud800", tool_calls=(call,))]
    for source in (listed, json.dumps(listed).encode(), values, History(format="x", messages=tuple(values))):
        assert "a\ufffd" in read(source).model_dump_json()
