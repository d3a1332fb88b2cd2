"""The exam on one small paper, with a scripted model in every role."""

import json
import re
from pathlib import Path

import pytest

from benchmarks.__main__ import main
from benchmarks.exam.papers import FollowUp
from tests.support.scripted import VAGUE
from tests.support.wire import OpenAIServer

pytestmark = pytest.mark.filterwarnings("ignore:The window of")

KEYS = {"Which port is in use?": "8125", "Which queue is in use?": "jobs_low"}
HISTORY = [
    {"role": "user", "content": "Move the exporter to port 8125 and the queue jobs_low."},
    {"role": "assistant", "content": "The exporter listens on 8125 and reads jobs_low. " + "It runs. " * 90},
]
ANCHORS = {2000: "It is on port 8125, with the queue jobs.", 1000: "It is on port 9000."}


@pytest.fixture(autouse=True)
def paper():
    Path("data/exam/anchor").mkdir(parents=True)
    Path("data/talk.json").write_text(json.dumps(HISTORY))
    probes = [{"id": n, "question": text, "answer": key} for n, (text, key) in enumerate(KEYS.items())]
    tasks = [{"task": "Document the exporter.", "needs": ["8125", "jobs_low", "never said"]}]
    paper = {"history": "talk.json", "sort": "coding", "probes": probes, "tasks": tasks}
    Path("data/exam/ports.json").write_text(json.dumps(paper))
    for budget, text in ANCHORS.items():
        Path(f"data/exam/anchor/ports.{budget}.txt").write_text(text)


def grade(answer, key):
    if answer in (key, "unknown"):
        return "Right." if answer == key else "unknown"
    return "partly" if answer in key else "wrong"


def play_every_role(request):
    if request.prompt.startswith("<notes>"):
        found = (re.search(pattern, request.prompt) for pattern in (r"port (\d+)", r"queue (jobs\w*)"))
        return "\n".join(f"{n}. {one[1] if one else 'unknown'}" for n, one in enumerate(found, 1))
    if keys := re.findall(r"^Key: (.*)", request.prompt, re.MULTILINE):
        answers = re.findall(r"^(\d)([a-z]): (.*)", request.prompt, re.MULTILINE)
        return "\n".join(f"**{n}{letter}:** {grade(text, keys[int(n) - 1])}" for n, letter, text in answers)
    return "It took port 8125 and the queue jobs_low." if request.prompt.startswith("<history>") else VAGUE


def sit_exam(*options, reply=play_every_role, times=1):
    """The last exit code, and every prompt."""
    with OpenAIServer(reply) as server:
        arguments = ["exam", "--data", "data", "--work", "work", *options]
        for role in ("writer", "reader", "grader"):
            arguments += [f"--{role}", server.model, f"--{role}-api-base", server.url]
        codes = [main(arguments) for _ in range(times)]
    return codes[-1], [request.prompt for request in server.requests]


def test_each_system_gets_its_score_its_wrong_answers_and_its_strings(capsys):
    assert sit_exam()[0] == 0
    printed = capsys.readouterr().out
    assert "| Seed | Coding, 2,000 | Coding, 1,000 |" in printed
    assert "| One summary (the anchor) | 75% (0 wrong of 2) | 0% (1 wrong of 2) |" in printed
    assert "| One summary (the anchor) | 33% (1/3) | – |" in printed
    for system in ("handoff", "handoff with no model"):
        assert f"| {system} | 100% (0 wrong of 2) | 100% (0 wrong of 2) |" in printed
        assert f"| {system} | 67% (2/3) | 67% (2/3) |" in printed
    assert "wrong: 9000" in Path("work/ports/one-summary-the-anchor-1000.faults.txt").read_text()


def test_the_writer_sees_no_question_the_reader_no_key_and_the_grader_no_system():
    _, prompts = sit_exam("--write-anchors")
    (grading,) = [prompt for prompt in prompts if "Key: " in prompt]
    reading = [prompt for prompt in prompts if prompt.startswith("<notes>")]
    writing = set(prompts) - {grading, *reading}
    assert len(writing) > 2 and not any(question in prompt for question in KEYS for prompt in writing)
    assert reading and all(prompt.count("<handoff ") <= 1 for prompt in reading)
    assert not re.search("handoff|anchor|summary|model", grading)


def test_the_writer_writes_an_anchor_that_the_folder_lacks(capsys):
    Path("data/exam/anchor/ports.1000.txt").unlink()
    sit_exam()
    assert "(the anchor) | 75% (0 wrong of 2) | 100% (0 wrong of 2) |" in capsys.readouterr().out


def test_a_second_run_asks_nothing_again():
    _, prompts = sit_exam(times=2)
    assert sum("Key: " in prompt for prompt in prompts) == 1


def test_a_grader_that_skips_an_answer_stops_the_exam(capsys):
    def skip_one(request):
        reply = play_every_role(request)
        return reply.partition("\n")[2] if "Key: " in request.prompt else reply

    assert sit_exam(reply=skip_one)[0] == 1
    printed = capsys.readouterr()
    assert not printed.out and "filled in 4 of 5 lines" in printed.err


def test_the_tasks_strings_need_no_model_at_all(capsys):
    assert main(["exam", "--data", "data", "--work", "work", "--writer", "none"]) == 0
    assert capsys.readouterr().out.splitlines()[2:] == [
        "| One summary (the anchor) | 33% (1/3) | – |",
        "| handoff with no model | 67% (2/3) | 67% (2/3) |",
    ]


def test_a_seed_gains_no_string_by_repeating_its_task():
    follow_up = FollowUp(task="Fix load_all.", needs=("load_all", "make  test"))
    assert follow_up.count_found("Run make\ntest.\nTask: Fix load_all.") == 1


@pytest.mark.parametrize("text", ["[]", "{", '{"history": "talk.json", "sort": "chat", "probes": []}'])
def test_a_file_that_is_no_paper_is_refused(text, capsys):
    Path("data/exam/ports.json").write_text(text)
    assert main(["exam", "--data", "data", "--writer", "none"]) == 2
    assert "ports.json is not a paper" in capsys.readouterr().err
