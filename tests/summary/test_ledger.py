import json

import pytest

from handoff import ToolCall
from handoff.summary.ledger import entries_in, settle_ledger
from tests.support.scripted import assistant, call, user

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** Add File: b.py\n+z\n*** End Patch"


def script(source):
    return ToolCall(name="exec", arguments=source, status="ok")


def entries(kind, *messages):
    return [entry for entry in settle_ledger(entries_in(dict(enumerate(messages)))) if entry.kind == kind]


@pytest.mark.parametrize(
    ("tool", "changed"),
    [
        (call("Edit", file_path="a.py"), ["a.py"]),
        (call("NotebookEdit", notebook_path="a.ipynb"), ["a.ipynb"]),
        (call("replace", file_path="a.py"), ["a.py"]),
        (call("mcp__files__write_file", path="a.py"), ["a.py"]),
        (call("str_replace_editor", command="create", path="a.py"), ["a.py"]),
        (call("str_replace_editor", command="view", path="a.py"), []),
        (ToolCall(name="apply_patch", arguments=PATCH, status="ok"), ["a.py", "b.py"]),
        (call("shell", command=["apply_patch", PATCH]), ["a.py", "b.py"]),
        (call("bash", command="cat > a.py <<'EOF'\nif x > y.z\nEOF"), ["a.py"]),
        (call("bash", command="sed -i 's/x/y/' src/a.py"), ["src/a.py"]),
        (call("bash", command="python -c 'print(a > b.c)' 2>/dev/null"), []),
        (call("bash", command="sed -i -e 's/x/y/' -e 's/a/b/' a.py; echo x >b.py&& ls"), ["a.py", "b.py"]),
        (call("bash_command", keystrokes="echo x > a.py\n"), ["a.py"]),
        (call("shell", commands=["ls", "echo x > a.py"]), ["a.py"]),
        (call("apply_patch", type="update_file", path="a.py", diff="-x"), ["a.py"]),
        (script(f"await tools.apply_patch({json.dumps(PATCH)})"), ["a.py", "b.py"]),
        (script('await tools.exec_command({cmd: "echo \\"x\\" > a.py"})'), ["a.py"]),
        (script("text(rows.filter(row => row.size > limit.max))"), []),
        (
            call("bash", command="sed -i s/a/b/ a.py b.py && git mv c.py d.py"),
            ["a.py", "b.py", "c.py", "d.py"],
        ),
        (
            call("bash", command="echo 'a > b' > Dockerfile; rm -f 'my file.py' *.o"),
            ["Dockerfile", "my file.py"],
        ),
        (call("bash", command="make 2>&1 | grep rm > /tmp/log\ncp a.py b.py"), ["b.py"]),
        (call("Edit", "no match", "failed", file_path="a.py"), []),
    ],
)
def test_changed_files_come_from_calls_that_worked(tool, changed):
    assert [entry.text for entry in entries("changed", assistant("", tool))] == changed


def test_a_request_carries_what_followed_it():
    found = entries("request", user("Mail it."), assistant("Perfect! It is mailed."), user("Now file it."))
    assert [(entry.text, entry.note) for entry in found] == [
        ("Mail it.", "reply: It is mailed."),
        ("Now file it.", "no reply"),
    ]


def test_a_command_keeps_its_error_and_its_later_success():
    runs = [
        call("bash", "…\nKeyError: 'x'\n…", "failed", command="make"),
        call("bash", "fine", command="make"),
    ]
    found = entries("command", *(assistant("", run) for run in runs))
    assert [(entry.status, entry.note) for entry in found] == [
        ("failed", "KeyError: 'x' (It worked later.)"),
        ("ok", "fine"),
    ]


def test_only_the_latest_todo_list_counts():
    old = call("TodoWrite", todos=[{"content": "Plan", "status": "pending"}])
    new = call("update_plan", plan=[{"step": "Build", "status": "in_progress"}])
    found = entries("todo", assistant("", old), assistant("", new))
    assert [(entry.text, entry.status) for entry in found] == [("Build", "in progress")]


def test_values_keep_the_words_that_say_what_they_are():
    text = "My user ID is ana_ruiz_77, the booking is QWERTY and it cost 30 dollars on May 3rd, via PayPal."
    found = entries("given", user(text))
    assert [(entry.note, entry.text) for entry in found] == [
        ("My user ID is", "ana_ruiz_77"),
        ("the booking is", "QWERTY"),
    ]


def test_a_todo_list_that_was_left_behind_says_so():
    plan = assistant("", call("TodoWrite", todos=[{"content": "Build", "status": "pending"}]))
    assert entries("todo", plan)[0].note == ""
    assert "out of date: 1 request" in entries("todo", plan, user("Now review it."))[0].note


def test_a_long_paste_gives_its_ids_but_not_its_code_names():
    paste = "Some words of a report. " * 100 + "buildPlans at plan.go:71 fails for order ZK-48213."
    assert [entry.text for entry in entries("given", user(paste))] == ["ZK-48213"]
