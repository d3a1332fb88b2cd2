"""The targets' instruments, on small inputs. The figures themselves come from the benchmarks."""

import asyncio

import pytest

from benchmarks import __main__ as command
from benchmarks.scripted import reply_to_length
from benchmarks.targets.bench import Figure
from benchmarks.targets.calls import RoundCounter
from benchmarks.targets.kept import common_start
from handoff.summary.validate import find_fault


def test_calls_that_wait_for_others_are_a_later_round():
    model, prompt = RoundCounter(patience=0.01), [{"role": "user", "content": "Hello."}]

    async def call_in_two_rounds():
        await asyncio.gather(*(model.complete(prompt, 50) for _ in range(3)))
        await model.complete(prompt, 50)

    asyncio.run(call_in_two_rounds())
    assert model.rounds == [3, 1]


def test_the_scripted_model_writes_a_valid_reply_of_the_length_asked():
    source = "Ada moved to Lima in the spring. " * 900
    reply = reply_to_length(f"{source}\nWrite a brief of about 1200 words.", 4000)
    assert 1200 <= len(reply.split()) < 1220
    assert find_fault(reply, False, source) is None


def test_only_the_start_counts_as_common():
    assert common_start("one two red four", "one two, blue four") == pytest.approx(2 / 5)


def test_resume_and_seed_are_scored_on_the_same_questions(data, capsys):
    command.main(["targets", "parity", "--data", str(data)])
    row = "| Coverage: no model, the question as the task | `resume` 100% (1/1), `seed` 100% (1/1) |"
    assert row in capsys.readouterr().out


@pytest.mark.parametrize(("is_met", "code"), [(True, 0), (False, 1)])
def test_a_missed_target_is_marked_and_fails_the_command(is_met, code, monkeypatch, capsys):
    monkeypatch.setitem(command.MEASUREMENTS, "orders", lambda _: [Figure("A case", "3×", "2×", is_met)])
    assert command.main(["targets", "orders", "--data", "."]) == code
    assert ("missed" in capsys.readouterr().out) is not is_met


def test_a_folder_without_histories_is_refused(capsys):
    assert command.main(["targets", "parity", "--data", "."]) == 2
    assert "has no locomo/*.json" in capsys.readouterr().err
