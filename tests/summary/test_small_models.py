"""What the pipeline does differently for an embedded model, seen through a scripted one."""

import re

from handoff import Handoff, History
from handoff.loop import run_sync
from handoff.models.client import Client
from handoff.summary.pipeline import build_document
from handoff.summary.writer import Writer
from tests.support.scripted import ScriptedModel, assistant, call, chat, word


def built(messages, model):
    client = Client(model)
    client.small = True
    history = History(format="messages", messages=tuple(messages))
    return run_sync(build_document(history, Writer({}, client), "talk"))


def test_it_reads_requests_and_closing_replies_but_no_tool_chatter():
    model = ScriptedModel()
    built(
        [*chat(5), assistant("Let me look.", call("Bash", "a wall of output", command="make")), *chat(5, 5)],
        model,
    )
    assert all(message.text in model.sent for message in chat(10))
    assert "make" not in model.sent.split() and "wall of output" not in model.sent


def test_it_writes_a_brief_only_of_a_history_that_it_can_read_whole():
    assert built(chat(10), ScriptedModel()).sources[0].briefs
    assert not built(chat(200), ScriptedModel()).sources[0].briefs


def test_a_note_under_a_persons_name_keeps_that_name_wherever_it_is_quoted():
    def write_notes(prompt):
        day = re.search(r"zo[a-p]+", prompt)[0]
        return f"Ana:\n- Keeps {day}bees.\n- Rows {day}boats.\nBo:\n- Bakes {day}buns.\n- Plays {day}drums."

    talk = [
        one.model_copy(update={"role": "user", "speaker": ("Ana", "Bo")[n % 2]})
        for n, one in enumerate(chat(400))
    ]
    doc = Handoff(built(talk, ScriptedModel(write_notes)))
    for task in (None, f"Ask who plays {word(0)}drums."):
        seed = doc.seed(700, task).text
        told = re.findall(r"(Ana|Bo): [^:\n]*?(bees|boats|buns|drums)", seed)
        assert {name for name, deed in told if deed in ("buns", "drums")} == {"Bo"}
        assert not re.search(r"Ana: [^:\n]*(buns|drums)|\]: (Keeps|Rows|Bakes|Plays)", seed)
