"""Secrets that follow their name: in code, configuration, a command, a URL or a sentence."""

import re
from collections.abc import Iterator

from handoff.summary.redact.labels import PASSWORD_IN_OTHER_LANGUAGES, Label, is_secret_value, read_label
from handoff.summary.redact.plain import PlainText, Span
from handoff.summary.redact.values import is_like_a_password, is_made_of_words, is_random

_NAME_WORDS = (
    f"{PASSWORD_IN_OTHER_LANGUAGES}|pass|pw|psk|secret|token|key|cred|auth|cookie|bearer|jwt|_pat|sess|sid|salt"
    "|pepper|cvv|cvc|csc|ssn|security"
)
_NAME_END = re.compile(rf"(?:{_NAME_WORDS})[a-z\d_-]{{0,40}}+(?: (?:code|number))?")
_NAME_START = re.compile(r"(?:(?:api|access|secret|private|social|license) )?[a-z\d_.-]*+\Z")
_LONGEST_NAME = 60

_CLOSING = r"[\"'`\]*]{0,3}"
_GAP = r"[ \t]{0,40}"
_TYPED = rf"(?::{_GAP}[&\w\[\]|.' ]{{1,30}}?{_GAP}=(?=[ \"'])|(?:string|\[\]) ?=)"
_OPERATOR = r"(?::=|=>|\?=|:-(?=\w)|[:=：](?![:=]))"
_ON_NEXT_LINE = rf"(?:[|>][+-]?{_GAP}\n[+ \t-]{{1,40}}|\(?\n{_GAP}(?=[\"']|\S{{1,4000}}+(?:\n|$)))"
_IN_ELEMENT = r">(?=[^<\n]{1,2000}</)|</key>\s{0,40}<string>"
_IN_VALUE_FIELD = rf"[\"']?[,\s]\s{{0,40}}[+-]?{_GAP}[\"']?\w{{0,9}}[Vv]alue[\"']?{_GAP}[:=]{_GAP}"
# What links a name to its value: surely, as an argument or a default, and in a sentence.
_ASSIGNED = re.compile(
    rf"{_CLOSING}{_GAP}(?:{_TYPED}|{_OPERATOR})(?:\*\* )?{_GAP}{_ON_NEXT_LINE}?"
    rf"|{_IN_ELEMENT}|{_IN_VALUE_FIELD}"
)
_PASSED = re.compile(
    rf"\((?=[\"'])|[\"'`]?[\])]?{_GAP}(?:,(?: ?default ?=)?|\|\||\?\?|or |={{2,3}}|!==?){_GAP}(?=[\"'])"
)
_WHOSE = r"(?: (?:for|of|on|to|in) [^\n:=]{1,40}?)?"
_IS = r"(?: (?:is|was|to|ist|lautet|es|est|é|è|är|er)|:(?!//)|是|为|為|は|[는은])(?: now)?:?\s{0,3}"
_MENTIONED = re.compile(rf"{_CLOSING}(?:{_WHOSE}{_IS}|{_GAP}[|│]{_GAP}| [-–—] |[ \t]{{1,40}})")
_QUOTED = re.compile(r"(?:[bru@]|\w{1,20}\()?(\"\"\"|[\"'`])(?![,)\]}\s]|\1)([^\n]{1,4000}?)\1(?!\w)")
_BARE = re.compile(r"[\"'`]?([^\s\"'`\u3000-\u9fff\uff00-\uffef]++(?:(?<=\w\w)['\"`]\w[^\s\"'`]*+)*+)")
_JUDGED_LENGTH = (
    120  # A longer value is judged by its start, or a line of many names would take quadratic time.
)
_REST_OF_VALUE = re.compile(r"[^\s\"'`]*+")
_NEXT_FIELD = re.compile(r"[;&,](?:[A-Za-z][a-z]*[_ .-]?){1,4}(?:=(?!=|$)|:$)|</|&&|;[A-Z][a-z]+$")
_IDENTIFIER = re.compile(r"[&*!]?[A-Za-z_$][\w$]*+(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*+)*+")
_TERSE_NAME = re.compile(r"[A-Za-z]{1,5}|[a-z_]+|[&*!]?[a-z_]+\d?(?:\.[A-Za-z_]+)+")
_IN_A_RESOURCE_NAME = re.compile(r"\barn:[\w:*${}-]*:\Z")  # As in arn:aws:…:secret:prod/db.
_SCHEME = re.compile(r"(?i:bearer|basic|token|bot|apikey|api-key|key|ssws|negotiate) +")


def find_assigned(plain: PlainText) -> Iterator[Span]:
    text, resume = plain.text, 0
    for ending in _NAME_END.finditer(plain.lower):
        if ending.start() < resume:
            continue
        beginning = _NAME_START.search(plain.lower, max(ending.start() - _LONGEST_NAME, 0), ending.start())
        start = beginning.start() if beginning else ending.start()
        name = text[start : ending.end()]
        if read_label(name) and (span := _find_value(text, name, start, ending.end())):
            rest = _REST_OF_VALUE.match(text, span[1]) if span[1] - span[0] > _JUDGED_LENGTH - 5 else None
            resume = rest.end() if rest else span[1]
            yield span[0], resume


