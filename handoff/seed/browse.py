"""Digging below a seed: ``expand`` and ``search``."""

import re
from collections.abc import Iterator

from handoff import calls, lines
from handoff.errors import InputError
from handoff.messages import Message
from handoff.search.words import terms
from handoff.seed.record import Record
from handoff.seed.story import node_label
from handoff.wrapper import escape, inline, quote


def message_text(number: int, message: Message) -> str:
    """A message in full."""
    time = message.time.strftime("%Y-%m-%d %H:%M") if message.time else None
    parts = [f"[m{number}] {lines.dated(time, inline(message.who))}: {escape(message.text)}".rstrip()]
    for call in message.tool_calls:
        parts.append(f"Tool call ({calls.status(call)}): {inline(f'{call.name} {call.arguments_text}')}")
        parts += [quote(call.result)] if call.result else []
    return "\n".join(parts)


def _ledger(record: Record) -> Iterator[str]:
    document = record.document
    yield from (lines.block_section(block.key, block.text) for block in document.blocks)
    if document.rules:
        yield from (lines.heading(lines.RULES), *map(lines.rule_line, document.rules))
    for agent in dict.fromkeys(entry.by for entry in document.ledger):
        yield lines.heading(lines.LEDGER, agent)
        yield from lines.ledger_lines([entry for entry in document.ledger if entry.by == agent])


def expand(record: Record, name: str) -> str:
    """One level down from a node: a summary's children, or an episode's messages."""
    name = name.strip("[] ").lower()
    if name == "ledger":
        return "\n".join(_ledger(record)) or "The ledger is empty."
    if re.fullmatch(r"m[0-9]{1,9}", name) and (number := int(name[1:])) in record.messages:
        if record.messages[number].is_system_prompt:  # A child with this tool may not be meant to see it.
            return f"[{name}] is the system prompt, which only a seed with --include-system shows."
        return message_text(number, record.messages[number])
    if re.fullmatch(r"m[0-9]{1,9}", name) and int(name[1:]) < record.document.sources[-1].end:
        raise InputError(
            f"This document was saved without its messages, so {name} is not in it. Try an episode."
        )
    if name not in record.nodes:
        root = record.document.sources[-1].root
        raise InputError(
            f"There is no {name!r} in this document. Give a node such as {root}, "
            f"a message such as m{max(record.messages, default=0)}, or 'ledger'."
        )
    node = record.nodes[name]
    parts = [
        f"{node_label(one)}: {escape(one.text)}"
        for one in (node, *map(record.nodes.__getitem__, node.children))
    ]
    if not node.children:
        held = [(n, record.messages[n]) for n in range(node.start, node.end) if n in record.messages]
        parts += [message_text(number, message) for number, message in held if not message.is_system_prompt]
        if len(held) < node.end - node.start:
            parts.append("This document was saved without its messages.")
    return "\n\n".join(parts)


def search(record: Record, query: str, limit: int) -> list[str]:
    """The best passages, then the best summaries. Each line starts with a name that ``expand`` takes."""
    found = []
    for match in record.search_index.search(query)[:limit]:
        passage = match.passage
        said = lines.dated(passage.date, inline(passage.label))
        found.append(f"[m{passage.message}] {said}: {inline(match.text)}")
    if len(found) < limit:
        wanted = set(terms(query))
        shared = {node: len(wanted.intersection(terms(node.text))) for node in record.document.nodes}
        best = sorted(
            (n for n in shared if shared[n] and n.origin == "model"), key=lambda n: (-shared[n], n.layer)
        )
        found += [f"{node_label(node)}: {inline(node.text)}" for node in best[: limit - len(found)]]
    return found
