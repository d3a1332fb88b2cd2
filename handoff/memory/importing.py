"""From a Handoff document into a stored agent, with no model call."""

from collections import Counter
from collections.abc import Mapping, Sequence

from sqlalchemy import select

from handoff.document import Document, Source
from handoff.memory import blocks, incoming, names, notes
from handoff.memory.audience import View
from handoff.memory.exporting import recite, renumbered
from handoff.memory.incoming import Legacy
from handoff.memory.intake import Conversation, Ingested
from handoff.memory.log import Transaction
from handoff.memory.names import People
from handoff.memory.schema import messages
from handoff.memory.stored import load_messages
from handoff.memory.work import load_trunk
from handoff.messages import INHERITED, Message
from handoff.seed.compose import compose
from handoff.seed.index import Index
from handoff.summary.redact import redact, redact_text
from handoff.templates import Templates
from handoff.wrapper import inline, unwrap

_SEED_BUDGET = 16_000


def from_document(transaction: Transaction, document: Document, participants: People | None) -> Ingested:
    """Each source is a conversation. Importing it again, or grown, adds only what is new."""
    circles = [
        names.people(one.participants) if participants is None else participants for one in document.sources
    ]
    # What belongs to no one source must not reach the people of another.
    common = Conversation(transaction, "handoff", circles[0] if len(set(circles)) == 1 else ())
    if document.messages is None:
        _add_blocks(transaction, document, {})
        return Ingested(warnings=tuple(_add_as_a_seed(common, document)))
    _add_inherited(common, document, needs_a_notice=common.participants not in circles)

    added, warnings, numbers = 0, list[str](), dict[int, int]()
    for source, people in zip(document.sources, circles, strict=True):
        said = [redact(message) for message in document.messages[source.start : source.end]]
        name = f"handoff {source.lineage} {source.name}"
        if source.lineage.startswith(names.lineage(transaction.stream.name)):
            said = _not_stored(transaction, people, said)
            name = f"handoff {names.digest(*map(incoming.digest, said))}"
        first, ancestry = transaction.last_number + 1, Legacy((source.lineage, *source.ancestors), (), (), ())
        result = Conversation(transaction, name, people).ingest(said, [ancestry], is_import=True)
        if result.added == source.end - source.start:
            _add_summaries(transaction, people, document, source, first)
            numbers |= {place: number for number, place in enumerate(range(source.start, source.end), first)}
        added += result.added
        warnings += result.warnings
    _add_blocks(transaction, document, numbers)
    return Ingested(added, warnings=tuple(warnings))


def _add_inherited(conversation: Conversation, document: Document, needs_a_notice: bool) -> None:
    """What the messages show is found again from them. Only the rest is carried as data."""
    rules = [rule for rule in document.rules if rule.message is None]
    ledger = [entry for entry in document.ledger if entry.message is None]
    if document.pins or rules or ledger:
        text = f"summary: Imported from {inline(document.sources[0].name)} and others."
        notice = Message(role="system", speaker=INHERITED, text=text) if needs_a_notice else None
        conversation.append([], [Legacy((), document.pins, rules, ledger, notice)])


def _add_as_a_seed(conversation: Conversation, document: Document) -> list[str]:
    seed = unwrap(
        compose(Index(document.model_copy(update={"blocks": ()})), Templates(), _SEED_BUDGET)[0].text
    )
    assert seed is not None
    conversation.append([], [incoming.legacy_of(seed)])
    return [
        f"The document has no messages, so a seed of up to {_SEED_BUDGET:,} tokens was stored in their place."
    ]


def _not_stored(transaction: Transaction, people: People, said: Sequence[Message]) -> list[Message]:
    """For a document that came from this very agent."""
    query = select(messages.c.digest).where(
        transaction.own(messages), messages.c.circle == names.digest(*people)
    )
    known, new = Counter(transaction.connection.scalars(query)), []
    for message in said:
        known[digest := incoming.digest(message)] -= 1
        new += [message] * (known[digest] < 0)
    return new


def _add_summaries(
    transaction: Transaction, people: People, document: Document, source: Source, first: int
) -> None:
    """Its tree goes on the end of the circle's. Extracts are left for the model."""
    own = [node for node in document.nodes if source.start <= node.start and node.end <= source.end]
    episodes = sorted((node for node in own if not node.children), key=lambda node: node.start)
    end = source.start
    for episode in episodes:
        if episode.origin == "extracts" or episode.start != end:
            break
        end = episode.end
    own = [node for node in own if node.end <= end and (node.text or not node.children)]
    circle = View(transaction).circle(names.digest(*people))
    if (
        circle is None
        or not own
        or not {c for node in own for c in node.children} <= {node.id for node in own}
    ):
        return
    trunk, topic = load_trunk(transaction, circle.key, circle.summarized), names.circle_topic(people)
    ats = [
        one.at for one in load_messages(transaction, messages.c.number >= first, order=[messages.c.number])
    ]
    data = []
    for node in renumbered(own, trunk.end - source.start, Counter(e=trunk.episodes, s=trunk.uppers)):
        span = range(node.start - trunk.end, node.end - trunk.end)
        node = node.model_copy(update={"text": redact_text(node.text), "dropped": (), "inherits": ()})
        data.append(
            {"participants": people, "node": node.model_dump(exclude_defaults=True), "at": ats[span[-1]]}
            | {"messages": [] if node.children else [first + at for at in span], "recipe": "imported"}
        )
    transaction.record(topic, "summary", *data)
    if source.brief:
        brief = {"participants": people, "text": redact_text(source.brief), "model": source.model}
        transaction.record(topic, "brief", brief)


def _add_blocks(transaction: Transaction, document: Document, numbers: Mapping[int, int]) -> None:
    """A block that the agent has already keeps its text, and gains the lines that it lacks."""
    for block in document.blocks:
        key = names.checked(block.key, "a block's key")
        old = notes.get(transaction, "block", key) or {"text": "", "limit": blocks.DEFAULT_LIMIT}
        had = set(recite(old["text"], {}).split("\n"))
        new = [
            recite(line, numbers)
            for line in block.text.split("\n")
            if not line or recite(line, {}) not in had
        ]
        text = notes.storable("\n".join([old["text"], *new]).strip("\n"), "A block")
        if text != old["text"]:
            is_shared = key == names.PERSONA or (block.shared and old.get("shared", True))
            notes.put(
                transaction, "block", key, text=text, shared=is_shared, limit=max(old["limit"], len(text))
            )
