"""A document's layers as a tree in the terminal."""

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from handoff import tokens
from handoff.document import Node
from handoff.seed.record import Record
from handoff.seed.story import node_label
from handoff.wrapper import inline, printable


def _add_branch(record: Record, parent: Tree, node: Node) -> None:
    origin = "" if node.origin == "model" else f", {node.origin}"
    label = Text(f"{node_label(node)} (m{node.start} to m{node.end - 1}{origin})", style="bold")
    branch = parent.add(Text.assemble(label, "\n", inline(tokens.shorten(node.text, 60))))
    for child in node.children:
        _add_branch(record, branch, record.nodes[child])


def print_tree(record: Record) -> None:
    """History text goes in as ``Text``, so that nothing in it is read as markup."""
    console, document = Console(), record.document
    for pin in document.pins:
        console.print(Text(f"Pinned: {printable(pin)}"))
    for source in document.sources:
        title = inline(
            f"{source.name}: {source.format}, summarized by {source.model}, lineage {source.lineage}"
        )
        tree = Tree(
            Text.assemble((title, "bold"), *(f"\n{printable(brief.text)}" for brief in source.briefs[:1]))
        )
        _add_branch(record, tree, record.nodes[source.root])
        console.print(tree)
