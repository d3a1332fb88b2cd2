"""Writing out the sections of a draft."""

from collections import Counter
from collections.abc import Iterable, Iterator

from handoff import lines
from handoff.document import Document, Source
from handoff.messages import INHERITED
from handoff.seed import tail
from handoff.seed.draft import Draft
from handoff.seed.record import Record
from handoff.seed.request import FromStore
from handoff.seed.story import node_label
from handoff.text import counted
from handoff.wrapper import inline

_MOST_NAMED = 8
_NOUNS = {
    "rules": ("standing order", None),
    "blocks": ("memory block", None),
    "ledger": ("ledger entry", "ledger entries"),
    "episodes": ("summary", "summaries"),
    "messages": ("message", None),
    "results": ("tool result", None),
}


def _about_source(record: Record, source: Source) -> str:
    size = counted(source.end - source.start, "message")
    name = f"the report of {source.name}" if source.is_report else source.name
    did_nothing = source.is_report and all(
        one.role != "assistant" for one in record.turns_of(source).values()
    )
    if did_nothing and all(one.speaker != INHERITED for one in record.messages.values()):
        size = "who did nothing after being started"
    return ", ".join(filter(None, (name, size, record.nodes[source.root].dates)))


def describe_sources(record: Record) -> str:
    """Whose work this is, and when it was done."""
    sources = record.document.sources
    parts = [_about_source(record, source) for source in sources[:_MOST_NAMED]]
    parts += [f"and {', '.join(one.name for one in sources[_MOST_NAMED:])}"[:400]] * (
        len(sources) > _MOST_NAMED
    )
    return inline("; ".join(parts))


def _list_names(names: Iterable[str]) -> str:
    names = list(names)
    more = len(names) - 2 * _MOST_NAMED
    return inline(", ".join(names[: 2 * _MOST_NAMED]) + (f" and {more:,} more" if more > 0 else ""))


def _workspace_lines(record: Record) -> Iterator[str]:
    document = record.document
    if record.folder:
        yield f"{lines.FOLDER if record.stated_folder else lines.GUESSED_FOLDER}{record.folder}"
    for source in document.sources[:_MOST_NAMED]:
        if place := source.workspace:
            stated = [f"branch {place.branch}"] * bool(place.branch) + [
                f"commit {(place.commit or '')[:8]}"
            ] * bool(place.commit)
            whose = f" of {source.name}" if len(document.sources) > 1 else ""
            if stated:
                yield inline(f"Git, in the log{whose}: {', '.join(stated)}.")
            if place.uncommitted is not None:
                yield f"Uncommitted there, as read now: {_list_names(place.uncommitted) or 'nothing'}."
    changers = Counter(
        entry.text for entry in document.ledger if entry.kind == "changed" and entry.message is not None
    )
    for path in [path for path, count in changers.items() if count > 1][:_MOST_NAMED]:
        agents = (
            entry.by or "" for entry in document.ledger if (entry.kind, entry.text) == ("changed", path)
        )
        yield f"More than one agent changed {inline(record.relative(path))}: {_list_names(agents)}."


def describe_workspace(record: Record) -> str:
    return "\n".join(_workspace_lines(record))


def count_omitted(draft: Draft, store: FromStore | None) -> dict[str, int]:
    record, document = draft.record, draft.record.document
    told = {line.label for story in draft.story.values() for line in story if line.kind == "notes"}
    notes = [node for node in document.nodes if not node.children and node.origin == "model"]
    unspoken = len(record.messages) - sum(len(record.turns_of(source)) for source in document.sources)
    whole = sum("[…]" not in turn.text or "[…]" in record.messages[n].text for n, turn in draft.tail.items())
    shown = "\n".join(tail.write_turn(draft, number, turn) for number, turn in draft.tail.items())
    counts = {
        "rules": len(draft.rules_left_out),
        "blocks": (store.blocks if store else len(document.blocks)) - len(draft.blocks),
        "ledger": sum(
            not draft.holds(place, entry)
            for place, entry in enumerate(document.ledger)
            if entry.kind != "read" and entry.status != "completed"
        ),
        "episodes": sum(node.id not in told and node.end - 1 not in draft.tail for node in notes),
        "messages": (store.messages if store else document.sources[-1].end) - unspoken - whole,
        "results": sum(
            bool(call.result)
            and (call.result or "").strip() != draft.results.get((number, at))
            and lines.field(call.result or "") not in shown
            for number in draft.tail
            for at, call in enumerate(record.messages[number].tool_calls)
        ),
    }
    return {name: count for name, count in counts.items() if count > 0}


