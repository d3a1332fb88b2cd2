"""What the pipeline does differently for an embedded model, seen through a scripted one."""

from handoff import History
from handoff.loop import run_sync
from handoff.models.client import Client
from handoff.summary.pipeline import build_document
from handoff.summary.writer import Writer
from tests.support.scripted import ScriptedModel, assistant, call, chat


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
