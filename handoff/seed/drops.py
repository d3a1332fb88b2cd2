"""Keeping what its owner dropped out of a document's seeds."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from pydantic import JsonValue

from handoff.document import Document, Inherited, Rule
from handoff.messages import Message, ToolCall, Workspace
from handoff.text import without_bold

_LABEL_OF_A_LIST = re.compile(r"^([^\W\d][^.:\n]{0,39}:) (?=.*\n[-*•] )", re.MULTILINE)


def _fold(text: str) -> str:
    return " ".join(text.casefold().split())


@lru_cache
def _drop_pattern(drop: str) -> re.Pattern[str]:
    drop = _fold(without_bold(drop))
    return re.compile(r"(?<!\d)" * drop[:1].isdigit() + re.escape(drop) + r"(?!\d)" * drop[-1:].isdigit())


def holds_any(text: str, drops: Iterable[str]) -> bool:
    """In any case or spacing, but not as a part of a longer number.

    A drop may have been copied from a seed, which quotes text without its bold marks.
    """
    forms = {_fold(one) for one in {text, without_bold(text)}}
    return any(_drop_pattern(drop).search(form) for drop in drops for form in forms)


def keep_drops_apart(documents: Sequence[Document]) -> list[Document]:
    """For a merge. A drop corrects one history and its heirs, so it is applied now unless all share it."""

    def drops_for(document: Document) -> set[str]:
        family = {name for source in document.sources for name in (source.lineage, *source.ancestors)}
        related = (one for one in documents if family.issuperset(source.lineage for source in one.sources))
        return {drop for one in related for drop in one.drops}

    own = list(map(drops_for, documents))
    common = set.intersection(*own)
    return [apply_some_drops(one, drops - common) for one, drops in zip(documents, own, strict=True)]


def apply_some_drops(document: Document, drops: Collection[str]) -> Document:
    """The document without each line that holds one of ``drops``. It keeps its other drops as data."""
    if not drops:
        return document
    others = tuple(drop for drop in document.drops if drop not in drops)
    applied = without_drops(document.model_copy(update={"drops": tuple(drops)}))
    return applied.model_copy(update={"drops": others})


def without_drops(document: Document) -> Document:
    """The document without each line that holds one of its ``drops``."""

    def holds(text: str) -> bool:
        return holds_any(text, document.drops)

    def keep(text: str) -> str:
        if not holds(text):
            return text
        rest = "\n".join(line for line in text.split("\n") if not holds(line))
        return "" if holds(rest) else rest  # A drop may run over a line break.

    def keep_brief(text: str) -> str:
        """A list keeps its label, without which a dead end would stand under the heading before."""
        return keep(_LABEL_OF_A_LIST.sub("\\1\n", text)) if holds(text) else text

    def keep_value(value: JsonValue) -> JsonValue:
        if isinstance(value, dict):
            return {name: keep_value(item) for name, item in value.items()}
        if isinstance(value, list):
            return list(map(keep_value, value))
        return keep(value) if isinstance(value, str) else None if holds(str(value)) else value

    def keep_call(call: ToolCall) -> ToolCall:
        changes = {"arguments": keep_value(call.arguments), "result": call.result and keep(call.result)}
        return call.model_copy(update=changes)

    def keep_message(message: Message) -> Message:
        calls = tuple(keep_call(call) for call in message.tool_calls if not holds(call.name))
        return message.model_copy(update={"text": keep(message.text), "tool_calls": calls})

    def keep_workspace(place: Workspace) -> Workspace:
        stated = {name: None for name, text in place if isinstance(text, str) and holds(text)}
        files = place.uncommitted and tuple(path for path in place.uncommitted if not holds(path))
        return place.model_copy(update=stated | {"uncommitted": files})

    def keep_rule(rule: Rule) -> Rule:
        """Dropping a withdrawal puts its rule back in force."""
        in_force = {"withdrawal": None, "withdrawal_date": None}
        return rule.model_copy(update=in_force) if holds(rule.withdrawal or "") else rule

    def keep_facts(holder: Document | Inherited) -> dict[str, object]:
        entries = (entry for entry in holder.ledger if not holds(entry.text))
        return {
            "rules": tuple(keep_rule(one) for one in holder.rules if not holds(one.text)),
            "ledger": tuple(entry.model_copy(update={"note": keep(entry.note)}) for entry in entries),
        }

    sources = tuple(
        source.model_copy(
            update={
                "briefs": tuple(
                    one.model_copy(update={"text": keep_brief(one.text)}) for one in source.briefs
                ),
                "system": keep(source.system),
                "workspace": source.workspace and keep_workspace(source.workspace),
                "inherited": (own := source.inherited) and own.model_copy(update=keep_facts(own)),
            }
        )
        for source in document.sources
    )
    changes = keep_facts(document) | {
        "drops": (),
        "sources": sources,
        "blocks": tuple(one.model_copy(update={"text": keep(one.text)}) for one in document.blocks),
        "nodes": tuple(node.model_copy(update={"text": keep(node.text)}) for node in document.nodes),
        "tail": {number: keep_message(message) for number, message in document.tail.items()},
        "messages": document.messages and tuple(map(keep_message, document.messages)),
    }
    return document.model_copy(update=changes)