def left_out_line(counts: dict[str, int], advice: str) -> str:
    what = ", ".join(counted(count, *_NOUNS[name]) for name, count in counts.items())
    return f"Left out: {what}. {advice}".strip() if counts else ""


def _story_lines(draft: Draft, source: Source) -> Iterator[str]:
    date = None
    for line, text in draft.story.get(source.start, {}).items():
        if line.kind == "notes":
            yield f"{node_label(draft.record.nodes[line.label])}: {text}"
        else:
            yield f"- {lines.dated(line.date if line.date != date else None, text)}"
        date = line.date or date


def _tail_lines(draft: Draft, source: Source) -> Iterator[str]:
    date = None
    for number in sorted(number for number in draft.tail if source.start <= number < source.end):
        said_on, turn = draft.record.messages[number].date, tail.write_turn(draft, number, draft.tail[number])
        yield f"{draft.record.label(number)} {lines.dated(said_on if said_on != date else None, turn)}"
        date = said_on or date


def _related_lines(draft: Draft) -> Iterator[str]:
    date = None
    for line, text in sorted(draft.related.items(), key=lambda item: item[0][:3]):
        if line.node:
            yield f"{node_label(draft.record.nodes[line.node])}: {text}"
        elif line.label == "summary":
            yield f"- summary: {text}"
        else:
            who = lines.dated(line.date if line.date != date else None, lines.field(line.label))
            yield f"{draft.record.label(line.message)} {who}: {text}"
        date = line.date or date


def _write_section(title: str, body: Iterable[str], agent: str | None = None) -> str:
    text = "\n".join(filter(None, body))
    return f"{lines.heading(title, agent)}\n{text}" if text else ""


def _ledger_sections(draft: Draft, document: Document) -> Iterator[str]:
    entries = [draft.ledger[place] for place in sorted(draft.ledger)]
    in_briefs = {
        document.ledger[place].by for place in draft.in_briefs if document.ledger[place].kind == "changed"
    }
    for agent in dict.fromkeys(entry.by for entry in entries):
        own = [entry for entry in entries if entry.by == agent]
        yield _write_section(
            lines.LEDGER, lines.ledger_lines(own, agent in in_briefs, bool(draft.briefs)), agent
        )


def write_sections(draft: Draft) -> dict[str, str]:
    """The parts that the seed template lays out, by name."""
    document = draft.record.document
    sources = [(source, source.name if len(document.sources) > 1 else None) for source in document.sources]
    parts = {
        "blocks": draft.blocks,
        "rules": [_write_section(lines.RULES, map(lines.rule_line, draft.rules))],
        "system": [_write_section(lines.SYSTEM, [draft.system])],
        "banks": [_write_section(inline(title), taken) for title, taken in draft.banks.items()],
        "brief": [
            _write_section(lines.BRIEF, [draft.briefs.get(one.start, "")], name) for one, name in sources
        ],
        "story": [_write_section(lines.STORY, _story_lines(draft, source), name) for source, name in sources],
        "ledger": list(_ledger_sections(draft, document)),
        "results": [_write_section(lines.RESULTS, tail.write_results(draft))],
        "tail": [_write_section(lines.TAIL, _tail_lines(draft, source), name) for source, name in sources],
        "related": [_write_section(lines.RELATED, _related_lines(draft))],
    }
    return {name: "\n\n".join(filter(None, texts)) for name, texts in parts.items()}
