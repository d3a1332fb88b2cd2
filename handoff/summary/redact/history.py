"""Every text of a history, each with the label that its place gives it."""

import re
from collections.abc import Callable, Iterable

from pydantic import JsonValue

from handoff.messages import Message, ToolCall
from handoff.summary.redact.labels import read_label
from handoff.summary.redact.masking import Masker
from handoff.summary.redact.values import MASK, is_digest, is_like_a_password

Edit = Callable[[str, str], str]
"""From a text and its label to the text that takes its place."""

_NAMING_FIELDS = ("name", "key", "field", "selector", "element", "label")
_NAMES_A_SECRET = re.compile(r"(?i)password|passphrase|secret|(?<![a-z])token(?![a-z])|api.?key")
_NAMES_A_NUMBER = re.compile(r"(?i)\b(?:cvv|cvc|security code|ssn|social security)\b")


def redact_history(messages: Iterable[Message]) -> tuple[list[Message], int]:
    """The messages with their secrets masked wherever they occur, and the number of distinct secrets."""
    history, masker = list(messages), Masker()
    _edit_history(history, masker.study)
    return _edit_history(history, masker.mask) if masker.secrets else history, len(masker.secrets)


def redact_text(text: str) -> str:
    masker = Masker()
    return masker.mask(masker.study(text))


def same_but_for_masks(one: str, other: str) -> bool:
    """Whether two texts may be one, redacted at different times. What lies between masks is not compared."""
    if MASK not in one and MASK not in other:
        return one == other
    starts = sorted((text.partition(MASK)[0] for text in (one, other)), key=len)
    ends = sorted((text.rpartition(MASK)[2] for text in (one, other)), key=len)
    return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])


def _edit_history(messages: list[Message], edit: Edit) -> list[Message]:
    edited, question = [], ""
    for message in messages:
        changes = {
            "speaker": message.speaker and edit(message.speaker, ""),
            "text": edit(message.text, _label_answer(question, message.text)),
            "tool_calls": tuple(_edit_call(call, edit) for call in message.tool_calls),
        }
        is_same = all(getattr(message, name) == value for name, value in changes.items())
        edited.append(message if is_same else message.model_copy(update=changes))
        question = message.text[-200:]
    return edited


def _edit_call(call: ToolCall, edit: Edit) -> ToolCall:
    result = call.result
    if result:
        question = f"{call.name} {call.arguments_text[:300]}" if len(result) < 4000 else ""
        result = edit(result, _label_answer(question, result))
    effect = call.effect and call.effect.with_texts(lambda text: edit(text, ""))
    arguments = _edit_value(call.arguments, "", edit)
    return call.model_copy(update={"arguments": arguments, "result": result, "effect": effect})


def _label_answer(question: str, answer: str) -> str:
    """A lone value is labelled by what asked for it: "Your password?", or ``echo $API_KEY``."""
    answer = answer.strip()
    if re.fullmatch(r"[\d -]{3,11}", answer):
        return asked[0] if (asked := _NAMES_A_NUMBER.search(question)) else ""
    is_lone_value = is_like_a_password(answer[:4000]) and re.fullmatch(r"[^\s{\[:]+", answer)
    if not is_lone_value or re.search(r"@[\w-]+\.[a-z]{2}", answer) or not _NAMES_A_SECRET.search(question):
        return ""
    is_commit = is_digest(answer) and re.search(r"\bgit\b|sum\b|commit", question)
    return "" if is_commit else "password" if "password" in question.lower() else "key"


def _edit_value(value: JsonValue, label: str, edit: Edit) -> JsonValue:
    if isinstance(value, str):
        return edit(value, label)
    if isinstance(value, int) and not isinstance(value, bool):
        may_be_secret = read_label(label) or 10**12 < value < 10**16
        digits = str(value) if may_be_secret and not label.lower().endswith("id") else ""
        return edited if (edited := edit(digits, label)) != digits else value
    if isinstance(value, list):
        words = [item for item in value if isinstance(item, str)]
        if any(word.startswith("-") for word in words):
            edit(" ".join(words), "")  # A command's secrets show only when its words are read together.
        return [_edit_value(item, label, edit) for item in value]
    if isinstance(value, dict):
        return {
            edit(name, ""): _edit_value(item, _label_field(name, value, label), edit)
            for name, item in value.items()
        }
    return value


def _label_field(name: str, record: dict[str, JsonValue], outer_label: str) -> str:
    """In ``{"name": "DB_PASSWORD", "value": …}`` a value's label is in the field beside it."""
    if outer_label.lower() in ("cookies", "secrets") and name not in _NAMING_FIELDS:
        return name if read_label(name) else "cookie"
    if name.lower() not in ("value", "text"):
        return name
    names = (item for field, item in record.items() if field.lower() in _NAMING_FIELDS)
    labels = (
        re.sub(r"(?i) (?:field|input|box|textbox)$", "", one[-80:]) for one in names if isinstance(one, str)
    )
    return next(filter(read_label, labels), outer_label)
