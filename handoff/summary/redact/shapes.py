"""Secrets that their own shape gives away, or their place in a well-known command, header or file."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from handoff.summary.redact.plain import PlainText, Span
from handoff.summary.redact.values import is_like_a_password, is_made_of_words, is_random, is_stand_in


@dataclass(frozen=True)
class Shape:
    """``pattern`` is tried on the lines that hold one of ``words``. Its last group to match is the secret."""

    words: tuple[str, ...]
    pattern: re.Pattern[str]
    accepts: Callable[[str], bool]


def _shape(words: str, pattern: str, accepts: Callable[[str], bool] = bool) -> Shape:
    return Shape(tuple(words.split("|")), re.compile(pattern, re.MULTILINE), accepts)


def _is_key(value: str) -> bool:
    """A branch or a package may start as a key does, but goes on in words."""
    return any(is_random(part, 10) for part in re.split("[_.-]", value)) or not is_made_of_words(value[3:])


def _is_long_and_random(value: str) -> bool:
    return is_random(value, 16)


def _is_argument(value: str) -> bool:
    """Not so in ``docker run --name mongo -p 27017:27017`` or ``find mysql -print``."""
    return not re.fullmatch(r"[\d.]+:[\d:]+|rint[0f]?|ath|rune|erm", value)


_PREFIXES_BY_BODY = {
    r"[\w-]{16,}": """sk- glpat- gldt- glrt- glptt- xapp- xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- GOCSPX-
        dckr_pat_ tskey- nvapi- tvly- xkeysib- sq0atp- sq0csp- pcsk_ sb_secret_ PMAK- AGE-SECRET-KEY-""",
    r"\w{12,}": "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
    r"\w{20,}": """ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ shpat_ shpss_ shpca_ dop_v1_ doo_v1_ lin_api_ glsa_
        sbp_ lsv2_ pscale_pw_ pscale_tkn_ rubygems_ nfp_ sntryu_""",
    r"[A-Za-z\d]{28,}": "hf_ npm_ gsk_ r8_ xai- pplx- ntn_ secret_ sk_ dapi pul- key- dp.pt.",
    r"[\w.+/=-]{30,}": "AIza ya29. pypi- SG. hvs. hvb. ATATT sntrys_ glc_ figd_ 1//0 ABSK",
    r"[A-Z\d]{16}\b": "AKIA ASIA",
    r"[\w-]{8,2000}+\.[\w-]{8,}+\.[\w.-]*[\w-]": "eyJ",  # A JSON web token.
}
_KEYS = [
    *(
        _shape(
            "|".join(prefixes.lower().split()),
            rf"(?<![A-Za-z\d])(?<!\w[_-])((?:{'|'.join(map(re.escape, prefixes.split()))}){body})",
            _is_key,
        )
        for body, prefixes in _PREFIXES_BY_BODY.items()
    ),
    _shape(":aa", r"(?<!\d)\d{8,10}:(AA[\w-]{30,})"),  # A Telegram bot's token.
    # A password's hash.
    _shape("$2|$argon|$6$|$5$|$y$|$apr1$", r"(\$(?:2[aby]|argon2\w{1,2}|[56y]|apr1)\$[\w$./+=,]{28,})"),
]

_NOT_A_PORT = r"(?!\d{1,5}[\s/?#,\"'])"
# A bare word after the sign is part of the password if another sign, and a host with a dot, follow.
_LAST_AT_SIGN = r"@(?!\w++[^\s\"'.:,;@]{1,40}+@[\w-]++\.[a-z])[\w.\[${}-]++(?![^\s/\"']*@)"
_IN_URLS = [
    _shape("://", rf"://[^\s/:@\"']{{0,100}}:{_NOT_A_PORT}([^\s\"]{{1,200}}?){_LAST_AT_SIGN}"),
    _shape("://", r"://([\w.-]{16,200})(?::|:x-oauth-basic)?@", _is_long_and_random),
    _shape("@tcp(", r"\w:([^\s\"':]{1,200})@tcp\("),
    _shape("hooks|webhook", r"(?:hooks\.slack\.com/\w+|/api/webhooks/\d+|/IncomingWebhook)/([\w/-]{16,})"),
    _shape(
        "sig|code=|appid=",
        r"[?&](?:sig|code|appid|[\w-]{0,10}[Ss]ignature)=([\w%+/=.-]{16,})",
        _is_long_and_random,
    ),
]

_IN_HEADERS = [
    _shape("bearer ", r"(?i:\bbearer) ([\w.~+/=-]{11,}[\w=])", lambda value: is_random(value, 12)),
    _shape("authorization", r"(?i:authorization\W{1,6}(?:basic|token|bearer)) ([\w.~+/=-]{8,})", _is_key),
    _shape("cookie", r"(?i:(?<!set-)\bcookie[\"']?: ?[\"']?|--cookie [\"']?)([\w.-]+=[^\n\"']+)"),
    _shape("set-cookie", r"(?i:set-cookie)[\"']?: ?\[?[\"']?[\w.-]+=([^\s;\"']{8,})"),
]

_ARGUMENT = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`-][^\s"'`]*))"""
_OTHER_ARGUMENTS = r"\b(?:(?!&&| \| |; )[^\n]){0,300}? "
_COMMAND_START = r"(?:(?<![\w/.-])|bin/)"
_READS_A_SECRET = "(?:password-stdin|sudo -S|--with-token)"
_USER = r"[\"']?[^\s:]{1,100}:"
_PASSWORD_FLAGS = {
    "mysql|mysqldump|mysqladmin|mariadb|7z": "-p",
    "docker login|podman login|registry login|az login|oc login|cf login": "-p ",
    "mongo|mongosh|mongodump|mongorestore": "-p ",
    "redis-cli|valkey-cli": "-a ",
    "sqlcmd|zip|unzip|mosquitto_pub|mosquitto_sub|ipmitool": "-P ",
    "ldapsearch|ldapadd|ldapmodify|ldapwhoami": "-w ",
    "snmpwalk|snmpget|snmpset": "-c ",
    "ssh-keygen": "-[NP] ",
    "secret set": "(?:-b|--body|--value)[ =]",
}
_IN_COMMANDS = [
    *(
        _shape(
            programs, rf"{_COMMAND_START}(?:{programs})(?= ){_OTHER_ARGUMENTS}{flag}{_ARGUMENT}", _is_argument
        )
        for programs, flag in _PASSWORD_FLAGS.items()
    ),
    _shape(
        "curl", rf"\bcurl{_OTHER_ARGUMENTS}(?:-[a-zA-Z]{{0,4}}u ?|--(?:proxy-)?user[ =]){_USER}([^\s\"']+)"
    ),
    _shape("curl", rf"\bcurl{_OTHER_ARGUMENTS}(?:-u|--user) [\"']?([\w-]{{16,}}):", _is_long_and_random),
    _shape("curl", rf"\bcurl{_OTHER_ARGUMENTS}-b [\"']?([\w.-]+=[^\s\"']+(?: [\w.-]+=[^\s\"']+)*)"),
    _shape("-u |--auth ", rf"(?:^[ \t]*-u|--auth) {_USER}([^\s\"']+)", is_like_a_password),
    _shape("lftp", rf"\blftp{_OTHER_ARGUMENTS}-u [^\s,]{{1,100}},(\S+)"),
    _shape("vault login", r"\bvault login ([\w.-]{16,})", _is_long_and_random),
    _shape("sshpass", rf"\bsshpass -p ?{_ARGUMENT}"),
    _shape("htpasswd", rf"\bhtpasswd -\w*b\w* (?:\S*[./]\S* )?\S+ {_ARGUMENT}"),
    _shape("smbclient", rf"\bsmbclient{_OTHER_ARGUMENTS}-U \S{{1,100}}%(\S+)"),
    _shape("sqlplus|jdbc:oracle", r"\b(?:sqlplus |jdbc:oracle:\w+:)\w+/([^\s@]+)"),
    _shape(
        "net user|rabbitmqctl",
        rf"\b(?:net user|add_user|change_password) \S+ {_ARGUMENT}",
        is_like_a_password,
    ),
    _shape(" pass:", r"-(?:pass\w*|k) pass:([^\s\"']+)"),  # openssl
    _shape("chpasswd", r"\becho [\"']?\w+:([^\s\"']+)[\"']? \|(?: sudo)? chpasswd"),
    _shape(
        "-stdin|sudo -s|--with-token",
        rf"\b(?:echo(?: -n)?|printf) {_ARGUMENT}(?= ?\|[^\n|]{{0,200}}{_READS_A_SECRET})",
    ),
    _shape("auth ", r"(?:^|> )AUTH (?:\w+ )?(\S+)$", is_like_a_password),  # Redis
]

