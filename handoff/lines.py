"""The lines of a seed that code writes and a later export reads back: headings, rules and the ledger."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from handoff.document import Entry, Kind, Rule
from handoff.wrapper import escape, inline

RULES, BRIEF, STORY, LEDGER, TAIL = "Standing orders", "Brief", "What happened", "Ledger", "Last messages"
SYSTEM, BLOCK = "The earlier agent's system prompt", "Memory block"
ARROW = " → "
DATE = r"\d{4}-\d\d-\d\d"

FILE_LISTS: dict[Kind, str] = {"changed": "Files changed", "read": "Files read"}
VALUE_LISTS: dict[Kind, str] = {"given": "Given by the user", "mentioned": "Named by the agent"}
EVENTS: dict[Kind, str] = {"request": "Asked", "command": "Ran", "action": "Called", "todo": "To do"}
_KINDS = {label: kind for labels in (FILE_LISTS, VALUE_LISTS, EVENTS) for kind, label in labels.items()}

_HEADING = re.compile(r"== (.+?)(?:: (.+))? ==")
_RULE = re.compile(rf'- (?:({DATE}) )?(.+?): "(.*?)"(?:{ARROW}WITHDRAWN(?: ({DATE}))?: "(.*)")?')
_EVENT = re.compile(
    rf"- (?:({DATE}) )?({'|'.join(EVENTS.values())})(?: \(([a-z ]+)\))?: (.*?)(?:{ARROW}(.*))?"
)
_FILES = re.compile(rf"({'|'.join(FILE_LISTS.values())})(?: in (\S+/))?: (.*)")
_VALUES = re.compile(rf"({'|'.join(VALUE_LISTS.values())}): (.*)")
_FILE = re.compile(r'"(?:\\["\\]|[^"\\])*"(?=, |$)|[^, ][^,]*')


def heading(title: str, agent: str | None = None) -> str:
    return f"== {title}: {inline(agent)} ==" if agent else f"== {title} =="


def sections(body: str) -> Iterator[tuple[str, str | None, list[str]]]:
    """The title, agent and lines of each section."""
    title, agent = "", None
    lines: list[str] = []
    for line in body.split("\n"):
        if found := _HEADING.fullmatch(line):
            yield title, agent, lines
            title, agent, lines = found[1], found[2], []
        elif line.strip() and not line.startswith("Left out:"):
            lines.append(line)
    yield title, agent, lines


def field(text: str) -> str:
    """History text that cannot be taken for the next field of its line."""
    return inline(text).replace("→", "->")


def dated(date: str | None, text: str) -> str:
    return f"{date} {text}" if date else text


def block_section(key: str, text: str) -> str:
    return f"{heading(BLOCK, key)}\n{escape(text.strip())}"


def rule_line(rule: Rule) -> str:
    line = f'- {dated(rule.date, field(rule.speaker))}: "{field(rule.text)}"'
    if rule.withdrawal is None:
        return line
    when = f" {rule.withdrawal_date}" if rule.withdrawal_date else ""
    return f'{line}{ARROW}WITHDRAWN{when}: "{field(rule.withdrawal)}"'


def read_rules(lines: Iterable[str]) -> Iterator[Rule]:
    for found in filter(None, map(_RULE.fullmatch, lines)):
        date, speaker, text, withdrawal_date, withdrawal = found.groups()
        yield Rule(
            text=text, speaker=speaker, date=date, withdrawal=withdrawal, withdrawal_date=withdrawal_date
        )


def event_line(entry: Entry, with_date: bool = True) -> str:
    label = EVENTS[entry.kind] + (f" ({entry.status})" if entry.status else "")
    line = f"- {dated(entry.date if with_date else None, label)}: {field(entry.text)}"
    return f"{line}{ARROW}{field(entry.note)}" if entry.note else line


def value_item(entry: Entry) -> str:
    return inline(f"{entry.note} {entry.text}").replace(";", ",")


def file_lines(kind: Kind, paths: Sequence[str]) -> list[str]:
    """Paths, with the folder that they share said once."""
    paths = [inline(path) for path in paths]
    rooted = [path for path in paths if path.startswith("/")]
    shared = os.path.commonprefix(rooted).split(" ")[0]  # noqa: RUF071
    folder = shared[: shared.rfind("/") + 1] if len(rooted) > 1 else ""
    groups = {"": paths} if len(folder) < 2 else {folder: rooted, "": [p for p in paths if p[:1] != "/"]}
    lines = []
    for prefix, group in groups.items():
        names = [path.removeprefix(prefix) for path in group]
        items = [
            json.dumps(name, ensure_ascii=False) if re.search('[,"]|^$', name) else name for name in names
        ]
        if items:
            lines.append(f"{FILE_LISTS[kind]}{f' in {prefix}' if prefix else ''}: {', '.join(items)}")
    return lines


def ledger_lines(entries: Sequence[Entry]) -> list[str]:
    """One agent's entries: its lists, then its events in order, then its to-do list."""
    lines = []
    for kind in FILE_LISTS:
        lines += file_lines(kind, [entry.text for entry in entries if entry.kind == kind])
    for kind, label in VALUE_LISTS.items():
        if items := [value_item(entry) for entry in entries if entry.kind == kind]:
            lines.append(f"{label}: {'; '.join(items)}")
    date = None
    for entry in sorted((e for e in entries if e.kind in EVENTS), key=lambda e: e.kind == "todo"):
        lines.append(event_line(entry, with_date=entry.date != date))
        date = entry.date or date
    return lines


def read_ledger(lines: Iterable[str], agent: str | None) -> Iterator[Entry]:
    date = None
    for line in lines:
        if found := _EVENT.fullmatch(line):
            date = found[1] or date
            kind, note = _KINDS[found[2]], found[5] or ""
            yield Entry(kind=kind, text=found[4], note=note, status=found[3], date=date, by=agent)
        elif found := _FILES.fullmatch(line):
            for item in _FILE.findall(found[3]):
                name = re.sub(r"\\(.)", r"\1", item[1:-1]) if item.startswith('"') else item
                yield Entry(kind=_KINDS[found[1]], text=(found[2] or "") + name, by=agent)
        elif found := _VALUES.fullmatch(line):
            for item in found[2].split("; "):
                note, _, value = item.rpartition(" ")
                yield Entry(kind=_KINDS[found[1]], text=value, note=note, by=agent)
