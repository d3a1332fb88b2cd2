"""Removing secrets before anything is sent or stored. It goes by their shape, so it can miss some."""

import re

from pydantic import JsonValue

from handoff.messages import Message, ToolCall

MASK = "[REDACTED]"

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret(?:[_-]?(?:access[_-]?)?key(?:_base)?)?|token|credentials?"
    r"|(?:api|access|private|account|encryption|signing|master)[ _-]?key)"
)
_KNOWN_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
    r"(?:[\s\S]{0,10000}?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|(?:(?:\s|\\n)+[\w+/=]{20,})*)"
    r"|(?:(?<![A-Za-z0-9-])|(?<=\\n))(?:"
    r"sk-(?:ant|proj|or|svcacct)-[\w-]{12,}|sk-(?=[\w-]{0,200}[\dA-Z])[\w-]{16,}"
    r"|[sr]k_(?:live|test)_\w{12,}|whsec_\w{16,}"
    r"|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w-]{20,}"
    r"|(?:hf|npm|gsk|r8)_[A-Za-z0-9]{28,}|(?:xai|pplx)-[A-Za-z0-9]{30,}|pypi-[\w-]{40,}|SG\.[\w-]{20,}\.[\w-]{20,}"
    r"|eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]*)"
)
# In each of these, group 1 stays and the rest of the match is the secret.
_AFTER_A_LABEL = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://[^\s/:@]{0,100}:)[^\s/@$]{1,200}(?=@)",
        r"(hooks\.slack\.com/services/)[\w/]+",
        r"(\bbearer )(?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{12,}",
        r"(authorization\W{1,6}(?:basic|token|bearer) )[\w.~+/=-]{8,}",
        rf"({_SECRET_NAME}\\?[\"']?\s{{0,3}}[:=]\s{{0,3}}\\?[\"'])(?![$<{{\[])[^\s\"'\\]{{6,}}(?=\\?[\"'])",
        r"(pass(?:word|wd|phrase)\\?[\"']?\s{0,3}[:=]\s{0,3}\\?[\"'])"
        r"(?![$<{\[ ,+)])[^\n\"'\\]{4,100}(?=\\?[\"'])",
        rf"((?-i:(?:PASSWORD|PASSWD|_PASS|SECRET|TOKEN|_KEY))=|--{_SECRET_NAME}=)(?![$<{{\[\"'])[^\s\"'\\]{{6,}}",
        rf"({_SECRET_NAME}(?: ?[:=] ?| is:? )[`\"']?)(?=[\w!@#%^*+/=.-]{{0,200}}\d)(?![\d.]+\b)"
        r"[\w!@#%^*+/=.-]{6,}+(?![(\[])",
    )
]
_SECRET_KEY = re.compile(rf"(?:{_SECRET_NAME}|authorization|cookie)$", re.IGNORECASE)
_LABEL_HINTS = ("://", "bearer", "authorization", "pass", "secret", "token", "key", "credential")


def redact_text(text: str) -> str:
    text = _KNOWN_SHAPES.sub(MASK, text)
    lowered = text.lower()
    if any(hint in lowered for hint in _LABEL_HINTS):
        for pattern in _AFTER_A_LABEL:
            text = pattern.sub(rf"\1{MASK}", text)
    return text


def _redact_value(value: JsonValue, key: str = "") -> JsonValue:
    if isinstance(value, str):
        return MASK if value and _SECRET_KEY.search(key) else redact_text(value)
    if isinstance(value, list):
        return [_redact_value(item, key) for item in value]
    if isinstance(value, dict):
        return {redact_text(name): _redact_value(item, name) for name, item in value.items()}
    return value


def _redact_call(call: ToolCall) -> ToolCall:
    result = call.result and redact_text(call.result)
    return call.model_copy(update={"arguments": _redact_value(call.arguments), "result": result})


def redact(message: Message) -> Message:
    calls = tuple(map(_redact_call, message.tool_calls))
    return message.model_copy(update={"text": redact_text(message.text), "tool_calls": calls})
