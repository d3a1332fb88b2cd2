"""Telling a secret's value from what else stands in its place: a reference, a placeholder, a name."""

import re

from handoff import tokens

MASK = "[REDACTED]"

_STAND_IN = re.compile(
    r"""
      \$(?:[A-Z_][A-Z\d_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)(?![\w$!@#%^&*]) # A variable.
    | \$[({] | [#%]?\{[{\w.\[(]*(?:[\s}:!'"]|$) | %[sdvq(]\W*$ | %\( | %\w+%$ | __\w+__$ # A template.
    | <[\w\s.%=|/'-]*> | <[A-Za-z%_-]*$ | \[[A-Za-z_ ]+\]?$ | \([a-z ]+\)?$ # A blank to fill in.
    | [:@][a-z_]+$ | ![A-Za-z]+$ # A SQL parameter or a YAML tag.
    | (?:~|\.{1,2}|[A-Z]:)[/\\] | /[a-z.][a-z\d_.-]*(?:/[\w.-]*)*$ | /(?:Users|Library)/ # A path.
    | [\w./-]+\.(?:pem|key|json|txt|env|ya?ml|crt|p12|py|[jt]sx?|md)$
    | (?:arn|op|vault|env|file|https?): | os\.environ/ # Where the secret is kept.
    | [\W_]+$
    """,
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"\*{3}|\.{3}|…|•|(?-i:x{5}|X{5})|^(?:x+|pass|passwd|password|change[_-]?me)$"
    r"|(?<![a-z\d])(?:your[_ -]|(?-i:your[A-Z]?[a-z]{2})|redacted|placeholder|dummy)|[_-](?:here|goes)\b"
    r"|^(?:example|insert|replace)[_ -]",
    re.IGNORECASE,
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_WORD = re.compile(r"(?=.*[aeiouy])(?!.*[^aeiouy]{5})(?!.*q[^ul])[a-z]{3,}")
_SHORT_WORDS = frozenset(
    """ai at aws by cfg ci ctx db gcp go http https id in is js jwt k my no of on os pg pw pwd py s sdk
    smtp sql src ssh ssl std str tls tmp to ts ui v""".split()  # noqa: SIM905
)
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)


def split_words(name: str) -> list[str]:
    """The lower-case words and numbers of a name, in snake case, camel case or any other."""
    return [piece.lower() for piece in _PIECE.findall(name)]


def is_stand_in(value: str) -> bool:
    """Whether ``value`` points to a secret, or shows where one would go."""
    return MASK[:-1] in value or bool(_STAND_IN.match(value) or _PLACEHOLDER.search(value))


def is_made_of_words(value: str) -> bool:
    """Whether ``value`` reads like a name that a person chose, such as ``user_profile_v2``."""
    pieces = split_words(value[:200])
    letters = [piece for piece in pieces if not piece.isdigit()]
    words = [piece for piece in letters if piece in _SHORT_WORDS or _WORD.match(piece)]
    share = sum(map(len, words)) / max(sum(map(len, letters)), 1)
    digits_inside = re.findall(r"[A-Za-z]\d+(?=[A-Za-z])", value[:200])
    if share < 0.5 or len(letters) - len(words) > 3 or len(digits_inside) > 1:
        return False
    # Beside a common word, pieces that cannot be pronounced are abbreviations.
    return share >= 0.85 or any(len(word) >= 5 and tokens.is_one_token(word) for word in words)


def is_random(value: str, least: int) -> bool:
    """Whether ``value`` looks drawn by a machine, and has at least so many characters."""
    is_plain = len(value) >= least and value.isascii() and not re.search(r"[ \\]|\(\?|\]\{", value)
    return is_plain and bool(re.search("[A-Za-z]", value)) and not is_made_of_words(value)


def is_like_a_password(value: str) -> bool:
    """For a loose label, as in a sentence: no word or name would have this mix of characters."""
    has_mix = re.search(r"[A-Za-z]", value) and re.search(r"\d|[!@#$%^&*+]\w|\w[@#$%^&+]", value)
    is_name = re.fullmatch(r"[a-z\d]+(?:[_./-][a-z\d]+)+", value, re.IGNORECASE) and is_made_of_words(value)
    is_method = re.match(r"(?i)(?:base|sha|md|aes|argon|pbkdf|utf|rsa|oauth|scram-sha)-?\d", value)
    return len(value) >= 6 and bool(has_mix) and not (is_name or is_method or " " in value)


def is_digest(value: str) -> bool:
    """A hash or a UUID, which is more often a name than a secret."""
    return bool(_UUID.search(value) or re.fullmatch(r"(?:sha\d+[:-].*|[\da-f]+)", value))
