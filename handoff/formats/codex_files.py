"""Finding the other rollouts of a Codex session: the base of a fork or a rewind, and subagents'."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from handoff.formats.builder import Builder
from handoff.formats.content import blocks_of
from handoff.formats.data import Record, obj, records, string
from handoff.formats.linked import load_linked

_FOLDERS = ("sessions", "archived_sessions")
_THREAD_ID = re.compile(r"[\w-]{1,80}")


@dataclass(frozen=True)
class BaseRollout:
    """An earlier file's share of a session."""

    kept: list[Record]
    rewound: list[Record]  # What a rewind took back. A fork takes nothing back: its base goes its own way.


def session_meta(lines: list[Record]) -> Record:
    return next((obj(line, "payload") for line in lines if line.get("type") == "session_meta"), {})


def find_rollout(thread_id: str, near: Path | None) -> Path | None:
    """A rewind's file is named ``…-ID_NEW``, and is known by NEW, so the end of the name decides."""
    if near is None or not _THREAD_ID.fullmatch(thread_id):
        return None
    near = near.absolute()
    home = next((folder.parent for folder in near.parents if folder.name in _FOLDERS), None)
    name = f"*{thread_id}.jsonl*"
    searches = [near.parent.glob(name), *((home / folder).rglob(name) for folder in _FOLDERS if home)]
    found = (path for search in searches for path in sorted(search) if path.suffix in (".jsonl", ".zst"))
    return next((path for path in found if path != near), None)


def read_bases(meta: Record, out: Builder) -> Iterator[BaseRollout]:
    """The files that this one continues, newest first."""
    seen = set()
    while (thread_id := string(obj(meta, "history_base"), "thread_id")) and thread_id not in seen:
        seen.add(thread_id)
        what = f"the turns of thread {thread_id}, which this one continues"
        lines = records(blocks_of(load_linked(find_rollout(thread_id, out.path), what, out)))
        if not lines:
            out.notice(
                "missing history", f"The earlier turns are in thread {thread_id}, which was not found."
            )
            return
        end = meta["history_base"].get("end_ordinal_exclusive")
        ordinals = (line.get("ordinal", number) for number, line in enumerate(lines))
        later = (isinstance(end, int) and isinstance(one, int) and one >= end for one in ordinals)
        cut = next((number for number, is_later in enumerate(later) if is_later), len(lines))
        earlier = session_meta(lines)
        yield BaseRollout(lines[:cut], lines[cut:] if earlier.get("id") == meta.get("id") else [])
        meta = earlier
