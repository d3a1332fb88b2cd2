"""From a Handoff document into a stored agent, with no model call."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from handoff.document import Document, Inherited, Source
from handoff.errors import InputError
from handoff.memory import blocks, names
from handoff.memory.consolidate.batches import load_trunk
from handoff.memory.db.schema import messages
from handoff.memory.ingest import preparing
from handoff.memory.ingest.conversation import Conversation, Ingested
from handoff.memory.ingest.seeds import SeedToStore, without_seeds
from handoff.memory.ingest.tombstones import Tombstones
from handoff.memory.log import notes
from handoff.memory.log.audience import View
from handoff.memory.log.stored import load_messages
from handoff.memory.log.stream import Transaction
from handoff.memory.names import People
from handoff.memory.recall.exporting import recite
from handoff.messages import INHERITED, Message
from handoff.seed.compose import compose
from handoff.seed.record import Record
from handoff.seed.request import SeedRequest
from handoff.summary.layers import renumber_nodes
from handoff.summary.redact import redact_history, redact_text
from handoff.templates import Templates
from handoff.text import counted
from handoff.wrapper import inline

_SEED_BUDGET = 16_000


def from_document(transaction: Transaction, document: Document, participants: People | None) -> Ingested:
    """Each source is a conversation. Importing it again, or grown, adds only what is new."""
    circles = [names.people(source.participants) for source in document.sources]
    if participants is not None:
        if any(circles) and set(circles) != {participants}:
            raise InputError(
                "The document says whom each conversation was with. Name no participants for it."
            )
        circles = [participants] * len(circles)
    # What belongs to no one source must not reach the people of another.
    common = Conversation(transaction, "handoff", circles[0] if len(set(circles)) == 1 else ())
    pairs = zip(document.sources, circles, strict=True)
    arrivals = [_read_source(transaction, document, source, people) for source, people in pairs]
    skipped = sum(arrival.forgotten for arrival in arrivals)
    # A drop spells out its text, so it comes only with a message that it could hide.
    if document.drops and (not skipped or any(arrival.said for arrival in arrivals)):
        transaction.record("owner", "amendment", {"participants": (), "pins": (), "drops": document.drops})
    if document.messages is None:
        _add_blocks(transaction, document, {})
        return Ingested(warnings=tuple(_add_as_a_seed(common, document)))
    if not skipped:
        _add_unclaimed(common, document, needs_a_notice=common.participants not in circles)

    added, warnings, numbers = 0, list[str](), dict[int, int]()
    for source, people, (name, said, forgotten) in zip(document.sources, circles, arrivals, strict=True):
        own = source.inherited or Inherited()
        seed = SeedToStore(
            (source.lineage, *source.ancestors), own.pins, own.rules, own.ledger, place=len(said)
        )
        first = transaction.last_number + 1
        conversation = Conversation(transaction, name, people)
        # A store that summarized a message has also taken it into its blocks, which come along.
        learned = _summarized(document, source) - source.start if source.format == "store" else 0
        learned = 0 if skipped else min(learned, len(said))
        result = conversation.ingest(said, [seed] if said and not forgotten else [], learned)
        if result.added == source.end - source.start:
            _add_summaries(transaction, people, document, source, first)
        if len(said) == source.end - source.start:
            numbers |= dict(enumerate(conversation.numbers, source.start))
        added += result.added
        warnings += result.warnings
    if skipped:
        warnings.append(
            f"Skipped {counted(skipped, 'forgotten message')}, "
            "and the document's blocks and shared pins, which may quote them."
        )
    else:
        _add_blocks(transaction, document, numbers)
    return Ingested(added, warnings=tuple(warnings))


class _Arrival(NamedTuple):
    """What one source brings: its conversation's name, its messages, and how many more were forgotten."""

    name: str
    said: list[Message]
    forgotten: int


def _read_source(transaction: Transaction, document: Document, source: Source, people: People) -> _Arrival:
    given = (document.messages or ())[source.start : source.end]
    said, _ = redact_history(one for one in given if one.text or one.tool_calls)
    name, tombstones = f"handoff {source.lineage} {source.name}", Tombstones.load(transaction)
    kept = tombstones.filter(said, [name], people)
    lineages = (source.lineage, *(source.ancestors if source.format == "store" else ()))
    if not any(one.startswith(transaction.stream.own_lineages) for one in lineages):
        return _Arrival(name, kept, len(said) - len(kept))
    new = _not_stored(transaction, people, kept)
    if source.lineage.startswith(transaction.stream.own_lineages):
        new = tombstones.filter_own(new)
    forgotten = len(_not_stored(transaction, people, said)) - len(new) if tombstones.digests else 0
    return _Arrival(f"handoff {names.digest(*map(preparing.digest, new))}", new, forgotten)


