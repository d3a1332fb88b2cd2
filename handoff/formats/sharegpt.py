"""ShareGPT conversations: turns of ``{from, value}``."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import check_keys
from handoff.formats.content import blocks_of, text_of
from handoff.formats.data import decode_json, message_list, message_records, obj, records, string
from handoff.formats.names import add_named_turn


def detect(data: Any) -> bool:
    return any("from" in turn and "value" in turn for turn in message_records(data))


def read(data: Any, out: Builder) -> None:
    out.say("system", string(obj(data), "system"))
    for turn in out.records(message_list(data)):
        check_keys(turn, out, known=("value",))
        who, value = string(turn, "from"), turn.get("value")
        if who.lower() in ("function_call", "tool_call"):
            for call in records(blocks_of(decode_json(value))) or [{"arguments": value}]:
                out.call(string(call, "name"), call.get("arguments"))
        elif who.lower() in ("observation", "tool", "function", "function_response", "tool_response"):
            out.result(value)
        elif who.lower() in ("chatgpt", "bing", "bard"):
            out.say("assistant", text_of(value))
        elif who:
            add_named_turn(out, who, text_of(value))
        else:
            out.skip("", turn)


FORMAT = Format("sharegpt", detect, read, keys="conversations from value")
