"""From a stored agent to a Handoff document, with no model call."""

from collections.abc import Mapping
from dataclasses import replace

from handoff.document import Document
from handoff.errors import InputError
from handoff.memory import blocks
from handoff.memory.consolidate.days import cut_by_day
from handoff.memory.db.schema import messages, nodes
from handoff.memory.learn import facts
from handoff.memory.log.audience import AgentScope, Circle
from handoff.memory.log.ledger import load_entries
from handoff.memory.log.stored import load_messages, load_nodes
from handoff.memory.recall.circle_document import assemble_circle, combine_circles, load_briefs
from handoff.models.absent import NO_MODEL
from handoff.seed.drops import without_drops
from handoff.summary.layers import make_node, renumber_nodes
from handoff.summary.tree import episode_material
from handoff.summary.writer import Writer
from handoff.text import counted


def export_agent(scope: AgentScope) -> Document:
    """Each circle is a source. Extracts stand in for the summaries that are not yet written."""
    if not scope.transaction.exists:
        raise InputError(f"The store has no agent {scope.transaction.stream.name!r}. See `handoff agents`.")
    numbers: list[int] = []
    document = combine_circles(
        scope, [_export_circle(scope, circle, numbers) for circle in reversed(scope.circles)]
    )
    places = {number: place for place, number in enumerate(numbers)}
    waiting = sum(circle.messages - circle.summarized for circle in scope.circles)
    warning = f"Extracts stand in for {counted(waiting, 'message')} not yet summarized. Consolidate first."
    found = tuple(
        one.model_copy(update={"text": renumber_block(one.text, places)})
        for one in blocks.load_visible(scope)[0]
    )
    document = document.model_copy(update={"blocks": found, "warnings": (warning,) if waiting else ()})
    # A drop holds the very text that it hides, so all but the owner get a document with the drops applied.
    is_for_the_owner = not scope.audience and scope.transaction.stream.allows("read", "owner")
    return without_drops(document) if document.drops and not is_for_the_owner else document


def renumber_block(block: str, numbers: Mapping[int, int]) -> str:
    """A block whose facts cite their messages by other numbers, or not at all where there is none."""

    def line(text: str) -> str:
        if (fact := facts.parse(text)) is None:
            return text
        if fact.message in numbers:
            return replace(fact, message=numbers[fact.message]).line
        return text.rpartition(" [m")[0]

    return "\n".join(map(line, block.split("\n")))


def _export_circle(scope: AgentScope, circle: Circle, numbers: list[int]) -> Document:
    """The store's numbers for its messages are added to ``numbers``."""
    transaction, own = scope.transaction, messages.c.circle == circle.key
    stored = load_messages(transaction, own, messages.c.position.is_not(None), order=[messages.c.position])
    order = [nodes.c.layer, nodes.c.start]
    tree = [one.node for one in load_nodes(transaction, nodes.c.circle == circle.key, order=order)]
    if waiting := load_messages(transaction, own, messages.c.position.is_(None)):
        writer = Writer({"model": NO_MODEL})
        for covered, episode in cut_by_day(waiting, writer):
            summary = writer.extracts_of(episode_material(episode, len(stored), writer))
            span = range(len(stored), len(stored) + len(covered))
            tree.append(make_node("e0", span, summary, (message.date for message in episode.messages)))
            stored += covered
    numbers += [one.number for one in stored]
    said = {place: one.message for place, one in enumerate(stored)}
    places = {one.number: place for place, one in enumerate(stored)}
    entries, briefs = (
        load_entries(transaction.rows(circle.key), transaction.zone),
        load_briefs(transaction, circle),
    )
    return assemble_circle(scope, circle, said, places, renumber_nodes(tree), entries, briefs)
