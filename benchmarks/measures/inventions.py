"""Identifiers and numbers that are in a seed and not in its history."""

import re

# handoff's frame: its wrapper, its two lines of counts, and the names of its parts, such as [e3].
_FRAME = re.compile(
    r"^(?:<handoff |This is a record of earlier work|Left out: ).*|^\[[ems]\d+\]", re.MULTILINE
)
_TOKEN = re.compile(r"\w+(?:[./-]\w+)*", re.ASCII)
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_MEASURE = re.compile(r"[\d./-]+[a-zA-Z]{0,3}(?:-[a-zA-Z-]+)?")
_CODE = re.compile(r"[a-zA-Z].*\d|\d.*[a-zA-Z]|_|[a-z]{2}[A-Z][a-z]|\w{2}\.[a-z]{1,4}$")
_LIST_MARKER = re.compile(r"^\s*\d{1,2}[.)] ", re.MULTILINE)
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"


def _is_identifier(token: str) -> bool:
    return bool(_CODE.search(token)) and not _MEASURE.fullmatch(token)


def _value(number: str) -> str:
    """So that 1,200.50 equals 1200.5, and 05 equals 5."""
    plain = number.replace(",", "")
    return (plain.rstrip("0").rstrip(".") if "." in plain else plain).lstrip("0") or "0"


def inventions(seed: str, history: str) -> list[str]:
    """An identifier may be any part of the history's text. A number must equal a number there."""
    known = history.lower()
    numbers = {_value(number) for number in _NUMBER.findall(known) + re.findall(r"\d+", known)}
    numbers |= {str(n) for n, word in enumerate(_NUMBER_WORDS.split()) if re.search(rf"\b{word}\b", known)}
    text = _LIST_MARKER.sub("", _FRAME.sub("", seed))
    found = [token for token in _TOKEN.findall(text) if _is_identifier(token) and token.lower() not in known]
    prose = _TOKEN.sub(lambda token: "" if _is_identifier(token[0]) else token[0], text)
    found += [number for number in _NUMBER.findall(prose) if _value(number) not in numbers]
    return list(dict.fromkeys(found))
