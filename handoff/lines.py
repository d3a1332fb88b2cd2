"""The lines of a seed that code writes and a later export reads back: headings, rules and the ledger."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from handoff.document import Entry, Kind, Rule
from handoff.wrapper import escape, inline

RULES, BRIEF, STORY, LEDGER, TAIL = "Standing orders", "Brief", "What happened", "Ledger", "Last messages"
SYSTEM, BLOCK = "The earlier agent's system prompt", "Memory block"
RESULTS, RELATED = "Latest tool results", "Related memories"
FOLDER, GUESSED_FOLDER = "Working folder: ", "Files are under: "
ARROW = " → "
POINTER = "[the request that follows this record]"
WORKED_LATER = "(It worked later.)"
DATE = r"\d{4}-\d\d-\d\d"

FILE_LISTS: dict[Kind, str] = {"changed": "Files changed", "read": "Files read"}
VALUE_LISTS: dict[Kind, str] = {"given": "Given by the user", "mentioned": "Named by the agent"}
EVENTS: dict[Kind, str] = {"request": "Asked", "command": "Ran", "action": "Called", "todo": "To do"}
_KINDS = {label: kind for labels in (FILE_LISTS, VALUE_LISTS, EVENTS) for kind, label in labels.items()}
_HELD_KINDS: dict[str, Kind] = {"c": "changed", "g": "given"}
_WISH, _BESIDES, _UNTOLD = " (their wish)", ", besides those in the brief", ", and not in the brief"

# A line's end is checked first, or a long one that nearly matches would take quadratic time.
_HEADING = re.compile(r"== (?=.* ==$)(.+?)(?:: (.+))? ==")
_RULE = re.compile(rf'- (?=.*"$)(?:({DATE}) )?(.+?): "(.*?)"(?:{ARROW}WITHDRAWN(?: ({DATE}))?: "(.*)")?')
_EVENT = re.compile(
    rf"- (?:({DATE}) )?({'|'.join(EVENTS.values())})(?: \(([a-z ]+)\))?(?: (\d{{1,9}}) times, the last)?"
    rf": (.*?)(?:{ARROW}(.*))?"
)
_FILES = re.compile(rf"({'|'.join(FILE_LISTS.values())})(?: in (\S+/))?(?:{_BESIDES})?: (.*)")
_VALUES = re.compile(rf"({'|'.join(VALUE_LISTS.values())})(?:{_UNTOLD})?: (.*)")
_FILE = re.compile(r'"(?:\\["\\]|[^"\\])*"(?=, |$)|[^, ][^,]*')
_ROOTED = re.compile(r"[/\\~]|[A-Za-z]:[/\\]")

_MARKED_TITLE = re.compile(r"#{1,6} .{1,80}|\*\*[^*]{1,60}\*\*:?|[^.!?]{1,40}:")
_FEW_WORDS = re.compile(r"[^\W\d]+(?: [^\W\d]+){0,3}")


def heading(title: str, agent: str | None = None) -> str:
    return f"== {title}: {inline(agent)} ==" if agent else f"== {title} =="


def sections(body: str) -> Iterator[tuple[str, str | None, list[str]]]:
    """The title, agent and lines of each section. A line with POINTER goes: its request follows."""
    title, agent = "", None
    lines: list[str] = []
    for line in body.split("\n"):
        if found := _HEADING.fullmatch(line):
            yield title, agent, lines
            title, agent, lines = found[1], found[2], []
        elif line.strip() and not line.startswith("Left out:") and POINTER not in line:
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
    who = field(rule.participant) + _WISH if rule.participant else field(rule.speaker)
    line = f'- {dated(rule.date, who)}: "{field(rule.text)}"'
    if rule.withdrawal is None:
        return line
    when = f" {rule.withdrawal_date}" if rule.withdrawal_date else ""
    return f'{line}{ARROW}WITHDRAWN{when}: "{field(rule.withdrawal)}"'


def read_rules(lines: Iterable[str]) -> Iterator[Rule]:
    for found in filter(None, map(_RULE.fullmatch, lines)):
        date, who, text, withdrawal_date, withdrawal = found.groups()
        speaker = who.removesuffix(_WISH)
        yield Rule(
            text=text,
            speaker=speaker,
            date=date,
            withdrawal=withdrawal,
            withdrawal_date=withdrawal_date,
            participant=speaker if who.endswith(_WISH) else None,
        )


def event_line(entry: Entry, with_date: bool = True) -> str:
    label = EVENTS[entry.kind] + (f" ({entry.status})" if entry.status else "")
    label += f" {entry.times} times, the last" if entry.times > 1 else ""
    line = f"- {dated(entry.date if with_date else None, label)}: {field(entry.text)}"
    return f"{line}{ARROW}{field(entry.note)}" if entry.note else line


def escape_ledger_lines(prose: str) -> str:
    """With a backslash before each later line that the next export would take for a ledger entry."""
    first, *rest = prose.split("\n")
    forms = (_EVENT, _FILES, _VALUES)
    return "\n".join([first, *("\\" * any(form.fullmatch(line) for form in forms) + line for line in rest)])


def value_item(entry: Entry) -> str:
    return inline(f"{entry.note} {entry.text}").replace(";", ",")


def is_rooted(path: str) -> bool:
    return bool(_ROOTED.match(path))


def within(folder: str, path: str) -> str:
    """The path that a seed shortened by leaving out its working folder."""
    separator = "\\" if "\\" in folder else "/"
    return path if not folder or is_rooted(path) else f"{folder}{separator}{path}"


def file_line(kind: Kind, paths: Sequence[str], besides_the_brief: bool = False) -> str:
    names = map(inline, paths)
    items = [json.dumps(name, ensure_ascii=False) if re.search('[,"]|^$', name) else name for name in names]
    return f"{FILE_LISTS[kind]}{_BESIDES if besides_the_brief else ''}: {', '.join(items)}"


def event_lines(entries: Iterable[Entry]) -> Iterator[str]:
    """A date is written where it changes."""
    date = None
    for entry in entries:
        yield event_line(entry, with_date=entry.date != date)
        date = entry.date or date


def ledger_lines(
    entries: Sequence[Entry], besides_the_brief: bool = False, has_brief: bool = False
) -> list[str]:
    """One agent's entries: its lists, then its events in order, then its to-do list.

    Beside a brief, values are marked as not in it, or a reader would tie them to the brief's subjects.
    """
    lines = []
    for kind in FILE_LISTS:
        if paths := [entry.text for entry in entries if entry.kind == kind]:
            lines.append(file_line(kind, paths, besides_the_brief))
    for kind, label in VALUE_LISTS.items():
        if items := [value_item(entry) for entry in entries if entry.kind == kind]:
            lines.append(f"{label}{_UNTOLD if has_brief else ''}: {'; '.join(items)}")
    events = sorted((entry for entry in entries if entry.kind in EVENTS), key=lambda e: e.kind == "todo")
    return [*lines, *event_lines(events)]


def read_ledger(lines: Iterable[str], agent: str | None, folder: str = "") -> Iterator[Entry]:
    """The entries among ``lines``. Other lines are passed over, but their dates count."""
    date = None
    for line in lines:
        if stated := re.match(rf"(?:-|\[\w+\]) ({DATE})", line):
            date = stated[1]
        if found := _EVENT.fullmatch(line):
            _, label, status, times, text, note = found.groups()
            facts = {"status": status, "date": date, "by": agent, "times": int(times or 1)}
            yield Entry.model_validate({"kind": _KINDS[label], "text": text, "note": note or "", **facts})
        elif found := _FILES.fullmatch(line):
            for item in _FILE.findall(found[3]):
                name = re.sub(r"\\(.)", r"\1", item[1:-1]) if item.startswith('"') else item
                yield Entry(kind=_KINDS[found[1]], text=within(folder, (found[2] or "") + name), by=agent)
        elif found := _VALUES.fullmatch(line):
            for item in found[2].split("; "):
                # A path may have spaces in it. Any other value is the last word.
                path = re.search(rf"(?:^| )(?={_ROOTED.pattern})", item)
                note, _, value = (
                    (item[: path.start()], "", item[path.end() :]) if path else item.rpartition(" ")
                )
                yield Entry(kind=_KINDS[found[1]], text=value, note=note, by=agent)


def find_titles(brief: Sequence[str]) -> set[int]:
    """Which of a brief's lines are headings. A few bare words count only if text follows them."""
    titles: set[int] = set()
    for at, line in enumerate(line.strip() for line in brief):
        is_above_text = at + 1 < len(brief) and not _MARKED_TITLE.fullmatch(brief[at + 1].strip())
        # Right under a heading, they are its text.
        is_bare_title = is_above_text and at - 1 not in titles and _FEW_WORDS.fullmatch(line)
        if is_bare_title or _MARKED_TITLE.fullmatch(line):
            titles.add(at)
    return titles


def brief_words(text: str) -> list[str]:
    """A brief's words, without the punctuation around them."""
    return [word.lstrip("([\"'`*“").rstrip(".,;:!?)]\"'`*”") for word in text.split()]


def held_marks(places: Iterable[tuple[Kind, int]]) -> str:
    """For the wrapper: which of the briefs' words are changed files or the user's values.

    The ledger does not repeat those, and the next export needs them as data all the same.
    """
    return ".".join(f"{kind[0]}{place}" for kind, place in places)


def read_held_marks(marks: str) -> dict[int, Kind]:
    return {int(place): _HELD_KINDS[letter] for letter, place in re.findall(r"([cg])([0-9]{1,6})", marks)}
