"""Writing out the sections of a draft."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from handoff import lines
from handoff.document import Document, Source
from handoff.seed.draft import Draft
from handoff.seed.story import node_label
from handoff.text import counted, normal
from handoff.wrapper import inline

_NOUNS = {
    "rules": ("standing order", None),
    "blocks": ("memory block", None),
    "ledger": ("ledger entry", "ledger entries"),
    "episodes": ("episode summary", "episode summaries"),
    "messages": ("full message", None),
}


def about(document: Document) -> str:
    """Whose work this is, and when it was done."""
    parts = []
    for source in document.sources[:8]:
        root = next(node for node in document.nodes if node.id == source.root)
        parts.append(
            ", ".join(filter(None, (source.name, counted(source.end - source.start, "message"), root.dates)))
        )
    return inline("; ".join(parts) + ("; and others" if len(document.sources) > 8 else ""))


def omitted(draft: Draft) -> dict[str, int]:
    document = draft.index.document
    episodes = [node for node in document.nodes if not node.layer and node.origin == "model"]
    prompts = sum(message.is_system_prompt for message in draft.index.messages.values())
    counts = {
        "rules": len(draft.rules_left_out),
        "blocks": len(document.blocks) - len(draft.blocks),
        "ledger": sum(not draft.holds(place, entry) for place, entry in enumerate(document.ledger)),
        "episodes": sum(node.id not in draft.story and node.start not in draft.tail for node in episodes),
        "messages": document.sources[-1].end - prompts - len(draft.tail),
    }
    return {name: count for name, count in counts.items() if count}


def how_to_dig(document: Document) -> str:
    return f"See `handoff expand DOC {document.sources[-1].root}` or `handoff search DOC WORDS`."


def left_out(counts: dict[str, int], how: str) -> str:
    what = ", ".join(counted(count, *_NOUNS[name]) for name, count in counts.items())
    return f"Left out: {what or 'only what is marked […]'}. {how}"


def _story(draft: Draft, source: Source) -> Iterator[str]:
    """Summaries in time order, each followed by the excerpts from its messages."""
    units, nodes = draft.index.units, draft.index.nodes
    told = [nodes[name] for name in draft.story if source.start <= nodes[name].start < source.end]
    waiting = sorted(told, key=lambda node: -node.start)
    quoted = [at for at in sorted(draft.excerpts) if source.start <= units[at].message < source.end]
    quoted_words = normal(" ".join(units[at].text for at in quoted if units[at].voice == "assistant"))
    date = None

    def summaries_up_to(message: int) -> Iterator[str]:
        nonlocal date
        while waiting and waiting[-1].start <= message:
            node = waiting.pop()
            date = node.first_date
            mark = "" if node.origin == "model" else "(extracts) "
            yield f"{node_label(node)}: {mark}{draft.story[node.id]}"

    for (message, _, label, said_on), group in groupby(quoted, key=lambda at: units[at][:4]):
        yield from summaries_up_to(message)
        places = list(group)
        text = "".join(
            ("" if at == places[0] else " " if at - 1 in places else " … ") + lines.field(units[at].text)
            for at in places
        )
        outcome = draft.excerpts[places[0]]
        if outcome.startswith("reply: ") and normal(outcome.removeprefix("reply: ")) in quoted_words:
            outcome = "answered below"
        if units[places[0]].voice == "inherited" and " -> " in text and label.startswith("user"):
            text, _, outcome = text.rpartition(" -> ")
        line = f'- {lines.dated(said_on if said_on != date else None, lines.field(label))}: "{text}"'
        yield f"{line}{lines.ARROW}{lines.field(outcome)}" if outcome else line
        date = said_on or date
    yield from summaries_up_to(source.end)


def _tail(draft: Draft, source: Source) -> Iterator[str]:
    date = None
    for number in sorted(number for number in draft.tail if source.start <= number < source.end):
        said_on = draft.index.messages[number].date
        yield f"[m{number}] {lines.dated(said_on if said_on != date else None, draft.tail[number])}"
        date = said_on or date


def _section(title: str, body: Iterable[str], agent: str | None = None) -> str:
    text = "\n".join(filter(None, body))
    return f"{lines.heading(title, agent)}\n{text}" if text else ""


def sections(draft: Draft) -> dict[str, str]:
    """The parts that the seed template lays out, by name."""
    document = draft.index.document
    sources = [(source, source.name if len(document.sources) > 1 else None) for source in document.sources]
    entries = [draft.ledger[place] for place in sorted(draft.ledger)]
    parts = {
        "blocks": draft.blocks,
        "rules": [_section(lines.RULES, map(lines.rule_line, draft.rules))],
        "system": [_section(lines.SYSTEM, [draft.system])],
        "brief": [
            _section(lines.BRIEF, [draft.briefs.get(n, "")], name) for n, (_, name) in enumerate(sources)
        ],
        "story": [_section(lines.STORY, _story(draft, source), name) for source, name in sources],
        "ledger": [
            _section(
                lines.LEDGER, lines.ledger_lines([entry for entry in entries if entry.by == agent]), agent
            )
            for agent in dict.fromkeys(entry.by for entry in entries)
        ],
        "tail": [_section(lines.TAIL, _tail(draft, source), name) for source, name in sources],
    }
    return {name: "\n\n".join(filter(None, texts)) for name, texts in parts.items()}
