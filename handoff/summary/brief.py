"""The brief: the model's account of the whole history, for a successor."""

from collections.abc import Sequence
from dataclasses import replace

from handoff import lines, tokens
from handoff.document import Entry, Node
from handoff.messages import Message
from handoff.summary.layers import Tree, listing
from handoff.summary.people import summarize_by_person
from handoff.summary.transcript import people, turn
from handoff.summary.writer import Summary
from handoff.tail import anchors


def _ending(messages: Sequence[Message], ledger: Sequence[Entry], limit: int) -> str:
    """How things stand, which a summary of summaries tends to blur."""
    last = sorted({*anchors(dict(enumerate(messages))), len(messages) - 1})
    still_open = [entry for entry in ledger if entry.kind == "todo" and entry.status != "completed"]
    parts = [turn(messages[number]) for number in last] + ["\n".join(lines.ledger_lines(still_open))]
    parts = [part for part in parts if part]
    return "\n".join(tokens.ends(part, limit // len(parts)) for part in parts)


async def write_brief(
    tree: Tree, layers: Sequence[Sequence[Node]], transcripts: Sequence[str], ledger: Sequence[Entry]
) -> Summary:
    """Write from the finest account that fits: the transcript itself, or else a layer."""
    writer, limit = tree.writer, tree.writer.sizes.brief_input
    summary = Summary("", "verbatim")
    if any(node.origin != "verbatim" for node in layers[0]) or not tokens.fits(listing(layers[0]), 200):
        source = transcripts[0]
        if (
            len(transcripts) > 1
            or (writer.client.small and people(tree.messages))
            or not tokens.fits(source, limit)
        ):
            # Shown open work, a small model reports it as done. Seeds quote the ending in any case.
            ending = "" if writer.client.small else _ending(tree.messages, ledger, limit // 4)
            accounts = [listing(layer) for layer in layers]
            account = next((text for text in accounts if tokens.fits(text, limit * 3 // 4)), accounts[-1])
            source = f"{account}\n\n{ending}".strip()
        summary = await summarize_by_person(writer, "brief", source, tree.messages)
    tree.tick()
    return replace(summary, text="") if summary.fault else summary