_STRING = r"""["']([^"'\n]{3,200})["']"""
_TAKES_USER_AND_PASSWORD = r"(?:(?i:auth) ?[=:] ?[(\[]|(?:Auth|\.auth|\.login|Credentials?|Authentication)\()"
_FIRST_ARGUMENT = r"(?:[\"'][^\"'\n]{1,100}[\"']|[\w.]{1,50}), ?"
_IN_CODE = [
    _shape("auth|login|credential", _TAKES_USER_AND_PASSWORD + _FIRST_ARGUMENT + _STRING),
    _shape("fernet(", rf"\bFernet\(b?{_STRING}", _is_long_and_random),
    _shape("convertto-securestring", rf"(?i:ConvertTo-SecureString(?: -String)?) {_STRING}"),
    _shape("identified ", rf"(?i:identified (?:with \w+ )?by) {_STRING}"),
    _shape("password", rf"(?i:\b(?:user|role|login) \S+ (?:\w+ ){{0,5}}password) {_STRING}"),
]

_IN_FILES = [
    # .netrc, .pgpass and a cookie jar.
    _shape("password", r"(?:\blogin \S+[ \t]|^[ \t])[ \t]*+password[ \t]+([^\s=:|]\S{2,}[^\s,;)])[ \t]*$"),
    _shape(":543|:643|:*:", r"(?<!\S)[\w.*-]{1,100}:(?:[56]43\d|\*):[\w*-]+:[\w*.@-]+:(\S+)$"),
    _shape("\ttrue\t|\tfalse\t", r"\t(?:TRUE|FALSE)\t\d+\t\S+\t(\S{8,})"),
]

_SHAPES = [*_KEYS, *_IN_URLS, *_IN_HEADERS, *_IN_COMMANDS, *_IN_CODE, *_IN_FILES]
_WORDS = {word for shape in _SHAPES for word in shape.words}
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:[\s\"',+>#-]{0,40}?(?:[\w+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n]*+))++"
    r"(?:[^-]{0,80}-{5,6}END [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----)?)"
)


def find_shaped(plain: PlainText) -> Iterator[Span]:
    yield from (found.span() for found in _PRIVATE_KEY.finditer(plain.text))
    words = {word for word in _WORDS if word in plain.lower}
    for shape in _SHAPES if words else ():
        if words.isdisjoint(shape.words):
            continue
        for line in plain.find_lines(*shape.words):
            for found in shape.pattern.finditer(plain.text, *line):
                group = found.lastindex or 0
                if shape.accepts(found[group]) and not is_stand_in(found[group]):
                    yield found.span(group)
