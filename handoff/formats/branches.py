"""The live branch of a conversation that was edited or regenerated."""

from handoff.formats.data import Record, string


def branch(nodes: dict[str, Record], leaf: str, parent_key: str) -> list[Record]:
    """The nodes from the root down to ``leaf``. A cycle ends the walk."""
    walked: dict[str, Record] = {}
    while leaf in nodes and leaf not in walked:
        walked[leaf] = nodes[leaf]
        leaf = string(nodes[leaf], parent_key)
    return list(reversed(walked.values()))
