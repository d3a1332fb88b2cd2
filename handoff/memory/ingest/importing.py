"""From a Handoff document into a stored agent, with no model call. Each source is a conversation."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from handoff.document import Document, Inherited, Rule, Source
from handoff.errors import InputError
from handoff.memory import blocks, names
from handoff.memory.consolidate.batches import CircleBatch, load_trunk, store_batch
from handoff.memory.db.schema import messages
from handoff.memory.ingest.conversation import Conversation, Ingested
from handoff.memory.ingest.drops import conversation_of, record_drops, sort_drops
from handoff.memory.ingest.identity import find_conversation
from handoff.memory.ingest.likeness import digest_message
from handoff.memory.ingest.preparing import HistoryToStore, SeedToStore, dump_redacted, separate_seeds
from handoff.memory.ingest.screening import drop_forgotten, may_tell_of_forgotten
from handoff.memory.ingest.tombstones import Tombstones, mark_message
from handoff.memory.log import keyed
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.stored import load_messages
from handoff.memory.log.stream import Transaction
from handoff.memory.names import People
from handoff.memory.recall.exporting import renumber_block
from handoff.messages import INHERITED, Message
from handoff.seed.compose import compose
from handoff.seed.drops import apply_some_drops
from handoff.seed.record import Record
from handoff.seed.request import SeedRequest
from handoff.summary.layers import renumber_nodes
from handoff.summary.redact import redact_history, redact_text
from handoff.summary.rules import rule_key
from handoff.summary.tree import Growth
from handoff.templates import Templates
from handoff.text import counted
from handoff.wrapper import inline

_SEED_BUDGET = 16_000


class _ScreenedSource(NamedTuple):
    """What a source brings to the conversation ``name``, and how many of its messages were ``forgotten``."""

    name: str
    said: list[Message]
    forgotten: int


def import_document(transaction: Transaction, document: Document, participants: People | None) -> Ingested:
    """Importing it again, or grown, adds only what is new."""
    circles = [names.people(source.participants) for source in document.sources]
    if participants is not None:
        if any(circles) and set(circles) != {participants}:
            raise InputError(
                "The document says whom each conversation was with. Name no participants for it."
            )
        circles = [participants] * len(circles)
    drops = sort_drops(transaction, document)
    tombstones, pairs = Tombstones.load(transaction), list(zip(document.sources, circles, strict=True))
    screened = [_screen_source(transaction, tombstones, document, *pair, drops.local) for pair in pairs]
    skipped = sum(one.forgotten for one in screened)
    # A drop holds the very text that it hides, so it is skipped if every source was forgotten.
    if any(one.said or not one.forgotten for one in screened):
        record_drops(transaction, drops)
    document = apply_some_drops(document, drops.local)
    if not skipped:
        _add_document_wide_facts(transaction, document, circles)

    added, warnings, numbers = 0, list[str](), dict[int, int]()
    for (source, people), (name, said, forgotten) in zip(pairs, screened, strict=True):
        conversation, size = Conversation(transaction, name, people), source.end - source.start
        if document.messages is None:
            warnings.append(_add_as_seed(conversation, document, source, is_forgotten=bool(forgotten)))
            continue
        own = source.inherited or Inherited()
        lineage = (source.lineage, *source.ancestors)
        seed = SeedToStore(lineage, own.pins, own.rules, own.ledger, place=len(said))
        history = HistoryToStore(said, [seed] if said and not forgotten else [], workspace=source.workspace)
        is_new_here = source.format != "store" and not conversation.exists
        if is_new_here and (log := _add_to_its_log(conversation, history, document, source)):
            added, warnings = added + log.added, [*warnings, *log.warnings]
            continue
        # A store that summarized a message has also taken it into its blocks, which come along.
        has_blocks = source.format == "store" and not skipped
        learned = _find_summarized_end(document, source) - source.start if has_blocks else 0
        result = conversation.store_new(history, learned)
        if result.added == size:
            _add_summaries(conversation, document, source)
        if len(said) == size:
            numbers |= dict(enumerate(conversation.numbers, source.start))
        added += result.added
        warnings += result.warnings
    if not skipped:
        _add_blocks(transaction, document, numbers)
    else:
        what = counted(skipped, "forgotten message") if document.messages else "what was forgotten"
        warnings.append(f"Skipped {what}, and the document's blocks and shared pins, which may quote it.")
    return Ingested(added, warnings=tuple(dict.fromkeys(warnings)))


def _add_to_its_log(
    conversation: Conversation, history: HistoryToStore, document: Document, source: Source
) -> Ingested | None:
    """If the agent has stored the very log that the document was made from, add only what that lacks."""
    transaction = conversation.transaction
    said = [message for message in history.said if message.speaker != INHERITED]  # A log's seeds are apart.
    history = replace(history, said=said, participants=conversation.participants)
    fit, name = find_conversation(transaction, history) or (None, "")
    if fit is None or not fit.continues:
        return None
    log = Conversation(transaction, name, None)
    result = Ingested() if fit.shared == len(said) else log.store_new(history)
    if len(said) == source.end - source.start == len(Conversation(transaction, name, None).stored):
        _add_summaries(log, document, source)
    return result


def _screen_source(
    transaction: Transaction,
    tombstones: Tombstones,
    document: Document,
    source: Source,
    people: People,
    drops: Sequence[str],
) -> _ScreenedSource:
    name = conversation_of(source)
    lineages = (source.lineage, *source.ancestors) if source.format == "store" else (source.lineage,)
    is_from_here = any(one.startswith(transaction.stream.lineage_prefixes) for one in lineages)
    if document.messages is None:
        tail = [message for at, message in document.tail.items() if source.start <= at < source.end]
        # What Handoff 0.1 forgot left no tombstone that a summary could be checked against.
        is_unsure = any(not event.data.get("covers_summaries") for event in transaction.events("forgotten"))
        is_own_past = is_from_here and bool(tombstones.digests)
        return _ScreenedSource(
            name, [], is_unsure or is_own_past or may_tell_of_forgotten(tombstones, source, tail)
        )

    given = document.messages[source.start : source.end]
    said, _ = redact_history(one for one in given if one.text or one.tool_calls)
    kept = drop_forgotten(tombstones, said, [name], people)
    empty = 0
    if drops:  # A message may have been forgotten as it was said, or as the drops left it.
        left = apply_some_drops(document.model_copy(update={"messages": tuple(kept)}), drops).messages or ()
        empty = sum(not (one.text or one.tool_calls) for one in left)
        kept = drop_forgotten(tombstones, [one for one in left if one.text or one.tool_calls], [name], people)
    if not is_from_here:
        return _ScreenedSource(name, kept, len(said) - len(kept) - empty)
    # An export runs a circle's conversations together, so here equal words alone make a message the same.
    stored = load_messages(transaction, messages.c.circle == names.digest(*people))
    known = Counter(digest_message(one.message) for one in stored)
    new = [one for one in _without_known(kept, known) if not tombstones.has("exported", mark_message(one))]
    name = f"handoff {names.digest(*map(digest_message, new))}"
    return _ScreenedSource(name, new, len(_without_known(said, known)) - len(new))


def _without_known(said: Sequence[Message], known: Counter[str]) -> list[Message]:
    left, new = known.copy(), []
    for message in said:
        left[digest := digest_message(message)] -= 1
        if left[digest] < 0:
            new.append(message)
    return new


def _add_document_wide_facts(transaction: Transaction, document: Document, circles: Sequence[People]) -> None:
    """Pins, rules and ledger entries that belong to no source or message."""
    inherited = [source.inherited for source in document.sources if source.inherited]
    claimed = {item for one in inherited for item in (*one.pins, *map(rule_key, one.rules))}
    pins = [pin for pin in document.pins if pin not in claimed]
    rules = [rule for rule in document.rules if rule.message is None and rule_key(rule) not in claimed]
    if document.sources[0].lineage.startswith(transaction.stream.lineage()):
        rules = []  # It has its own already, and a copy would outlast their withdrawal.
    is_stored = all(source.format == "store" for source in document.sources)
    ledger = [entry for entry in document.ledger if entry.message is None and not is_stored]
    if pins or rules or ledger:
        people = circles[0] if len(set(circles)) == 1 else ()  # It must not reach another source's people.
        text = f"summary: Imported from {inline(document.sources[0].name)} and others."
        notice = None if people in circles else Message(role="system", speaker=INHERITED, text=text)
        seed = SeedToStore((), pins, rules, ledger, notice)
        Conversation(transaction, "handoff", people).add_seeds([seed], time.time())


def _add_as_seed(conversation: Conversation, document: Document, source: Source, is_forgotten: bool) -> str:
    """One source of a summary-only document, and nothing of the others. Returns a warning."""
    if is_forgotten:
        return (
            f"The summary of {inline(source.name)} may tell of forgotten messages, and cannot be filtered. "
            "Import a document that has its messages, or use a new agent."
        )

    def is_own(number: int | None) -> bool:
        return number is not None and source.start <= number < source.end

    inherited = source.inherited or Inherited()
    part = {
        "sources": (source,),
        "pins": inherited.pins,
        "blocks": (),
        "rules": (*inherited.rules, *(rule for rule in document.rules if is_own(rule.message))),
        "ledger": (*inherited.ledger, *(entry for entry in document.ledger if is_own(entry.message))),
        "nodes": tuple(node for node in document.nodes if is_own(node.start)),
        "tail": {at: message for at, message in document.tail.items() if is_own(at)},
    }
    text = compose(Record(document.model_copy(update=part)), Templates(), SeedRequest(_SEED_BUDGET))[0].text
    _, seeds = separate_seeds([Message(role="user", text=text)], ())
    conversation.add_seeds(seeds, time.time(), is_summary=True)
    return (
        f"The document has no messages, so a seed of up to {_SEED_BUDGET:,} tokens was stored in their place."
    )


def _find_summarized_end(document: Document, source: Source) -> int:
    """The message up to which the source has real summaries, and not extracts."""
    end = source.start
    for node in sorted(document.nodes, key=lambda node: node.start):
        if not node.children and node.start == end < source.end and node.origin != "extracts":
            end = node.end
    return end


def _add_summaries(conversation: Conversation, document: Document, source: Source) -> None:
    """Its tree goes on the end of the circle's, if the conversation has its messages and no summary yet."""
    transaction, people = conversation.transaction, conversation.participants
    end = _find_summarized_end(document, source)
    own = [node for node in document.nodes if source.start <= node.start and node.end <= end]
    # A root that is empty or repeats the brief is left out. Later summaries build on its children.
    repeated = ("", *(brief.text for brief in source.briefs))
    own = [node for node in own if not (node.children and node.id == source.root and node.text in repeated)]
    is_whole = {node.id for node in own}.issuperset(child for node in own for child in node.children)
    circle = AgentScope(transaction).circle(names.digest(*people))
    if circle is None or not own or not is_whole:
        return
    trunk = load_trunk(transaction, circle.key, circle.summarized)
    here = messages.c.conversation == conversation.key, messages.c.circle == circle.key
    stored = load_messages(transaction, *here, order=[messages.c.number])[source.start - source.end :]
    if len(stored) < source.end - source.start or any(one.position is not None for one in stored):
        return
    batch = CircleBatch(circle, trunk, stored, ending=(), todos=(), is_last=True, epoch=transaction.epoch)
    shift = trunk.end - source.start
    nodes = [
        node.model_copy(update={"text": redact_text(node.text), "dropped": (), "inherits": ()})
        for node in renumber_nodes(own, shift, Counter(e=trunk.episodes, s=trunk.uppers))
    ]
    # The rules that a model pointed out cannot be found again in their messages.
    given = (rule for rule in document.rules if rule.message is not None)
    rules = [Rule(**dump_redacted(rule), message=(rule.message or 0) + shift) for rule in given]
    store_batch(transaction, batch, stored, Growth(nodes, rules), "imported", source.model)
    if stored[-1].at >= circle.latest or not circle.brief:  # An older brief is not the state now.
        briefs = [
            one.model_copy(update={"text": redact_text(one.text), "dropped": ()}) for one in source.briefs
        ]
        known = stored[: min(source.briefs_end or end, end) - source.start]
        store_batch(transaction, batch, known, Growth(briefs=tuple(briefs)), "imported", source.model)


