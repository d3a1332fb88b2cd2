"""OpenTelemetry GenAI messages: a list of them, or the attributes of one span."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_message
from handoff.formats.content import prompt_text
from handoff.formats.data import Record, decode_json, items, message_list, obj, records, string

_ATTRIBUTES = ("gen_ai.input.messages", "gen_ai.output.messages")


def _find_attributes(data: Any) -> Record:
    pairs = records(obj(data).get("attributes"))  # As OTLP has them.
    listed = {string(pair, "key"): obj(pair, "value").get("stringValue") for pair in pairs}
    return listed or obj(data, "attributes") or obj(data)


def _find_messages(data: Any) -> list[Any]:
    attributes = _find_attributes(data)
    in_span = [message for key in _ATTRIBUTES for message in items(decode_json(attributes.get(key)))]
    return (
        in_span or items(decode_json(attributes.get("pydantic_ai.all_messages"))) or message_list(data) or []
    )


def detect(data: Any) -> bool:
    # Gemini's messages have parts too, but those have no type.
    return any(
        "type" in part for message in records(_find_messages(data)) for part in records(message.get("parts"))
    )


def read(data: Any, out: Builder) -> None:
    out.say("system", prompt_text(decode_json(_find_attributes(data).get("gen_ai.system_instructions"))))
    for message in out.records(_find_messages(data)):
        read_message(message, out)


FORMAT = Format("otel", detect, read)
