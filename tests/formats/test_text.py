from datetime import datetime

import pytest

from handoff.errors import InputError
from handoff.formats import read
from handoff.wrapper import wrap
from tests.formats.samples import turns


@pytest.mark.parametrize("title", ["", "# Stock take\n\nDate: Tuesday\n\n", "Weekly Sync: stock\n\n"])
@pytest.mark.parametrize(
    "style", ["{}: ", "**{}:** ", "**{}**: ", "[10:02] {}: ", "{} (00:12): ", "<{}> ", "- {}: "]
)
def test_named_speakers_are_read_in_each_style_under_any_title(title, style):
    said = [("Ana Díaz", "Ready?\n\nWe start now."), ("User Interface", "Yes."), ("Ana Díaz", "Good.")]
    transcript = title + "\n".join(style.format(name) + words for name, words in said)
    assert turns(read(transcript.encode())) == [("user", name, words) for name, words in said]


@pytest.mark.parametrize(
    ("transcript", "speaker"),
    [
        ("HUMAN: Hi\nAI: Ho", None),
        ("## User\nHi\n\n## Assistant\nHo", None),
        ("You: Hi\nStockBot: Ho", "StockBot"),
    ],
)
def test_speakers_that_are_machines_are_assistants(transcript, speaker):
    assert turns(read(transcript.encode())) == [("user", None, "Hi"), ("assistant", speaker, "Ho")]


def test_labels_and_code_inside_a_reply_do_not_open_turns():
    reply = "Two ways.\nFast: skip tests.\nNote: risky.\nNote: very.\n```\nUser: never mind\n```"
    assert turns(read(f"User: How?\nAssistant: {reply}".encode()))[1:] == [("assistant", None, reply)]


def test_seed_in_a_transcript_stays_whole():
    seed = wrap("Ana: one\nAna: two", "k", task="count")
    assert turns(read(f"User: {seed}\nAssistant: Ok".encode()))[0] == ("user", None, seed)


def test_only_a_full_date_gives_a_time():
    history = read(b"[2024-03-05 09:30] Ana: Hi\n[09:31] Bo: Ho")
    assert [message.time for message in history.messages] == [datetime(2024, 3, 5, 9, 30), None]


@pytest.mark.parametrize(
    "prose",
    [
        "# Setup\n\nRun it.\n\n## Usage\n\nWarning: slow.\n\n## Licence\n\nMIT",
        "host: example\nport: 80\n",
        "a,b\n1,2\n",
        "try:\n    a()\nfinally:\n    b()\ntry:\n    c()\nfinally:\n    d()\n",
    ],
)
def test_text_without_speakers_is_not_a_transcript(prose):
    with pytest.raises(InputError, match="unknown format"):
        read(prose.encode())


@pytest.mark.parametrize("name", ["Ana\xa0Díaz", "\x1b[1mAna Díaz\x1b[0m", "Ana\0 Díaz"])
def test_marks_from_a_web_page_or_a_terminal_do_not_hide_a_speaker(name):
    assert turns(read(f"{name}: Hi\nBo: Ho".encode())) == [("user", "Ana Díaz", "Hi"), ("user", "Bo", "Ho")]