def _find_value(text: str, name: str, start: int, end: int) -> Span | None:
    is_in_url = text[start - 1 : start] in ("?", "&")
    if _IN_A_RESOURCE_NAME.search(text, max(start - _LONGEST_NAME * 2, 0), start):
        return None
    if link := _ASSIGNED.match(text, end):
        span, is_quoted = _read_value(text, link.end(), name, is_in_url)
        value = text[slice(*span)]
        if not is_quoted and _is_code_or_prose(name, link[0], value, text[span[1] : span[1] + 3]):
            return None
        return span if is_secret_value("url_token" if is_in_url and name == "key" else name, value) else None
    for pattern in (_PASSED, _MENTIONED):
        if link := pattern.match(text, end):
            span, is_quoted = _read_value(text, link.end(), name, is_in_url)
            value = text[slice(*span)]
            is_flag = name.startswith("-") and link[0].isspace() and not value.startswith("-")
            is_sql = name == "PASSWORD" and link[0].isspace() and is_quoted
            if is_secret_value(name, value) and (is_sql or _stands_out(name, value, is_flag, is_quoted)):
                return span
    return None


def _read_value(text: str, start: int, name: str, is_in_url: bool) -> tuple[Span, bool]:
    """The span of the value that starts here, and whether it is in quotes."""
    quoted = _QUOTED.match(text, start)
    is_wrapped_lookup = quoted and "(" in quoted[0][: quoted.start(1) - start] and not text[start].isupper()
    if quoted and not is_wrapped_lookup:
        scheme = _SCHEME.match(text, quoted.start(2), quoted.end(2))
        return (scheme.end() if scheme else quoted.start(2), quoted.end(2)), True
    if name.lower().endswith("authorization") and (scheme := _SCHEME.match(text, start)):
        start = scheme.end()
    if not (bare := _BARE.match(text, start, start + _JUDGED_LENGTH)):
        return (start, start), False
    field_end = re.search("[&#)<>]", bare[1]) if is_in_url else _NEXT_FIELD.search(bare[1])
    value = bare[1][: field_end.start() if field_end else None].rstrip(".,;:)]}\\").removesuffix("**")
    return (bare.start(1), bare.start(1) + len(value)), False


def _is_code_or_prose(name: str, link: str, value: str, after: str) -> bool:
    """Whether a value without quotes is an expression, a type or the next word of a sentence."""
    if not (identifier := _IDENTIFIER.match(value.lstrip("("))):
        return value.startswith(("(", "[", "{", "-", "/^", "\\")) and not is_like_a_password(value)
    head, rest = identifier[0], value.lstrip("(")[identifier.end() :]
    reads_as_name = is_made_of_words(head) or bool(_TERSE_NAME.fullmatch(head))
    if rest.startswith(("(", "[", "{", "<", "?", "|", ",", ")")):
        return reads_as_name
    if rest not in ("", "!") or not reads_as_name:
        return False
    names_a_secret = read_label(head) is not None and not re.search(r"\d\d", head)
    if name.isupper() and link == "=":  # A shell variable, whose value is always a literal.
        return "." in head and head.islower()
    if re.search(r"[A-Za-z]\d+$", head) and "." not in head:  # hunter2, but not password2.
        return names_a_secret and after.startswith((",", ")"))
    is_compound = bool(re.search(r"[.:>]|[a-z][A-Z]", head)) or ("_" in head and link.strip() != ":")
    goes_on = bool(re.match(r"[,;)\]}]| [^\s#]", after)) and (link != "=" or after[0] in ",)")
    return names_a_secret or is_compound or goes_on or "\n" in link.lstrip(": ")[:1]


def _stands_out(name: str, value: str, is_flag: bool, is_quoted: bool) -> bool:
    """With no sign of assignment, a value must look like a secret by itself."""
    label = read_label(name)
    if label in (Label.SECURITY_CODE, Label.SSN):
        return True
    call = None if is_quoted else re.match(r"([\w.]*)[(\[=]", value)
    if call and (not call[1] or is_made_of_words(call[1])):
        return False
    if label is Label.PASSWORD:
        is_surely_password = not re.search(r"(?i)(?<![a-z])(?:pass|pw|pwd)$", name) or name.isupper()
        if is_flag and (is_quoted or len(value) >= 8) and not value.isupper():
            return True
        return (is_surely_password or is_flag) and (is_like_a_password(value) or is_random(value, 12))
    if label is Label.KEY or is_flag or name.isupper():
        return is_random(value, 8) and bool(re.search(r"\d|[a-z][A-Z]", value))
    return is_random(value, 16) and ":" not in value and (label is Label.TOKEN or name.lower() == "key")
