"""A to-do list that an agent keeps through calls that each change a part of it."""

import re
from collections.abc import Iterable

from handoff.formats.arguments import Todo, todo_status
from handoff.formats.data import Record, as_text, first, obj, records, string
from handoff.formats.drafts import DraftCall
from handoff.formats.tools import plain_name

_CREATED = re.compile(r"\b[Tt]ask #?(\w+)")
_CLOSED = ("completed", "closed", "cancelled")


def follow_todo_list(calls: Iterable[DraftCall]) -> None:
    """Give each call that changes a part of the list the items as they then stand."""
    todos: dict[str, Todo] = {}
    for call in calls:
        if call.status == "failed" or not isinstance(call.arguments, dict):
            continue
        name, given = plain_name(call.name), call.arguments
        if name == "todowrite" and not given.get("merge"):
            todos = {}
            _apply_changes(todos, records(given.get("todos")))
        elif changed := _apply_changes(todos, _find_changes(name, call)):
            # Finished items are dropped, or a long list would be repeated whole in every call.
            call.todos = [item for id, item in todos.items() if item[1] not in _CLOSED or id in changed]


def _find_changes(name: str, call: DraftCall) -> list[Record]:
    if name in ("taskcreate", "trackercreatetask"):
        created = _CREATED.search(call.result or "")
        return [obj(call.arguments) | {"id": created[1]}] if created else []
    if name in ("taskupdate", "trackerupdatetask"):
        return [call.arguments]
    return records(call.arguments.get("todos")) if name == "todowrite" else []


def _apply_changes(todos: dict[str, Todo], changes: list[Record]) -> set[str]:
    changed = set()
    for change in changes:
        id = as_text(first(change, "taskId", "task_id", "id"))
        text, status = todos.get(id, ("", "pending"))
        text = string(change, "subject", "title", "content") or text
        if id and text:
            todos[id] = (text, todo_status(change.get("status") or status))
            changed.add(id)
            if todos[id][1] == "deleted":
                del todos[id]
    return changed
