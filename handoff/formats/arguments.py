"""The command, the files and the to-do items in a call's arguments, under the keys that agents use."""

import re
import shlex
from typing import Any

from handoff.formats.data import as_text, decode_json, first, items, obj, records, string
from handoff.shell_words import inner_script

Todo = tuple[str, str]
"""An item's text and its status."""

_PATH_KEYS = (
    *("file_path", "filePath", "path", "filename", "file", "absolute_path", "notebook_path", "target_file"),
    *("relative_workspace_path", "relative_path"),
)
_LIST_KEYS = ("files", "paths", "file_paths", "filePaths", "replacements")
_COMMAND_KEYS = ("command", "cmd", "command_line", "keystrokes", "commands", "script")
_TODO_KEYS = ("todos", "plan", "task_list", "todoList", "tasks", "items", "steps")
_FOLDER_KEYS = ("workdir", "cwd", "working_directory", "working_dir", "dir_path", "directory")
_SCRIPT_CALL = re.compile(r"\btools\.\w+\(|^\s*(?:text\(|await |const |let \w+ = |// |for \()", re.MULTILINE)
_LITERAL = r"""("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|`(?:\\.|[^`\\])*+`)"""
_SCRIPT_COMMAND = re.compile(rf"""[{{,]\s*["']?(?:cmd|command)["']?:\s*{_LITERAL}""")
_SCRIPT_FOLDER = re.compile(rf"""[{{,]\s*["']?workdir["']?:\s*{_LITERAL}""")
_SCRIPT_STEP = re.compile(rf"""["']?step["']?:\s*{_LITERAL},\s*["']?status["']?:\s*{_LITERAL}""")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_CHECKLIST_ITEM = re.compile(r"^[ \t]*(?:[-*]|\d+\.)? ?\[([\w -]{0,15})\] (.+)", re.MULTILINE)
_CHECKS = {"x": "completed", "": "pending", "done": "completed", "not started": "pending", "todo": "pending"}
# A plan's steps are the first of these that it has.
_STEP_STYLES = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^#{2,4} (?:(?:Step|Phase|Task) )?\d+[.:)]? (.+)",
        r"^\d+[.)] (.+)",
        r"^[-*] (.+)",
        r"^([^#\s].*)",
    )
)


def script_in(arguments: Any) -> str:
    """The JavaScript through which some models call their tools, or nothing."""
    is_script = (
        isinstance(arguments, str) and not arguments.startswith("*** ") and _SCRIPT_CALL.search(arguments)
    )
    return str(arguments) if is_script else ""


def unescape_literal(source: str) -> str:
    return re.sub(r"""\\([n\\"'`])""", lambda found: "\n" if found[1] == "n" else found[1], source)


def command_in(arguments: Any) -> str | None:
    if script := script_in(arguments):
        literals = _SCRIPT_COMMAND.findall(script) if re.search(r"tools\.(?:exec|shell)", script) else []
        return "\n".join(unescape_literal(literal[1:-1]) for literal in literals) or None
    value = first(obj(arguments), *_COMMAND_KEYS) or arguments
    if not isinstance(value, list):
        return value.strip() if isinstance(value, str) else None
    words = [string(obj(word), *_COMMAND_KEYS) or as_text(word) for word in value]
    if "commands" in obj(arguments):
        return "\n".join(words)
    return inner_script(words) or " ".join(shlex.quote(word) if " " in word else word for word in words)


def folder_in(arguments: Any) -> str:
    """The folder that a command is to run in."""
    folders = set(_SCRIPT_FOLDER.findall(script_in(arguments)))
    return (
        unescape_literal(folders.pop()[1:-1]) if len(folders) == 1 else string(obj(arguments), *_FOLDER_KEYS)
    )


def paths_in(arguments: Any) -> list[str]:
    listed = items(first(obj(arguments), *_LIST_KEYS))
    paths = [one if isinstance(one, str) else string(obj(one), *_PATH_KEYS) for one in listed]
    return [path for path in dict.fromkeys([string(obj(arguments), *_PATH_KEYS), *paths]) if path.strip()]


def patched_files(arguments: Any) -> list[str]:
    """The files of a patch in the ``*** Update File:`` notation, under whichever key it stands."""
    if script := script_in(arguments):
        texts = [unescape_literal(script)] if "apply_patch" in script else []
    elif string(obj(arguments), *_PATH_KEYS):  # Then the text of a patch is only that file's content.
        texts = []
    else:
        values = list(obj(arguments).values()) or [arguments]
        texts = [text for value in values for text in items(value) or [value] if isinstance(text, str)]
    return [path.strip() for text in texts for path in _PATCHED_FILE.findall(text)]


def todos_in(arguments: Any) -> list[Todo] | None:
    """The items of a list, given as objects or as a Markdown checklist."""
    if script := script_in(arguments):
        steps = _SCRIPT_STEP.findall(script) if "tools.update_plan(" in script else []
        return [(unescape_literal(text[1:-1]), todo_status(state)) for text, state in steps] or None
    for value in (decode_json(obj(arguments).get(key)) for key in _TODO_KEYS):
        if isinstance(value, list):
            texts = (string(one, "content", "step", "description", "title", "task") for one in records(value))
            states = (todo_status(one.get("status")) for one in records(value))
            return [(text, state) for text, state in zip(texts, states, strict=True) if text]
    checklist = _CHECKLIST_ITEM.findall(string(obj(arguments), "todos", "content", "task_progress"))
    return [(text.strip(), todo_status(state)) for state, text in checklist] or None


def todo_status(value: Any) -> str:
    state = re.sub(r"[^a-z]+", " ", as_text(value).lower()).strip()
    return _CHECKS.get(state, state)


def steps_of(plan: str) -> list[Todo]:
    """A written plan's steps. Nothing says which of them were carried out."""
    prose = "".join(plan.split("```")[::2])
    steps = next(filter(None, (style.findall(prose) for style in _STEP_STYLES)), list[str]())
    return [(step.strip(), "planned") for step in steps]