def _add_unclaimed(conversation: Conversation, document: Document, needs_a_notice: bool) -> None:
    """The pins and inherited data of no one source. What the messages show is found again from them."""
    claimed = {pin for source in document.sources if source.inherited for pin in source.inherited.pins}
    pins = [pin for pin in document.pins if pin not in claimed]
    is_stored = all(source.format == "store" for source in document.sources)
    rules = [rule for rule in document.rules if rule.message is None and not is_stored]
    ledger = [entry for entry in document.ledger if entry.message is None and not is_stored]
    if pins or rules or ledger:
        text = f"summary: Imported from {inline(document.sources[0].name)} and others."
        notice = Message(role="system", speaker=INHERITED, text=text) if needs_a_notice else None
        conversation.inherit([SeedToStore((), pins, rules, ledger, notice)], time.time())


def _add_as_a_seed(conversation: Conversation, document: Document) -> list[str]:
    record = Record(document.model_copy(update={"blocks": ()}))
    seed, _ = compose(record, Templates(), SeedRequest(_SEED_BUDGET))
    conversation.inherit(without_seeds([Message(role="user", text=seed.text)], ())[1], time.time())
    return [
        f"The document has no messages, so a seed of up to {_SEED_BUDGET:,} tokens was stored in their place."
    ]


def _not_stored(transaction: Transaction, people: People, said: Sequence[Message]) -> list[Message]:
    """For a document that came from this very agent, or from one that inherited from it."""
    stored = load_messages(transaction, messages.c.circle == names.digest(*people))
    known, new = Counter(preparing.digest(one.message) for one in stored), []
    for message in said:
        known[digest := preparing.digest(message)] -= 1
        new += [message] * (known[digest] < 0)
    return new


def _summarized(document: Document, source: Source) -> int:
    """The message up to which the source has real summaries, and not extracts."""
    end = source.start
    for node in sorted(document.nodes, key=lambda node: node.start):
        if not node.children and node.start == end < source.end and node.origin != "extracts":
            end = node.end
    return end


def _add_summaries(
    transaction: Transaction, people: People, document: Document, source: Source, first: int
) -> None:
    """Its tree goes on the end of the circle's. Extracts are left for the model."""
    own = [node for node in document.nodes if source.start <= node.start and node.end <= source.end]
    end = _summarized(document, source)
    # A root over several tops only repeats the brief, and the circle's tree grows on from those tops.
    own = [
        node
        for node in own
        if node.end <= end
        and not (
            node.children
            and node.id == source.root
            and node.text in ("", *(one.text for one in source.briefs))
        )
    ]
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
    for node in renumber_nodes(own, trunk.end - source.start, Counter(e=trunk.episodes, s=trunk.uppers)):
        span = range(node.start - trunk.end, node.end - trunk.end)
        node = node.model_copy(update={"text": redact_text(node.text), "dropped": (), "inherits": ()})
        data.append(
            {"participants": people, "node": node.model_dump(exclude_defaults=True), "at": ats[span[-1]]}
            | {"messages": [] if node.children else [first + at for at in span], "recipe": "imported"}
        )
    transaction.record(topic, "summary", *data)
    if source.briefs and (ats[-1] >= circle.latest or not circle.brief):  # An older one is not the state now.
        briefs = [one.model_dump() | {"text": redact_text(one.text), "dropped": ()} for one in source.briefs]
        known = min(source.briefs_end or source.end, end) - source.start
        data_of_briefs = {"briefs": briefs, "end": trunk.end + known, "model": source.model}
        transaction.record(topic, "brief", {"participants": people} | data_of_briefs)


def _add_blocks(transaction: Transaction, document: Document, numbers: Mapping[int, int]) -> None:
    """A block gains the lines that it never held, and loses those that their source has since corrected."""
    origin = document.sources[0].lineage[:12]
    for block in document.blocks:
        key = names.checked(block.key, "a block's key")
        versions = [event.data for event in blocks.history(transaction, key)]
        old: dict[str, Any] = versions[-1] if versions else {"text": "", "limit": blocks.DEFAULT_LIMIT}
        held = {line for version in versions for line in _bare(version["text"])}
        offered = notes.storable(block.text, "A block")
        new = [
            recite(line, numbers) for line in offered.split("\n") if not line or _bare(line)[0] not in held
        ]
        if not any(new):
            continue
        before = next((one["offered"] for one in reversed(versions) if one.get("origin") == origin), "")
        dropped = set(_bare(before)) - {"", *_bare(offered)}
        kept = [line for line in old["text"].split("\n") if _bare(line)[0] not in dropped]
        text = notes.storable("\n".join([*kept, *new]).strip("\n"), "A block")
        # If either side's lines were private, the block is.
        is_shared = key == names.PERSONA or (block.shared and old.get("shared", True))
        limit = max(old["limit"], len(text))
        notes.put(
            transaction,
            "block",
            key,
            text=text,
            shared=is_shared,
            limit=limit,
            origin=origin,
            offered=offered,
        )


def _bare(text: str) -> list[str]:
    return recite(text, {}).split("\n")
