"""The wrapper around a seed, and the escaping that keeps history text inside it.

A seed is::

    <handoff v=2 key=KEY state=STATE by=NAME from=LINEAGE,LINEAGE held=c4.g17 task>
    ...body...
    </handoff>

    Your task: ...

Pins and the task are carried byte for byte, so their lines are counted and not escaped. The header is the
same for every task, which lets a provider's prompt cache serve sibling agents. Version 1 gave the task's
length there.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from urllib.parse import quote as percent_encode
from urllib.parse import unquote as percent_decode

from handoff.errors import InputError

VERSION = 2
END = "</handoff>"
KEY = re.compile(r"[\w.:/@+-]{1,80}")

COMPACTION_KEY = "compact"
"""The key of a seed that stands for the agent's own earlier turns."""

_HEADER = re.compile(
    rf"\s*<handoff v=(\d{{1,4}}) key=({KEY.pattern})((?: [a-z]+(?:=[^\s<>]+)?){{0,12}})>\r?\n"
)
_HEADER_LINE = re.compile(r"^<handoff v=\d", re.MULTILINE)
_PIN = re.compile(r"Pinned(?:: (.*)|, (\d{1,9}) lines:\r?)", re.DOTALL)
_TASK = re.compile(r"\n\nYour task(?:: |, (\d{1,9}) lines:\n)")
_MOST_SEEDS = 1000  # In one message.
_TAG = re.compile(r"<(?=\s*+/?\s*+(?:handoff|transcript|summaries)\b|\|[\w▁]{1,40}\|>)", re.IGNORECASE)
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
    """A seed found in a message."""

    key: str
    lineage: tuple[str, ...]
    state: tuple[str, ...]  # A digest of each source's history. Empty if the key alone decides replacement.
    author: str
    held: str  # Which words of the brief are ledger entries.
    pins: tuple[str, ...]
    body: str  # Without the pins.
    task: str | None
    text: str  # All of the seed, with its task.
    rest: str  # What the message holds after it.
    version: int = VERSION
    past_states: frozenset[str] = frozenset()  # Only a seed that was just composed knows these.


def replaces(new: Wrapped, old: Wrapped) -> bool:
    """Two histories that open alike share a key, so the new one must also continue the old one."""
    return new.key == old.key and (not new.state or new.past_states.union(new.state).issuperset(old.state))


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


def _counted_lines(label: str, text: str) -> str:
    lines = text.count("\n") + 1
    return f"{label}: {text}" if lines == 1 else f"{label}, {lines} lines:\n{text}"


def pin_line(pin: str) -> str:
    return _counted_lines("Pinned", pin)


def wrap(
    body: str,
    key: str,
    lineage: tuple[str, ...] = (),
    task: str | None = None,
    *,
    state: tuple[str, ...] = (),
    author: str = "",
    held: str = "",
) -> str:
    attributes = {
        "state": ",".join(state),
        "by": percent_encode(author, safe=""),
        "from": "" if lineage == (key,) else ",".join(lineage),
        "held": held,
    }
    opening = f"<handoff v={VERSION} key={key}"
    opening += "".join(f" {name}={value}" for name, value in attributes.items() if value)
    if task:
        return f"{opening} task>\n{body}\n{END}\n\n{_counted_lines('Your task', task)}"
    return f"{opening}>\n{body}\n{END}"


def _pins_and_body(lines: Iterator[str]) -> tuple[tuple[str, ...], str] | None:
    """Reads up to the end marker. None if there is none."""
    pins: list[str] = []
    body: list[str] = []
    for line in lines:
        if line.rstrip() == END:
            return tuple(pins), "\n".join(body)
        if pin := _PIN.fullmatch(line):
            pins.append(pin[1] if pin[1] is not None else "\n".join(islice(lines, int(pin[2]))))
        else:
            body.append(line)
    return None


def _split_off_task(rest: str, length: str) -> tuple[str | None, str]:
    """``length`` is the task's in characters, which only version 1 states."""
    label = _TASK.match(rest)
    if label is None:
        return None, rest
    rest, lines = rest[label.end() :], int(label[1] or 1)
    is_measured = bool(re.fullmatch(r"[0-9]{1,9}", length))
    task = rest[: int(length)] if is_measured else "\n".join(rest.split("\n", lines)[:lines])
    return task, rest[len(task) :]


def unwrap(text: str) -> Wrapped | None:
    """The seed that ``text`` starts with, if it does."""
    opening = _HEADER.match(text)
    if opening is None:
        return None
    if opening[0].endswith("\r\n"):  # The seed went through a Windows file.
        return unwrap(text.replace("\r\n", "\n"))
    if int(opening[1]) > VERSION:
        raise InputError(f"The history holds a seed of version {opening[1]}. Upgrade handoff to read it.")
    attributes = {name: value for name, _, value in (word.partition("=") for word in opening[3].split())}
    lines = iter(text[opening.end() :].split("\n"))
    if (inside := _pins_and_body(lines)) is None:
        return None
    rest = "".join(f"\n{line}" for line in lines)
    task, rest = _split_off_task(rest, attributes["task"]) if "task" in attributes else (None, rest)
    return Wrapped(
        key=opening[2],
        lineage=tuple(re.findall(r"\w+", attributes.get("from", ""))) or (opening[2],),
        state=tuple(re.findall(r"\w+", attributes.get("state", ""))),
        author=inline(percent_decode(attributes.get("by", "")))[:60],
        held=attributes.get("held", ""),
        pins=inside[0],
        body=inside[1],
        task=task,
        text=text[: len(text) - len(rest)].lstrip(),
        rest=rest.lstrip(),
        version=int(opening[1]),
    )


def without_task(text: str) -> str:
    """A seed's text as it would be with no task at its end."""
    seed = unwrap(text)
    if seed is None or seed.task is None:
        return text
    return seed.text.removesuffix(f"\n\n{_counted_lines('Your task', seed.task)}").replace(" task>", ">", 1)


def unwrap_all(text: str) -> tuple[list[Wrapped], str]:
    """The seeds that stand side by side at the start of ``text``, and the text after them."""
    seeds: list[Wrapped] = []
    while len(seeds) < _MOST_SEEDS and (seed := unwrap(text)):
        seeds.append(seed)
        text = seed.rest
    return seeds, text


def find_seeds(text: str) -> tuple[list[Wrapped], str]:
    """Like ``unwrap_all``, but a host may have put the task, or a tag of its own, on lines above them."""
    start = None if _HEADER.match(text) else _HEADER_LINE.search(text)
    if start is None:
        return unwrap_all(text)
    seeds, after = unwrap_all(text[start.start() :])
    if not seeds:
        return [], text
    before = text[: start.start()].rstrip()
    if (tag := re.search(r"<(\w{1,30})>$", before)) and after.startswith(f"</{tag[1]}>"):
        before, after = before[: tag.start()], after.removeprefix(f"</{tag[1]}>")
    return seeds, f"{before.rstrip()}\n\n{after.lstrip()}".strip()
