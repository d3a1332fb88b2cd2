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
_PASSWORD = r"(?:pass(?:word|wd|phrase)|(?<![a-z])pwd|_pass)"
_IS = r"\**\\?[\"']?(?:: ?str)?[ \t]{0,20}[:=](?!=)\**[ \t]{0,20}"  # Between a name and its value.
_OPEN, _CLOSE = r"\\?[\"'`](?![$<{\[ ,+)])", r"(?=\\?[\"'`])"
_BARE = r"(?![$<{\[(/~]|\./)[^\s\"'`\\,;&()\[\]<>]{6,}+(?![(\[])"
_NOT_CODE = (
    r"(?![a-z_]\w*\.[a-z_]|(?:string|text|none|null|true|false|required|optional|undefined)\b|\w*pass)"
)
_HAS_DIGIT = r"(?=[^\s\"']{0,200}\d)"
# In each of these, group 1 stays and the rest of the match is the secret.
_AFTER_A_LABEL = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://[^\s/:@]{0,100}:)(?![$<{])[^\s/]{1,200}(?=@)",
        r"(hooks\.slack\.com/services/)[\w/]+",
        rf"(\bbearer ){_HAS_DIGIT}[\w.~+/=-]{{12,}}",
        r"(authorization\W{1,6}(?:basic|token|bearer) )[\w.~+/=-]{8,}",
        r"(\bcookie: ?)[\w.-]+=[^\n\"'\\]+",
        r"(\bcurl\b[^\n]{0,200}? (?:-u|--user) [\"']?[^\s:]+:"
        r"|\bmysql\w*\b[^\n]{0,200}? (?-i:-p))(?!\$)[^\s\"']+",
        rf"(<{_SECRET_NAME}>)[^<\s]+(?=</)",
        rf"({_PASSWORD}{_IS}{_OPEN})[^\n\"'`\\]{{4,100}}{_CLOSE}",
        rf"({_PASSWORD}(?:=|{_IS}(?=\S+\s*$)|{_IS}{_HAS_DIGIT})|--{_PASSWORD} (?!-)){_NOT_CODE}{_BARE}",
        rf"({_PASSWORD} is:? [`\"']?){_HAS_DIGIT}{_BARE}",
        rf"((?:{_SECRET_NAME}|(?-i:_KEY)){_IS}{_OPEN})(?:{_HAS_DIGIT}[^\s\"'`\\]{{8,}}|[\w+/=-]{{16,}}){_CLOSE}",
        rf"((?:{_SECRET_NAME}|(?-i:_KEY))(?:{_IS}| is:? [`\"']?)|--{_SECRET_NAME} ){_NOT_CODE}"
        rf"(?![a-z]+\d*-[a-z]+\b[^-]|[\d.]+\b)(?={_HAS_DIGIT}\S{{8}}){_BARE}",
        rf"((?-i:(?:SECRET|TOKEN|API_KEY|_ACCESS_KEY)){_IS}){_NOT_CODE}(?=\S+\s*$){_BARE}",
    )
]
_PASSWORD_KEY = re.compile(rf"(?:{_PASSWORD}|secret|api[_-]?key|authorization|cookie)$", re.IGNORECASE)
_SECRET_KEY = re.compile(rf"{_SECRET_NAME}$", re.IGNORECASE)
_LABEL_HINTS = re.compile(r"://|bearer|authorization|pass|pwd|secret|token|key|credential|cookie|curl|mysql")


def redact_text(text: str) -> str:
    text = _KNOWN_SHAPES.sub(MASK, text)
    if not _LABEL_HINTS.search(text.lower()):
        return text
    return "\n".join(
        _redact_line(line) if _LABEL_HINTS.search(line.lower()) else line for line in text.split("\n")
    )


def _redact_line(line: str) -> str:
    for pattern in _AFTER_A_LABEL:
        line = pattern.sub(rf"\1{MASK}", line)
    return line


def _redact_value(value: JsonValue, key: str = "") -> JsonValue:
    if isinstance(value, str):
        is_secret = _PASSWORD_KEY.search(key) or (_SECRET_KEY.search(key) and len(value) >= 10)
        return MASK if value and is_secret else redact_text(value)
    if isinstance(value, list):
        return [_redact_value(item, key) for item in value]
    if isinstance(value, dict):
        return {redact_text(name): _redact_value(item, name) for name, item in value.items()}
    return value


def _redact_call(call: ToolCall) -> ToolCall:
    result = call.result and redact_text(call.result)
    effect = call.effect and call.effect.with_texts(redact_text)
    return call.model_copy(
        update={"arguments": _redact_value(call.arguments), "result": result, "effect": effect}
    )


def redact(message: Message) -> Message:
    calls = tuple(map(_redact_call, message.tool_calls))
    return message.model_copy(update={"text": redact_text(message.text), "tool_calls": calls})
