"""Secrets whose label stands apart from them: a table's column, a Kubernetes Secret, a saved cookie."""

import re
from collections.abc import Iterator

from handoff.summary.redact.labels import Label, is_secret_value, read_label
from handoff.summary.redact.plain import PlainText, Span
from handoff.summary.redact.values import is_like_a_password, is_random, is_stand_in

_HEADING = re.compile(r"[A-Za-z#][\w .#/-]{0,40}|")
_CELLS = {
    "|": re.compile(r"(?:^|(?<=\|))[^|]*"),
    "│": re.compile(r"(?:^|(?<=│))[^│]*"),
    "\t": re.compile(r"(?:^|(?<=\t))[^\t]*"),
    ",": re.compile(r'(?:^|(?<=,))(?:"[^"]*"|[^,]*)'),
    ";": re.compile(r'(?:^|(?<=;))(?:"[^"]*"|[^;]*)'),
    "  ": re.compile(r"\S+(?: \S+)*"),
}
_PADDING = " \t\"'`*"
_RULE = re.compile(r"[\s|:+=─┼├┤-]+")
_LONGEST_HEADER = 1000
_DOCUMENT_BREAK = re.compile(r"^[+ ]?(?:---|- apiVersion:.*)$|\Z", re.MULTILINE)
_SECRET_KIND = re.compile(r"kind\"?: \"?Secret\b")
_DATA_BLOCK = re.compile(
    r"^[+-]?( *+)\"?(?:data|stringData)\"?: ?\{?\n((?:[+-]?\1 [^\n]*+\n?)++)", re.MULTILINE
)
_DATA_VALUE = re.compile(r"^[+-]? ++\"?[\w.-]++\"?: ++[\"']?([^\s\"']{4,})[\"']?,?$", re.MULTILINE)
_OBJECT = re.compile(r"\{[^{}]{0,8000}+\}")
_COOKIE_FIELD = re.compile(r"(?i)[\"']?(?:httponly|samesite|domain)[\"']?:")
_COOKIE_VALUE = re.compile(r"value[\"']?: ?[\"']([^\"'\s]{8,})")
_INSERT = re.compile(
    r"(?i:insert into) \S+ ?\(([^()]{1,500})\)\s+(?i:values)((?:[\s,]*+\((?:'[^']*+'|[^()'])*+\))++)"
)
_SQL_ROW = re.compile(r"\(((?:'[^']*+'|[^()'])*+)\)")
_SQL_CELL = re.compile(r"'([^']*+)'|[^\s,']++")


def find_in_records(plain: PlainText) -> Iterator[Span]:
    yield from _find_in_tables(plain)
    if _SECRET_KIND.search(plain.text):
        yield from _find_in_kubernetes_secrets(plain.text)
    if "insert into" in plain.lower:
        yield from _find_in_inserts(plain.text)
    if (
        "value" in plain.lower
        and _COOKIE_FIELD.search(plain.text)
        and re.search("cookie|httponly|path", plain.lower)
    ):
        yield from _find_in_cookies(plain.text)


def _find_in_tables(plain: PlainText) -> Iterator[Span]:
    resume = 0
    for start, end in plain.find_lines(
        "pass", "pwd", "secret", "token", "key", "cvv", "cvc", "ssn", "security"
    ):
        if start < resume or end - start > _LONGEST_HEADER:
            continue
        header = plain.text[start:end]
        divider = next((divider for divider in _CELLS if divider in header.strip()), None)
        if divider is None:
            continue
        names = [cell.strip(_PADDING) for cell in _CELLS[divider].findall(header)]
        columns = [index for index, name in enumerate(names) if name.count(" ") < 3 and read_label(name)]
        if not columns or sum(map(bool, names)) < 2 or not all(map(_HEADING.fullmatch, names)):
            continue
        is_ruled = False
        for row_start, row_end in plain.lines_after(end):
            row = plain.text[row_start:row_end]
            if _RULE.fullmatch(row):
                is_ruled = True
                continue
            cells = list(_CELLS[divider].finditer(row))
            if len(cells) != len(names):
                break
            resume = row_end
            is_table = is_ruled or (divider in ",;" and f"{divider} " not in header and all(names))
            for column in columns:
                value = cells[column][0].strip(_PADDING)
                if _is_secret_cell(names[column], value, is_table):
                    value_start = row_start + cells[column].start() + cells[column][0].index(value)
                    yield value_start, value_start + len(value)


def _is_secret_cell(name: str, value: str, is_table: bool) -> bool:
    """Lines of code can pass for a table, so there a value must look like a secret by itself."""
    stands_out = is_like_a_password(value) or is_random(value, 12)
    is_number = read_label(name) in (Label.SECURITY_CODE, Label.SSN)
    is_plain_password = (
        is_table and read_label(name) is Label.PASSWORD and len(value) >= 6 and " " not in value
    )
    return is_secret_value(name, value) and (stands_out or is_number or is_plain_password)


def _find_in_kubernetes_secrets(text: str) -> Iterator[Span]:
    start = 0
    for end in _DOCUMENT_BREAK.finditer(text):
        if _SECRET_KIND.search(text, start, end.start()):
            for block in _DATA_BLOCK.finditer(text, start, end.start()):
                values = _DATA_VALUE.finditer(text, *block.span(2))
                yield from (value.span(1) for value in values if not is_stand_in(value[1]))
        start = end.end()


def _find_in_inserts(text: str) -> Iterator[Span]:
    for insert in _INSERT.finditer(text):
        names = [name.strip(_PADDING) for name in insert[1].split(",")]
        if any(map(read_label, names)):
            for row in _SQL_ROW.finditer(text, *insert.span(2)):
                cells = zip(names, _SQL_CELL.finditer(text, *row.span(1)), strict=False)
                yield from (cell.span(1) for name, cell in cells if is_secret_value(name, cell[1] or ""))


def _find_in_cookies(text: str) -> Iterator[Span]:
    for record in _OBJECT.finditer(text):
        value = _COOKIE_VALUE.search(text, *record.span())
        if value and _COOKIE_FIELD.search(record[0]) and is_secret_value("cookie", value[1]):
            yield value.span(1)
