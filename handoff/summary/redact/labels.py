"""What a name such as ``DB_PASSWORD`` or ``cache_key`` says of the value that it labels."""

import re
from enum import Enum, auto
from functools import lru_cache

from handoff.summary.redact.values import (
    is_digest,
    is_like_a_password,
    is_made_of_words,
    is_random,
    is_stand_in,
    split_words,
)

PASSWORD_IN_OTHER_LANGUAGES = (
    "passwort|kennwort|contraseña|senha|mot de passe|wachtwoord|пароль|密码|密碼|パスワード|비밀번호"
)


class Label(Enum):
    PASSWORD = auto()  # A person may have chosen it, so any value counts.
    KEY = auto()  # Surely a secret, such as api_key: any long value counts.
    TOKEN = auto()  # Often a secret, such as token: a value counts unless it reads like a name.
    HINT = auto()  # Perhaps a secret, such as key: only a long, random value counts.
    SECURITY_CODE = auto()
    SSN = auto()


_QUALIFIERS = re.compile(
    r"(?: (?:\d+|v|b|base|hex|data|value|val|str|string|raw|plain|text|old|new|default|confirm|confirmation"
    r"|prod|production|dev|test|live|staging|stage|local))+$"
)
_NOT_SECRET = re.compile(
    r"\b(?:public|pub|publishable|cache|primary|foreign|sort|partition|idempotency|object|row|issue|dedupe?"
    r"|routing|lookup|site|host|gpg|page|next|continuation|cursor|sync|cancel|eos|bos|pad) (?:key|token)$"
    r"|\b(?:has|is|use|show|ask|requires?|forgot|no|on|first|second|one|multi|render) pass\w*$"
    r"|\b(?:id|ids|uid|name|names|file|path|dir|url|uri|arn|ref|type|hash|digest|sha|fingerprint|length|len|size"
    r"|count|prefix|field|header|env|var|endpoint|version|format|algorithm|regex|pattern|at|etag|address)$"
)
_ENDINGS = {
    Label.SECURITY_CODE: r"\b(?:cvv|cvc|csc|(?:card )?security code|card (?:code|verification code))$",
    Label.SSN: r"\b(?:ssn|social security(?: number| no)?)$",
    Label.PASSWORD: r"(?:pass ?(?:word|wd|phrase|code)|pwd|\bpsk|masterauth|\bcli auth"
    r"|\b(?:db|require|store|key|ssh|root|bind|admin|user)?(?:pass|pw))$",
    Label.KEY: r"(?:(?:api|access|secret|private|account|encryption|signing|master|licen[sc]e|subscription"
    r"|shared|auth|client|admin|role) ?key|(?:client|app|api|jwt|session|webhook|consumer|signing) ?secret"
    r"|(?:access|auth|api|refresh|bearer|bot) ?token)$",
    Label.TOKEN: r"(?:secret|token|credential|\bcred|\bauth|authorization|cookie|\bbearer|\bjwt|\bpat"
    r"|\w+ key|sessid|\bj?sessionid|connect sid)s?$",
    Label.HINT: r"\b(?:key|keys|apikey|secret|token|password|salt|pepper|sid|session)\b",
}
_PATTERNS = {label: re.compile(ending) for label, ending in _ENDINGS.items()}
_OTHER_LANGUAGE = re.compile(f"(?:{PASSWORD_IN_OTHER_LANGUAGES})$")
_NO_VALUE = frozenset(
    """any bool boolean bytes char denied disabled empty enabled error expired false hidden include incorrect
    int integer invalid missing nil none null number object optional omit required same-origin secret str
    string text true undefined unknown unset value varchar void""".split()  # noqa: SIM905
)


@lru_cache(maxsize=4096)
def read_label(name: str) -> Label | None:
    if _OTHER_LANGUAGE.search(name.lower()):
        return Label.PASSWORD
    if names_something_else(name):
        return None
    words = _plain_words(name)
    return next((label for label, pattern in _PATTERNS.items() if pattern.search(words)), None)


def names_something_else(name: str) -> bool:
    """Whether a name says that its value is no secret, as ``cache_key`` and ``token_id`` do."""
    words = _plain_words(name)
    return bool(_NOT_SECRET.search(words)) and not words.endswith("secret id")


def _plain_words(name: str) -> str:
    return _QUALIFIERS.sub("", " ".join(split_words(name)))


def is_secret_value(name: str, value: str) -> bool:
    """Judge a literal, which no code surrounds, by the name that it is assigned to."""
    label = read_label(name)
    if label is None or is_stand_in(value):
        return False
    if label is Label.SECURITY_CODE:
        return bool(re.fullmatch(r"\d{3,4}", value))
    if label is Label.SSN:
        return bool(re.fullmatch(r"\d{3}[ .-]?\d\d[ .-]?\d{4}", value))
    if _is_about_a_secret(value):
        return False
    if label is Label.PASSWORD:
        is_outcome = name.lower() == "pass" and (is_made_of_words(value) or not is_like_a_password(value))
        return len(value) >= 4 and value.lower() not in _NO_VALUE and not is_outcome
    if label is Label.HINT:
        return is_random(value, 20) and not is_digest(value) and not re.search(r"[:(]|/.*\.", value)
    is_variable = name.isupper() and name.endswith(("SECRET", "TOKEN"))
    if label is Label.KEY or is_variable:
        return len(value) >= 8 and " " not in value and value.lower() not in _NO_VALUE
    if name.lower().endswith("pat"):  # A personal access token, or else a pattern.
        return is_random(value, 20) and value.isalnum()
    is_any_key = name.lower().endswith(("key", "keys"))
    if is_any_key and not name.isupper() and re.search(r"[:(]|/.*\.", value):
        return False
    if is_any_key:
        return is_random(value, 16) or (name.isupper() and len(value) >= 12 and is_like_a_password(value))
    return is_random(value, 8) or is_like_a_password(value)


def _is_about_a_secret(value: str) -> bool:
    """A caption or a variable's name, such as "Enter a password" or "OPENAI_API_KEY"."""
    is_caption = " " in value and (
        re.search(r"(?i)pass(?:word|phrase)|^must\b", value) or value.count(" ") > 6
    )
    is_name = re.fullmatch(
        r"[A-Z]+(?:_[A-Z\d]+)+|(?i:x-[a-z-]+|(?:[a-z]+[_.-])?(?:password|token|key))", value
    )
    return bool(is_caption or (is_name and is_made_of_words(value)))
