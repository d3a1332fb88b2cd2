"""What a command line does to files, as far as its text tells."""

import ntpath
import posixpath
import re
from collections.abc import Iterator

from handoff.shell_words import Command, split_commands

_MAY_WRITE = re.compile(
    r">|\b(?:tee|sed|perl|rm|mv|cp|touch|del|ren|move|copy|ni|\w+-(?:content|item|file|object|csv))\b|::",
    re.IGNORECASE,
)
_NOT_A_FILE = re.compile(
    r"[$*?`{}<>|\"\n]|%\w+%|^(?:/dev/|-|&|(?:\d+|\.*|nul)$)|[/\\]\.{0,2}$", re.IGNORECASE
)
_SCRATCH = "/tmp/"
_LONGEST_PATH = 1000
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:[/\\]")
_DOTNET_WRITE = re.compile(r"File\]::(?:Write|Append)All\w+\(\s*(['\"])([^'\"\n]{1,500})\1", re.IGNORECASE)
_CHANGES_FOLDER = ("cd", "chdir", "pushd", "set-location", "push-location")
_CHANGES_ALL = ("tee", "rm", "mv", "touch", "del", "move", "ren")
# For each cmdlet, which of its path and its destination it changes.
_CMDLETS = {
    **dict.fromkeys(("set-content", "add-content", "clear-content", "out-file", "tee-object"), (0,)),
    **dict.fromkeys(("new-item", "ni", "remove-item", "export-csv"), (0,)),
    **dict.fromkeys(("move-item", "rename-item"), (0, 1)),
    "copy-item": (1,),
}
_NAMED_PLACES = {"-path": 0, "-literalpath": 0, "-filepath": 0, "-destination": 1, "-newname": 1}
_SWITCHES = ("-force", "-recurse", "-append", "-nonewline", "-passthru", "-noclobber", "-notypeinformation")
_SEARCHES = ("grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "findstr", "pgrep")
_LOOKS = {
    *_SEARCHES,
    *_CHANGES_FOLDER,
    *("ls", "cat", "nl", "head", "tail", "wc", "pwd", "sleep", "tree", "echo", "printf", "true", "which"),
    *("sort", "uniq", "cut", "tr", "stat", "file", "dir", "sed", "find", "popd"),
    *("get-content", "get-childitem", "select-string", "select-object"),
}
_GIT_LOOKS = ("status", "log", "diff", "show", "rev-parse", "grep", "blame", "ls-files")
_FIND_ACTS = ("-delete", "-exec", "-execdir", "-ok")


def in_folder(folder: str | None, path: str) -> str:
    """``path`` as seen from outside ``folder``, by the rules of the system that wrote them."""
    if not folder or _ABSOLUTE.match(path):
        return path
    system = ntpath if "\\" in folder or "\\" in path else posixpath
    return str(system.normpath(system.join(folder, path)))


def files_written(line: str, folder: str | None = None) -> list[str]:
    """Files written, moved or removed. Globs, variables and scratch files in /tmp are passed over."""
    if not _MAY_WRITE.search(line):
        return []
    found = [
        in_folder(here, path)
        for here, command in _with_folders(line, folder)
        for path in (*command.outputs, *_changed_operands(command))
        if _is_file(path, here)
    ]
    found += [in_folder(folder, path) for _, path in _DOTNET_WRITE.findall(line) if _is_file(path, folder)]
    return list(dict.fromkeys(found))


def last_folder(line: str, folder: str | None = None) -> str | None:
    """The folder in which the line's last command runs."""
    return [folder, *(here for here, _ in _with_folders(line, folder))][-1]


def is_looking(line: str) -> bool:
    """Whether a command line only looks at things."""
    commands = split_commands(line)
    return bool(commands) and all(map(_only_looks, commands))


def ends_in_search(line: str) -> bool:
    """Whether an exit code of 1 can only mean that a search found nothing."""
    commands = split_commands(line)
    if not commands or not _is_search(commands[-1]):
        return False
    # After `make && grep`, the code may be make's.
    return all(_only_looks(command) for command in commands if command.ending == "&&")


def _is_search(command: Command) -> bool:
    return command.program in _SEARCHES or (command.program, *command.operands[:1]) == ("git", "grep")


def _only_looks(command: Command) -> bool:
    if any(not path.startswith("/dev/") for path in command.outputs) or _changed_operands(command):
        return False
    if command.program == "git":
        return command.operands == ["branch"] or any(word in _GIT_LOOKS for word in command.operands[:1])
    return command.program in _LOOKS and not any(word in _FIND_ACTS for word in command.arguments)


def _is_file(path: str, folder: str | None) -> bool:
    is_scratch = path.startswith(_SCRATCH) and not (folder and path.startswith(f"{folder}/"))
    return len(path) <= _LONGEST_PATH and not is_scratch and not _NOT_A_FILE.search(path)


def _with_folders(line: str, folder: str | None) -> Iterator[tuple[str | None, Command]]:
    """Each command with the folder that it runs in. A subshell's ``cd`` ends with the subshell."""
    by_depth, earlier = [folder], list[str | None]()
    for command in split_commands(line):
        by_depth = by_depth[: command.shared_depth + 1]
        by_depth += [by_depth[-1]] * (command.depth + 1 - len(by_depth))
        yield by_depth[-1], command
        goes_back = command.program == "cd" and command.arguments == ["-"]
        if goes_back or command.program in ("popd", "pop-location"):
            by_depth[-1] = earlier.pop() if earlier else None
        elif command.program in _CHANGES_FOLDER:
            earlier.append(by_depth[-1])
            target = command.operands[-1] if command.operands else "~"
            moved = in_folder(by_depth[-1], target)
            by_depth[-1] = None if re.search("[$`*%]", target) or len(moved) > _LONGEST_PATH else moved


def _changed_operands(command: Command) -> list[str]:
    program, operands = command.program, command.operands
    if program == "git" and operands[:1] in (["rm"], ["mv"]):
        program, operands = operands[0], operands[1:]
    if program in _CMDLETS:
        return _cmdlet_targets(command)
    if program in ("del", "move", "copy", "ren"):  # cmd.exe starts its options with a slash.
        operands = [word for word in operands if not re.fullmatch(r"/\w", word)]
    if program in ("cp", "copy", "mv", "move") and len(operands) > 1:
        *sources, target = operands
        is_folder = target.endswith(("/", "\\")) or target == "." or len(sources) > 1
        made = [in_folder(target, ntpath.basename(one)) for one in sources] if is_folder else [target]
        return made if program in ("cp", "copy") else [*sources, *made]
    if program in _CHANGES_ALL:
        return operands
    if program in ("sed", "perl"):
        return _edited_in_place(command.arguments)
    return []


def _edited_in_place(arguments: list[str]) -> list[str]:
    if not any(re.match(r"-[Enprswl0-9]*i|--in-place", word) for word in arguments):
        return []
    files, has_script, words = [], False, iter(arguments)
    for word in words:
        if re.fullmatch(r"-[Enprswli0-9]*[ef]|--expression", word):
            has_script = next(words, None) is not None
        elif word and not word.startswith("-") and word not in (".bak", ".orig"):  # BSD sed's suffix.
            files.append(word)
    return files if has_script else files[1:]


def _cmdlet_targets(command: Command) -> list[str]:
    places: dict[int, str] = {}
    unnamed, words = [], iter(command.arguments)
    for word in words:
        if not word.startswith("-"):
            unnamed.append(word)
        elif word.lower() not in _SWITCHES and ":" not in word:
            value = next(words, "")
            if value.lower() == "directory":
                return []
            if word.lower() in _NAMED_PLACES:
                places[_NAMED_PLACES[word.lower()]] = value
    places |= zip((place for place in (0, 1) if place not in places), unnamed, strict=False)
    if command.program == "rename-item" and len(places) == 2:
        places[1] = places[0].removesuffix(ntpath.basename(places[0])) + ntpath.basename(places[1])
    return [path for place in _CMDLETS[command.program] for path in places.get(place, "").split(",")]
