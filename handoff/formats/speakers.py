"""JSON turns by named speakers, such as ``{"speaker": "Ana", "text": "Hello"}``."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import check_keys
from handoff.formats.content import text_of
from handoff.formats.data import first, message_list, message_records, string, time_of
from handoff.formats.names import add_named_turn

_WHO = ("speaker", "author", "sender", "role")
_WORDS = ("text", "content", "message", "utterance")


def detect(data: Any) -> bool:
    return any(string(turn, *_WHO) and string(turn, *_WORDS) for turn in message_records(data))


def read(data: Any, out: Builder) -> None:
    for turn in out.records(message_list(data)):
        check_keys(turn, out, known=_WORDS)
        if any(key in turn for key in _WORDS):
            add_named_turn(out, string(turn, *_WHO), text_of(first(turn, *_WORDS)), time_of(turn))
        else:
            out.skip(string(turn, "type"), turn)


FORMAT = Format("speakers", detect, read, keys="speaker text")