def _add_blocks(transaction: Transaction, document: Document, numbers: Mapping[int, int]) -> None:
    """A block gains the lines that it never held, and loses those that their source has since corrected."""
    origin = document.sources[0].lineage[:12]
    for block in document.blocks:
        key = names.checked(block.key, "a block's key")
        versions = [event.data for event in blocks.load_versions(transaction, key)]
        old = versions[-1] if versions else blocks.UNWRITTEN
        held = {_uncited(line) for version in versions for line in version["text"].split("\n")}
        offered = keyed.make_storable(block.text, "A block")
        new = [
            renumber_block(line, numbers)
            for line in offered.split("\n")
            if not line or _uncited(line) not in held
        ]
        if not any(new):
            continue
        before = next((one["offered"] for one in reversed(versions) if one.get("origin") == origin), "")
        corrected = set(_uncited(before).split("\n")) - {"", *_uncited(offered).split("\n")}
        kept = [line for line in old["text"].split("\n") if _uncited(line) not in corrected]
        text = keyed.make_storable("\n".join([*kept, *new]).strip("\n"), "A block")
        # If either side's lines were private, the block is.
        is_shared = key == names.PERSONA or (block.shared and (old["shared"] or not versions))
        settings = {"shared": is_shared, "limit": max(old["limit"], len(text))}
        # Only lines that the block holds are noted, so that forgetting finds every copy of one.
        now_held = set(_uncited(text).split("\n"))
        taken = [line for line in offered.split("\n") if _uncited(line) in now_held]
        keyed.put(transaction, "block", key, text=text, origin=origin, offered="\n".join(taken), **settings)


def _uncited(text: str) -> str:
    return renumber_block(text, {})
