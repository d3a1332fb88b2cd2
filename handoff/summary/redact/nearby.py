"""A random or chosen value soon after a word such as "password", in a syntax that no other rule knows."""

import re
from collections.abc import Iterator

from handoff.summary.redact.labels import PASSWORD_IN_OTHER_LANGUAGES, is_secret_value, names_something_else
from handoff.summary.redact.plain import PlainText, Span
from handoff.summary.redact.values import is_random, is_stand_in

_REACH = 60  # Characters from the word to the start of the value.
_WORD = re.compile(
    r"(?:passw(?:or)?d|passphrase|secret|token(?![a-z])|keys?(?![a-z])|cred(?:s|ential)|jwt|login|admin"
    r"|recovery code|refresh(?=[\"']:)|dockerconfigjson)"
)
# Prefixed ids, file names and parts of URLs are not whole values.
_VALUE = re.compile(
    r"(?<=[\s\"'`=:>\[{(,])[A-Za-z\d][A-Za-z\d+/]*+(?:[!#$%^&*(;]{1,3}+(?!\w+=)[A-Za-z\d+/]++){0,3}+"
    r"={0,2}+(?![\w-]|\.\w)"
)
_OWN_NAME = re.compile(r"([\w.-]{1,40})[\"']? ?[:= ] ?[\"'`]?\Z")
_SIGNING_IN = re.compile(
    rf"passw(?:or)?d|passphrase|{PASSWORD_IN_OTHER_LANGUAGES}|pw\b|cred(?:s\b|ential)"
    r"|(?:connect(?:ion)?|mysqli|pdo|user|sign_?in|log_?in)\("
)
# What sign-up forms demand: a letter, a digit and a sign. A name in code or an address has other marks too.
_CHOSEN = re.compile(
    r"(?<=[\s\"'`])(?=[^\s\"'`]{0,40}\d)(?=[^\s\"'`]{0,40}[a-z])(?=\w++[!@#$%^&*])"
    r"[A-Za-z\d][\w!@#$%^&*]{7,40}+(?=[\"'`]|[.,;)]?(?:\s|$))",
    re.ASCII,
)
_REFERENCE = re.compile(r"[a-z_]+[#!@]v?\d+|\w+@[\da-f]{7,}|\w+\*+\w+")  # An issue, a version, a product.


def find_nearby(plain: PlainText) -> Iterator[Span]:
    yield from _find_random(plain)
    yield from _find_chosen(plain)


def _find_chosen(plain: PlainText) -> Iterator[Span]:
    text, searched = plain.text, 0
    for word in _SIGNING_IN.finditer(plain.lower):
        reach = len(text[word.end() : word.end() + _REACH].partition("\n")[0])
        for start in range(max(word.end(), searched), word.end() + reach):
            searched = start + 1
            value = _CHOSEN.match(text, start)
            if value and not _REFERENCE.fullmatch(value[0]) and not is_stand_in(value[0]):
                yield value.span()


def _find_random(plain: PlainText) -> Iterator[Span]:
    text, searched = plain.text, 0
    for word in _WORD.finditer(plain.lower):
        for start in range(max(word.end(), searched), min(word.end() + _REACH, len(text))):
            searched = start + 1
            if (value := _VALUE.match(text, start)) and _is_secret(text, word.start(), value):
                searched = value.end()
                yield start, searched
                break


def _is_secret(text: str, word_start: int, value: re.Match[str]) -> bool:
    if len(value[0]) < 11 or re.match(r"[A-Za-z]+\(", value[0]):  # Too short to judge, or a call.
        return False
    has_mix = all(re.search(kind, value[0]) for kind in (r"\d", "[a-z]", "[A-Z]"))
    is_hexadecimal = re.fullmatch(r"(?:0x)?[\da-fA-F]+", value[0])
    if (
        not has_mix
        or is_hexadecimal
        or not is_random(value[0], 11)
        or not is_secret_value("secret", value[0])
    ):
        return False
    before = text[max(word_start - 20, 0) : value.start()]
    own_name = _OWN_NAME.search(before)
    is_public = re.search(r"(?i)ssh-\w+ \Z|public|fingerprint|sha\d+:\Z|base64,\Z", before)
    return not (is_public or (own_name and names_something_else(own_name[1])))
