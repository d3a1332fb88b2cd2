"""What a command line does to files, as far as its text tells."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

_LONGEST = 5000  # Characters, without here-documents.
_HERE_DOCUMENT = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?(.*)\n[\s\S]*?(?:\n\1\b|\Z)")
_MAY_WRITE = re.compile(r">|\b(?:tee|sed|rm|mv|cp|touch)\b")
_PLAIN_PATH = re.compile(r"(?!/dev/|/tmp/|\d+$|\.+/?$)[\w~./@+ -]+(?<!/)")
_LOOKING = re.compile(
    r"(?:ls|cat|nl|rg|grep|find|head|tail|wc|pwd|sleep|tree|sed -n"
    r"|git (?:status|log|diff|show|branch|rev-parse))\b"
)


def _commands(line: str) -> Iterator[list[str]]:
    """The words of each simple command, with redirections as words of their own."""
    lexer = shlex.shlex(_HERE_DOCUMENT.sub(r"\2", line)[:_LONGEST], posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    with suppress(ValueError):  # An unclosed quote.
        for word in lexer:
            if word and not word.strip("();|&\n"):
                yield words
                words = []
            else:
                words.append(word)
    yield words


def _targets(words: list[str]) -> Iterator[str]:
    redirections = [at for at, word in enumerate(words) if word and not word.strip("<>&")]
    yield from (words[at + 1] for at in redirections if words[at] in (">", ">>", "&>") and words[at + 1 :])
    words = words[: min(redirections, default=len(words))]
    program, *rest = words[words[:1] in (["git"], ["sudo"]) :] or [""]
    operands = [word for word in rest if word and not word.startswith("-")]
    if program in ("tee", "rm", "mv", "touch"):
        yield from operands
    elif program == "cp":
        yield from operands[-1:]
    elif program == "sed" and any(word.startswith(("-i", "--in-place")) for word in rest):
        yield from operands[max(rest.count("-e"), 1) :]


def files_written(line: str) -> list[str]:
    """Files written, moved or removed. Globs, variables and scratch files in /tmp are passed over."""
    if not _MAY_WRITE.search(line):
        return []
    paths = (path for words in _commands(line) for path in _targets(words))
    return list(dict.fromkeys(filter(_PLAIN_PATH.fullmatch, paths)))


def is_looking(line: str) -> bool:
    """Whether a command line only looks at things."""
    return bool(_LOOKING.match(line)) and not files_written(line)
