"""Payment cards, with their security codes, and US social security numbers."""

import re
from collections.abc import Iterator

from handoff.summary.redact.plain import PlainText, Span

_CARD = re.compile(
    r"[2-6](?<![\w.+/-].)(?:\d{12,15}|\d{3}([ .\xa0-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w-]|\.\d)"
)
_ISSUED = re.compile(r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[0689]\d{12}|4\d{12}")
_CODE_AFTER_CARD = re.compile(
    r"[\s,;|]{1,4}(?:exp\w*\.?:? )?\d\d ?[/|-] ?(?:\d\d){1,2}"
    r"[\s,;|]{1,4}(?:(?:and )?code:? (?:is )?)?(\d{3,4})\b"
)
_CODE_IN_WORDS = re.compile(r"(?:digits|code|number) on the back\D{0,30}(\d{3,4})\b")
_PIN = re.compile(r"\b(?:my|card|debit|bank|atm) pin(?: code| number)?(?: is|:) (\d{4,8})\b")
_SSN = re.compile(r"\d(?<![\w./-].)\d\d(?<!000|666|9\d\d)-(?!00)\d\d-(?!0000)\d{4}(?![\w-]|\.\d)")
_SSN_IN_WORDS = re.compile(
    r"(?:\bssn|social security|\b(?:my|his|her|their) social\b)[^\d\n]{0,30}(\d{3}([ .-]?)\d\d\2\d{4})\b"
)
_NAMES_ANOTHER_NUMBER = re.compile(
    r"(?:\bid|_id|order|invoice|tracking|part|sku|serial|seed|ticket|ref|reference|imei|isbn|ean|phone|time\w*)"
    r"(?:[ _](?:number|no))?(?: is)?\W{1,4}\Z"
)


def find_personal_numbers(plain: PlainText) -> Iterator[Span]:
    """A card's span leaves out its last four digits."""
    for card in _CARD.finditer(plain.text):
        digits = re.sub(r"\D", "", card[0])
        if _ISSUED.fullmatch(digits) and _passes_luhn(digits) and not _is_named_otherwise(plain, card):
            yield card.start(), card.start() + len(card[0][:-4].rstrip(" .\xa0-"))
            if code := _CODE_AFTER_CARD.match(plain.lower, card.end()):
                yield code.span(1)
    if "ssn" in plain.lower or "social" in plain.lower:
        yield from (number.span(1) for number in _SSN_IN_WORDS.finditer(plain.lower))
    if " pin" in plain.lower:
        yield from (code.span(1) for code in _PIN.finditer(plain.lower))
    if "on the back" in plain.lower:
        yield from (code.span(1) for code in _CODE_IN_WORDS.finditer(plain.lower))
    yield from (
        number.span() for number in _SSN.finditer(plain.text) if not _is_named_otherwise(plain, number)
    )


def _is_named_otherwise(plain: PlainText, number: re.Match[str]) -> bool:
    before = plain.lower[max(number.start() - 30, 0) : number.start()]
    return bool(_NAMES_ANOTHER_NUMBER.search(before)) and not re.search("card|tax|ssn|social", before)


def _passes_luhn(digits: str) -> bool:
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(number // 10 + number % 10 for number in weighted) % 10 == 0
