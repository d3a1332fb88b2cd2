"""A digest's lines about tool calls: files changed, actions that worked, and failures that still stand."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PureWindowsPath

from handoff import lines
from handoff.document import Entry
from handoff.report import digest_wording as wording
from handoff.report.digest_evidence import FIRST, DigestEvidence, DigestLine
from handoff.summary.ledger import fold_actions

_MOST_FILES, _MOST_ACTIONS = 8, 6
# These only ask whether something is there, and fail when it is not.
_PROBE = re.compile(r"(?:rg|grep|find|ls|which|cat|test|command -v|git grep|git config --get) |.* --help$")
_FOLDERS = re.compile(r"(?<!\S)(?:[A-Za-z]:|~)?[/\\]?(?:[\w.@-]+[/\\]){2,}(?=[\w.@-]+\.\w)")
_EXIT_CODE = re.compile(r"^Exit code \d+ (?=\S)")
_ARGUMENT = re.compile(r"(?<= )(\w+)=([^,…]+)(?:,|$)")
_NAMES_A_TARGET = re.compile(r"\w*(?:_id|Id|ID|path|url|name|number)|id|to|email")
_FIRST_FIELD = re.compile(r'\{\s*"(\w+)": ?"?([^",{}\[\]…]+)"?\s*[,}]')


def list_changed_files(evidence: DigestEvidence) -> Iterator[DigestLine]:
    """One line, which names the latest."""
    changed = (
        PureWindowsPath(one.text).name for _, one in reversed(evidence.ledger) if one.kind == "changed"
    )
    if names := list(dict.fromkeys(changed)):
        more = f" and {len(names) - _MOST_FILES} more" if len(names) > _MOST_FILES else ""
        yield DigestLine("done", f"Changed {', '.join(reversed(names[:_MOST_FILES]))}{more}", FIRST)


def list_actions(evidence: DigestEvidence) -> list[DigestLine]:
    """The latest that worked, newest first. If there are too many, the most used tools get one line each."""
    actions = {place: one for place, one in evidence.ledger if (one.kind, one.status) == ("action", "ok")}
    by_tool = defaultdict(list)
    for place, action in actions.items():
        by_tool[action.tool].append(place)
    for places in sorted(by_tool.values(), key=len, reverse=True):
        if len(actions) > _MOST_ACTIONS:
            actions[places[-1]] = fold_actions([actions.pop(place) for place in places])
    latest = sorted(actions, reverse=True)[:_MOST_ACTIONS]
    return [DigestLine("done", _describe_action(actions[place]), place) for place in latest]


def _describe_action(action: Entry) -> str:
    """Of a JSON result the ledger has only the start, so its first field is given if that is news."""
    what, result = action.text, action.note
    if result.startswith(("{", "[")):
        field = _FIRST_FIELD.match(result)
        result = f"{field[1]}={field[2]}" if field and f"{field[1]}={field[2]}" not in what else ""
    times = f"{action.times} times, the last: " if action.times > 1 else ""
    return times + wording.quote_start(what, wording.CALL_TOKENS) + (f" → {result}" if result else "")


def list_failures(evidence: DigestEvidence) -> Iterator[DigestLine]:
    """Newest first. What was tried again and again is given once. A call that the user refused never ran."""
    given: set[tuple[str, ...]] = set()
    worked_later = defaultdict[str, list[Entry]](list)
    for place, entry in reversed(evidence.ledger):
        if (entry.kind, entry.status) == ("action", "ok"):
            worked_later[entry.tool].append(entry)
        if entry.status != "failed" or entry.kind == "todo" or entry.note.endswith(lines.WORKED_LATER):
            continue
        is_probe = entry.kind == "command" and _PROBE.match(entry.text) and "&&" not in entry.text
        retries = worked_later[entry.tool] if entry.kind == "action" else []
        is_made_good = any(_is_same_attempt(entry, one) for one in retries)
        if is_probe or is_made_good or wording.USER_REFUSED_THE_CALL.search(entry.note):
            continue
        if (likeness := (*entry.text.split()[:2], entry.note)) not in given:
            given.add(likeness)
            caveat = "A later call with other values worked, but not: " if retries else ""
            yield DigestLine("failed", caveat + _describe_failure(entry), place)


def _is_same_attempt(failure: Entry, retry: Entry) -> bool:
    """One value may be corrected, but a mail that reached Bo does not make up for one that missed Ann."""
    before = dict(_ARGUMENT.findall(failure.text))
    changed = [key for key, value in _ARGUMENT.findall(retry.text) if before.get(key, value) != value]
    return len(changed) <= 1 and not any(map(_NAMES_A_TARGET.fullmatch, changed))


def _describe_failure(entry: Entry) -> str:
    """Folders and an exit code would take the room of the file's name and the error's words."""
    what, why = _FOLDERS.sub("", entry.text), _EXIT_CODE.sub("", entry.note)
    return f"{wording.quote_start(what)} → {why or 'failed'}"
