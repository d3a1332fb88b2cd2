"""The live branch of a conversation that was edited, regenerated or rewound."""

from collections.abc import Callable, Iterator, Sequence

from handoff.formats.builder import Builder
from handoff.formats.data import Record, string

_START = -1


def walk_branch(nodes: dict[str, Record], leaf: str, parent_key: str) -> list[Record]:
    """The nodes from the root down to ``leaf``. A cycle ends the walk."""
    walked: dict[str, Record] = {}
    while leaf in nodes and leaf not in walked:
        walked[leaf] = nodes[leaf]
        leaf = string(nodes[leaf], parent_key)
    return list(reversed(walked.values()))


def replay_tree(
    lines: Sequence[Record], out: Builder, id_key: str, parent_key: str, is_prompt: Callable[[Record], bool]
) -> Iterator[Record]:
    """A log's lines in file order. Once the lines of abandoned turns were read, ``out`` is rewound.

    Only prompts decide what is live, because parallel calls fork the tree too.
    """
    abandoned_at = None
    is_live = _live_prompts(lines, id_key, parent_key, is_prompt)
    for number, line in enumerate(lines):
        if is_live.get(number) is False and abandoned_at is None:
            abandoned_at = out.place
        elif is_live.get(number) and abandoned_at is not None:
            out.rewind(abandoned_at)
            abandoned_at = None
        yield line


def _live_prompts(
    lines: Sequence[Record], id_key: str, parent_key: str, is_prompt: Callable[[Record], bool]
) -> dict[int, bool]:
    """For each prompt's line number, whether the last prompt descends from it."""
    turn_of: dict[str, int] = {}  # From a line's id to the prompt that it descends from.
    before: dict[int, int] = {}
    latest, is_linked = _START, False
    for number, line in enumerate(lines):
        id, parent = string(line, id_key), string(line, parent_key, "logicalParentUuid")
        if id in turn_of:
            continue
        is_linked = is_linked or parent in turn_of
        turn = turn_of.get(parent, latest)  # A line whose parent is not in the file stays live.
        if is_prompt(line):
            is_new_root = is_linked and line.get(parent_key, "") is None
            starts_over = is_new_root and lines[latest].get("sessionId") == line.get("sessionId")
            before[number] = _START if starts_over else turn
            turn = latest = number
        if id:
            turn_of[id] = turn
    is_live = dict.fromkeys(before, False)
    while latest != _START:
        is_live[latest], latest = True, before[latest]
    return is_live
