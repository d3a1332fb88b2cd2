"""From a stored agent to a Handoff document, with no model call."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from handoff.document import Document, Entry, Inherited, Node, Rule, Source
from handoff.errors import InputError
from handoff.memory import blocks
from handoff.memory.consolidate.tree import cut_episodes
from handoff.memory.db.schema import messages, nodes
from handoff.memory.learn import facts
from handoff.memory.log import rules_and_pins
from handoff.memory.log.audience import Circle, View
from handoff.memory.log.stored import load_messages, load_nodes
from handoff.memory.log.stream import Stream
from handoff.memory.recall.banks.episodic import brief_of
from handoff.messages import Message
from handoff.summary.extracts import extracts
from handoff.summary.inherit import Heritage
from handoff.summary.layers import make_node
from handoff.summary.ledger import build_ledger
from handoff.summary.merge import merge
from handoff.summary.rules import find_rules
from handoff.summary.writer import Summary
from handoff.tail import keep_tail
from handoff.text import counted, normal
from handoff.wrapper import inline

_EPISODE_TOKENS, _EXTRACT_TOKENS = 3000, 200


def to_document(view: View) -> Document:
    """Each circle is a source. Extracts stand in for the summaries that are not yet written."""
    agent = view.transaction.stream.name
    if not view.transaction.exists:
        raise InputError(f"The store has no agent {agent!r}. See `handoff agents`.")
    numbers: list[int] = []
    documents = [_of_circle(view, circle, numbers) for circle in reversed(view.circles)]
    document = merge(documents) if documents else _without_messages(view.transaction.stream)
    places = {number: place for place, number in enumerate(numbers)}
    waiting = sum(circle.messages - circle.summarized for circle in view.circles)
    warning = f"Extracts stand in for {counted(waiting, 'message')} not yet summarized. Consolidate first."
    found = tuple(
        one.model_copy(update={"text": recite(one.text, places)}) for one in blocks.visible(view)[0]
    )
    return document.model_copy(update={"blocks": found, "warnings": (warning,) if waiting else ()})


def _without_messages(agent: Stream) -> Document:
    """For the blocks alone. A document needs a message, so it gets an empty system prompt."""
    source = Source(
        name=inline(agent.name)[:60],
        format="store",
        lineage=agent.lineage(),
        start=0,
        end=1,
        root="e1",
        model="",
    )
    root = make_node("e1", range(1), Summary("", "verbatim"), ())
    return Document(sources=(source,), nodes=(root,), tail={}, messages=(Message(role="system"),))


def recite(block: str, numbers: Mapping[int, int]) -> str:
    """A block whose facts cite their messages by other numbers, or not at all where there is none."""

    def line(text: str) -> str:
        if (fact := facts.parse(text)) is None:
            return text
        if fact.message in numbers:
            return replace(fact, message=numbers[fact.message]).line
        return text.rpartition(" [m")[0]

    return "\n".join(map(line, block.split("\n")))


def _of_circle(view: View, circle: Circle, numbers: list[int]) -> Document:
    """The store's numbers for its messages are added to ``numbers``."""
    transaction, own = view.transaction, messages.c.circle == circle.key
    stored = load_messages(transaction, own, messages.c.position.is_not(None), order=[messages.c.position])
    said = [one.message for one in stored]
    numbers += [one.number for one in stored]
    order = [nodes.c.layer, nodes.c.start]
    tree = [one.node for one in load_nodes(transaction, nodes.c.circle == circle.key, order=order)]
    count = Counter(node.id[0] for node in tree)
    for episode in cut_episodes(
        load_messages(transaction, own, messages.c.position.is_(None)), _EPISODE_TOKENS
    ):
        start = len(said)
        said += [one.message for one in episode.messages]
        numbers += [one.number for one in episode.messages]
        summary, count["e"] = Summary(extracts(episode.text, _EXTRACT_TOKENS), "extracts"), count["e"] + 1
        tree.append(
            make_node(f"e{count['e']}", range(start, len(said)), summary, [m.date for m in said[start:]])
        )
    tree = renumbered(_with_a_root(tree))

    def kept(kind: rules_and_pins.Kind) -> list[dict[str, list[object]]]:
        return rules_and_pins.load(transaction.connection, transaction.id, [circle.key], kind)

    agent, brief, legacies = transaction.stream.name, brief_of(view, circle), kept("heritage")
    heritage = Heritage(ledger=[Entry.model_validate(entry) for one in legacies for entry in one["ledger"]])
    places = {normal(rule.text): rule.message for rule in find_rules([*said, Message(role="assistant")])}
    rules = [
        rule.model_copy(update={"message": places.get(normal(rule.text))})
        for rule in map(Rule.model_validate, kept("rule"))
    ]
    inherited = Inherited(
        pins=tuple(map(str, kept("pin"))),
        rules=tuple(rule for rule in rules if rule.message is None),
        ledger=tuple(heritage.ledger),
    )
    source = Source(
        name=inline(f"{agent} with {', '.join(circle.participants)}" if circle.participants else agent)[:60],
        format="store",
        lineage=transaction.stream.lineage(circle.participants),
        ancestors=tuple(dict.fromkeys(str(name) for one in legacies for name in one["lineage"])),
        start=0,
        end=len(said),
        root=tree[-1].id,
        brief=brief.get("text", ""),
        brief_dropped=tuple(brief.get("dropped", ())),
        system="\n\n".join(dict.fromkeys(message.text for message in said if message.is_system_prompt)),
        model=brief.get("model", ""),
        participants=circle.participants,
        inherited=None if inherited == Inherited() else inherited,
    )
    return Document(
        sources=(source,),
        pins=inherited.pins,
        rules=tuple(rules),
        ledger=tuple(build_ledger(said, heritage)),
        nodes=tuple(tree),
        tail=keep_tail(said),
        messages=tuple(said),
    )


def _with_a_root(tree: list[Node]) -> list[Node]:
    """A stored tree has several tops. They get a root without text, which a seed always opens."""
    children = {name for node in tree for name in node.children}
    tops = sorted((node for node in tree if node.id not in children), key=lambda node: node.start)
    if len(tops) == 1:
        return tree
    dates = [date for top in tops for date in (top.first_date, top.last_date)]
    return [*tree, make_node("s0", range(tops[-1].end), Summary("", "verbatim"), dates, tops)]


def renumbered(tree: Sequence[Node], shift: int = 0, count: Counter[str] | None = None) -> list[Node]:
    """The nodes, ``shift`` positions later, with names that go on from ``count`` without gaps."""
    count, renamed, found = count or Counter(), dict[str, str](), []
    for node in tree:
        count[node.id[0]] += 1
        renamed[node.id] = f"{node.id[0]}{count[node.id[0]]}"
        place = {"start": node.start + shift, "end": node.end + shift}
        children = tuple(renamed[name] for name in node.children)
        found.append(node.model_copy(update=place | {"id": renamed[node.id], "children": children}))
    return found
