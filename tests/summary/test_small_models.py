"""What the pipeline does differently for an embedded model, seen through a scripted one."""

from handoff import History
from handoff.loop import run_sync
from handoff.models.client import Client
from handoff.summary.pipeline import build
from handoff.summary.writer import Writer
from handoff.templates import Templates
from tests.support.scripted import ScriptedModel, assistant, chat, user, word


def built(messages, model):
    client = Client(model)
    client.small = True
    history = History(format="messages", messages=tuple(messages))
    return run_sync(build(history, Writer(client, Templates()), "talk"))


def talk(turns):
    for number in range(turns):
        yield user(f"I planted the {word(number)} beans in my garden.", speaker="Ana")
        yield user(f"I sailed my boat out to the {word(number)} islands.", speaker="Ben")


def test_each_person_is_read_apart_and_named_in_every_sentence():
    def reply(prompt):
        if "Ana said:" in prompt:
            return "Ana shares that she planted beans. She also mentions that gardens take time."
        return "Ben sailed."

    model = ScriptedModel(reply)
    (episode,) = built(talk(20), model).nodes
    assert episode.text == "Ana planted beans. Ana says gardens take time.\nBen sailed."
    assert not any("my garden" in prompt and "my boat" in prompt for prompt in model.prompts)
    assert all(message.text in model.sent for message in talk(20))


def test_someone_who_says_little_is_still_read():
    model = ScriptedModel()
    built([*talk(20), user("Goodbye, both.", speaker="Cy")], model)
    assert "Cy: Goodbye, both." in model.sent


def test_the_brief_is_written_without_the_open_work_at_the_end():
    model = ScriptedModel()
    built([*chat(60), assistant("Still to do: paint the fence.")], model)
    (brief,) = [prompt for prompt in model.prompts if "overall goal" in prompt]
    assert "fence" in model.sent
    assert "fence" not in brief
