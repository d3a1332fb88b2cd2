"""The wrapper around a seed, and the escaping that keeps history text inside it.

A seed is::

    <handoff v=1 key=KEY from=LINEAGE,LINEAGE task=LENGTH>
    ...body...
    </handoff>

    Your task: ...

Pins and the task are carried byte for byte, so they are measured and not escaped.
"""

import re
from dataclasses import dataclass

from handoff.errors import InputError

VERSION = 1
END = "</handoff>"
TASK_LABEL = "\n\nYour task: "
KEY = re.compile(r"[\w.:/@+-]{1,80}")

_HEADER = re.compile(
    rf"\s*<handoff v=(\d{{1,4}}) key=({KEY.pattern})(?: from=([\w,]+))?(?: task=(\d{{1,9}}))?>\r?\n"
)
_PIN = re.compile(r"Pinned(?:: (.*)|, (\d{1,9}) lines:\r?)", re.DOTALL)
_TAG = re.compile(r"<(?=\s*/?\s*(?:handoff|transcript|summaries)\b|\|[\w▁]{1,40}\|>)", re.IGNORECASE)
_OWN_LINE = re.compile(
    r"^(?=[^\S\n]*(?:==[^=\n]|\[[mes]\d+\b|Pinned[:,]|Your task:|Left out:|Tool call\b"
    r"|[*#\[ ]{0,6}(?:user|assistant|system|human|developer|tool)[*\] ]{0,3}:))",
    re.IGNORECASE | re.MULTILINE,
)
_LINE_BREAK = re.compile("\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
_CONTROL = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    "|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


@dataclass(frozen=True)
class Wrapped:
    """A seed found at the start of a message."""

    key: str
    lineage: tuple[str, ...]
    pins: tuple[str, ...]
    body: str  # Without the pins.
    task: str | None
    text: str  # All of the seed, with its task.
    rest: str  # What the message holds after it.


def printable(text: str) -> str:
    """``text`` without terminal escapes and control characters."""
    return _CONTROL.sub("", _LINE_BREAK.sub("\n", text))


def inline(text: str) -> str:
    """History text as a part of one line."""
    return _TAG.sub(r"<\\", " ".join(printable(text).split()))


def escape(text: str) -> str:
    """History text as it was, but for a backslash before whatever could pass for a turn or a marker."""
    return _OWN_LINE.sub(r"\\", _TAG.sub(r"<\\", printable(text)))


def quote(text: str) -> str:
    """Tool output, with every line marked as such."""
    return "\n".join(f"| {line}".rstrip() for line in _TAG.sub(r"<\\", printable(text)).split("\n"))


def pin_line(pin: str) -> str:
    lines = pin.count("\n") + 1
    return f"Pinned: {pin}" if lines == 1 else f"Pinned, {lines} lines:\n{pin}"


def wrap(body: str, key: str, lineage: tuple[str, ...] = (), task: str | None = None) -> str:
    header = f"<handoff v={VERSION} key={key}"
    if lineage and lineage != (key,):
        header += f" from={','.join(lineage)}"
    if task:
        return f"{header} task={len(task)}>\n{body}\n{END}{TASK_LABEL}{task}"
    return f"{header}>\n{body}\n{END}"


def unwrap(text: str) -> Wrapped | None:
    """The seed that ``text`` starts with, if it does."""
    header = _HEADER.match(text)
    if header is None:
        return None
    if header[0].endswith("\r\n"):  # The seed went through a Windows file.
        return unwrap(text.replace("\r\n", "\n"))
    version, key, lineage, task_length = header.groups()
    if int(version) > VERSION:
        raise InputError(f"The history holds a seed of version {version}. Upgrade handoff to read it.")
    lines = iter(text[header.end() :].split("\n"))
    pins, body = [], []
    for line in lines:
        if line.rstrip() == END:
            break
        if pin := _PIN.fullmatch(line):
            following = (next_line for _, next_line in zip(range(int(pin[2] or 0)), lines, strict=False))
            pins.append(pin[1] if pin[1] is not None else "\n".join(following))
        else:
            body.append(line)
    else:
        return None
    rest = "".join(f"\n{line}" for line in lines)
    task = None
    if task_length and rest.startswith(TASK_LABEL):
        end = len(TASK_LABEL) + int(task_length)
        task, rest = rest[len(TASK_LABEL) : end], rest[end:]
    seed = text[: len(text) - len(rest)].lstrip()
    ancestry = tuple(lineage.split(",")) if lineage else (key,)
    return Wrapped(key, ancestry, tuple(pins), "\n".join(body), task, seed, rest.lstrip())


def unwrap_all(text: str) -> tuple[list[Wrapped], str]:
    """The seeds that stand side by side at the start of ``text``, and the text after them."""
    seeds = []
    while seed := unwrap(text):
        seeds.append(seed)
        text = seed.rest
    return seeds, text
