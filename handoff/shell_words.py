"""A POSIX, PowerShell or cmd.exe command line as simple commands, in one pass over its text."""

import ntpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_DEEPEST = 20
_WINDOWS = re.compile(
    r"(?:^|[\s'\"])(?:[A-Za-z]:|\\\\[\w.$-]+)\\\w"
    r"|\b(?:Set|Add|Out|New|Remove|Move|Copy|Rename|Get)-(?:Content|File|Item|Location|ChildItem)\b"
)
_TOKENS = r"""
    [^\S\n]+ | \#.* | [\\`]\r?\n
  | (?P<here><<-?[ \t]*\\?['"]?(?P<end>[\w.-]+)['"]?)
  | (?P<redirect>[\d&*]?(?:>[>|&]?|<<<|<&?))
  | (?P<ending>&&|\|\||[;|&()\n])
  | (?P<word>(?:{word})++)
  | .
"""
_POSIX_WORD = r"""'[^']*+'?|"(?:\\[\s\S]|[^"\\])*+"?|\$\([^()]*+\)|\\.|[^\s;|&()<>'"\\]"""
_WINDOWS_WORD = (
    r"""@'\r?\n[\s\S]*?(?:\n'@|\Z)|@"\r?\n[\s\S]*?(?:\n"@|\Z)"""
    r"""|'[^']*+'?|"(?:`[\s\S]|[^"`])*+"?|\$\([^()]*+\)|[^\s;|&()<>'"]"""
)
_POSIX_TOKEN = re.compile(_TOKENS.format(word=_POSIX_WORD), re.VERBOSE)
_WINDOWS_TOKEN = re.compile(_TOKENS.format(word=_WINDOWS_WORD), re.VERBOSE)
# Nobody escapes a letter, so a backslash before one parts the folders of a Windows path.
_POSIX_QUOTING = re.compile(r"""'([^']*)'?|"((?:\\[\s\S]|[^"\\])*+)"?|\\([^\w.])""")
_WINDOWS_QUOTING = re.compile(r"""'([^']*)'?|"([^"]*)"?""")
_PREFIX = re.compile(r"sudo|env|time|command|then|else|do|[{!]|\w+=[\s\S]*")
_SHELLS = ("bash", "sh", "zsh", "pwsh", "powershell", "cmd")
_SCRIPT_OPTIONS = ("-c", "-lc", "-command", "/c")


@dataclass
class Command:
    words: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)  # Where it redirects to.
    ending: str = ""  # The operator after it.
    depth: int = 0  # How many subshells it is in.
    shared_depth: int = 0  # How many of those the command before it is in too.

    @property
    def program(self) -> str:
        return ntpath.basename(self.words[0]).lower().removesuffix(".exe") if self.words else ""

    @property
    def arguments(self) -> list[str]:
        return self.words[1:]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if word and not word.startswith("-")]


def inner_script(words: list[str]) -> str | None:
    """The script, if the words only start a shell to run one."""
    if Command(words).program in _SHELLS:
        for at, word in enumerate(words[:-1]):
            if word.lower() in _SCRIPT_OPTIONS:
                return " ".join(words[at + 1 :])
    return None


def split_commands(line: str) -> list[Command]:
    """The simple commands, also those of a script that is given to another shell."""
    commands = []
    for command in _simple_commands(line):
        script = inner_script(command.words)
        inner = list(_simple_commands(script)) if script else []
        for number, one in enumerate(inner):
            one.depth += command.depth + 1
            one.shared_depth = one.shared_depth + command.depth + 1 if number else command.shared_depth
        if inner:
            inner[-1].ending = command.ending
        commands += inner if inner and not command.outputs else [*inner, command]
    return commands


def _simple_commands(line: str) -> Iterator[Command]:
    command, redirect, in_test = Command(), "", False
    for kind, text in _split_tokens(line):
        if kind == "word" and text in ("[[", "]]"):  # Between these, > compares.
            in_test = text == "[["
        if kind == "redirect":
            redirect = "<" if in_test else text
        elif kind == "word" and redirect:
            command.outputs += [text] if redirect.endswith((">", ">|")) else []
            redirect = ""
        elif kind == "word":
            command.words += [text] if command.words or not _PREFIX.fullmatch(text) else []
        else:
            depth = min(max(command.depth + (text == "(") - (text == ")"), 0), _DEEPEST)
            is_empty = not (command.words or command.outputs)
            if not is_empty:
                command.ending = text
                yield command
            shared = min(depth, command.shared_depth if is_empty else command.depth)
            command, redirect = Command(depth=depth, shared_depth=shared), ""


def _split_tokens(line: str) -> Iterator[tuple[str, str]]:
    """Words without their quotes, redirections and endings. Here-documents are passed over."""
    is_windows = bool(_WINDOWS.search(line)) and "<<" not in line
    token, quoting = (_WINDOWS_TOKEN, _WINDOWS_QUOTING) if is_windows else (_POSIX_TOKEN, _POSIX_QUOTING)
    position, here_ends = 0, list[str]()
    while found := token.match(line, position):
        position = found.end()
        if found["here"]:
            here_ends.append(found["end"])
        elif found["word"]:
            yield "word", quoting.sub(lambda part: "".join(part.groups("")), found[0])
        elif found.lastgroup:
            yield found.lastgroup, found[0]
        if found[0] == "\n":
            for end in here_ends:
                position = _after_line(line, position, end)
            here_ends.clear()
    yield "ending", ""


def _after_line(text: str, position: int, wanted: str) -> int:
    while position < len(text):
        start, position = position, text.find("\n", position) + 1 or len(text)
        if text[start:position].strip().rstrip(")\"'") == wanted:
            break
    return position
