"""The whole export, from a history to a document."""

import asyncio
from collections.abc import Sequence
from typing import Any

from handoff import tokens
from handoff.document import Document, Entry, Rule, Source, Usage
from handoff.errors import InputError
from handoff.messages import History, Message
from handoff.summary.brief import write_brief
from handoff.summary.cut import cut
from handoff.summary.inherit import Heritage, inherit, lineage
from handoff.summary.layers import Progress, Tree
from handoff.summary.ledger import build_ledger
from handoff.summary.rules import find_rules
from handoff.summary.transcript import transcript, turn
from handoff.summary.writer import TIMED_OUT, Writer, together
from handoff.tail import keep_tail
from handoff.text import counted


async def build(
    history: History,
    writer: Writer,
    name: str,
    pins: Sequence[str] = (),
    progress: Progress | None = None,
    is_named: bool = False,
) -> Document:
    """A name that the user chose (``is_named``) is part of the lineage. A file's name is not."""
    messages, heritage = inherit(history.messages)
    if not messages:
        raise InputError("The history has no messages. Export it once the agent has done something.")
    turns = [turn(message) for message in messages]
    spans = cut(messages, [tokens.count(text) + 1 if text else 0 for text in turns], writer.sizes.episode)
    texts = [transcript(messages[span.start : span.stop], turns[span.start : span.stop]) for span in spans]

    tree = Tree(messages, writer, progress)
    # Code does its part while the model does its own.
    facts = asyncio.create_task(asyncio.to_thread(_facts, messages, heritage))
    layers = [await tree.episodes(spans, texts, heritage.lineages)]
    ledger, rules = await facts
    writer.require_a_usable_reply()
    while len(layers[-1]) > writer.sizes.fan_in:
        layers.append(await tree.roll_up(layers[-1]))
    last_jobs: list[Any] = [tree.roll_up(layers[-1]), write_brief(tree, layers, texts, ledger)]
    (root,), brief = await together(last_jobs)
    writer.require_a_usable_reply()
    writer.remember_failures()

    source = Source(
        name=name,
        format=history.format,
        lineage=lineage(messages, heritage, name if is_named else None),
        ancestors=tuple(dict.fromkeys(one for line in heritage.lineages.values() for one in line)),
        start=0,
        end=len(messages),
        root=root.id,
        brief=brief.text,
        brief_dropped=brief.dropped,
        system="\n\n".join(dict.fromkeys(message.text for message in messages if message.is_system_prompt)),
        model=writer.client.name,
    )
    return Document(
        sources=(source,),
        pins=tuple(dict.fromkeys([*heritage.pins, *pins])),
        rules=tuple(rules),
        ledger=tuple(ledger),
        nodes=tuple(tree.nodes),
        tail=keep_tail(messages),
        usage=usage_of(writer),
        warnings=(*history.warnings, *fault_warnings(tree.faults, brief.fault)),
        messages=tuple(messages),
    )


def _facts(messages: Sequence[Message], heritage: Heritage) -> tuple[list[Entry], list[Rule]]:
    return build_ledger(messages, heritage), find_rules(messages, heritage.rules)


def usage_of(writer: Writer) -> Usage:
    client = writer.client
    return Usage(
        calls=client.calls,
        cached=writer.cached,
        input_tokens=client.input_tokens,
        output_tokens=client.output_tokens,
        cost=client.spent,
    )


def fault_warnings(
    faults: dict[str, str], brief_fault: str | None, flag: str = "--retry-degraded"
) -> list[str]:
    warnings = []
    for reason in sorted(set(faults.values())):
        names = sorted(
            (name for name in faults if faults[name] == reason), key=lambda name: (len(name), name)
        )
        listed = ", ".join(names[:8]) + (", …" if len(names) > 8 else "")
        cure = "Export again to finish." if reason == TIMED_OUT else f"{flag} asks the model again."
        count = counted(len(names), "summary", "summaries")
        warnings.append(f"{count} fell back to extracts ({listed}): the reply was {reason}. {cure}")
    if brief_fault:
        warnings.append(f"There is no brief: the reply was {brief_fault}.")
    return warnings
