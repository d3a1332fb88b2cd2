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
    above = [("system", "preamble", title.strip())] if title else []
    assert turns(read(transcript.encode())) == [*above, *(("user", name, words) for name, words in said)]


@pytest.mark.parametrize(
    "name", ["Bo 🚀", "Smith, John", "+44 7700 900123", "प्रिया शर्मा", "李雷", "O'Neil-Ek"]
)
def test_any_persons_name_opens_a_turn(name):
    said = turns(read(f"Ana: Hi\n{name}: Ho\nAna: Well?".encode()))
    assert said[1] == ("user", name, "Ho")


def test_a_label_in_every_reply_is_no_speaker_but_a_person_who_gets_answers_is():
    exchange = "User: Review it.\nAssistant: One flaw.\nRemedy: Drop eval.\n"
    said = turns(read(f"{exchange * 2}User: Thanks\nAI: Sure\nBo: And mine?\nAI: Fine.".encode()))
    assert [speaker for _, speaker, _ in said if speaker] == ["Bo"]
    assert said[1] == ("assistant", None, "One flaw.\nRemedy: Drop eval.")


def test_a_chat_copied_from_a_web_page_has_both_sides():
    said = turns(read(b"You said:\nHi\nChatGPT said:\nUser: is a label.\nYou said:\nOk"))
    assert said == [("user", None, "Hi"), ("assistant", "ChatGPT", "User: is a label."), ("user", None, "Ok")]


@pytest.mark.parametrize(
    "stamps",
    [
        ("05/03/2024, 21:30 - ", "06/03/2024, 08:00 - "),
        ("[3/5/24, 9:30:00\u202fPM] ", "\u200e[3/6/24, 8:00:00\u202fAM] "),
        ("05.03.24, 21:30 - ", "05.03.24, 21:31 - "),
    ],
)
def test_a_messengers_export_keeps_its_times_and_notices(stamps):
    first, later = stamps
    history = read(f"{first}Ana joined\n{first}mum: Buy\nMilk: 2\n{later}~ Bo: Ok".encode())
    assert turns(history) == [
        ("system", "chat", "Ana joined"),
        ("user", "mum", "Buy\nMilk: 2"),
        ("user", "Bo", "Ok"),
    ]
    assert (history.messages[1].time, history.warnings) == (datetime(2024, 3, 5, 21, 30), ())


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
