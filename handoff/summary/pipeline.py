"""The whole export, from a history to a document."""

import asyncio
from collections.abc import Sequence
from itertools import accumulate, count

from handoff.document import Document, Entry, Node, Rule, Usage
from handoff.errors import InputError
from handoff.messages import History, Message
from handoff.summary.assemble import assemble
from handoff.summary.briefs import Revisable
from handoff.summary.cut import cut_episodes
from handoff.summary.intake import Intake, group_members, take_in
from handoff.summary.ledger import entries_in, todo_list
from handoff.summary.lineage import lineage_of, states_of
from handoff.summary.options import Progress
from handoff.summary.rules import add_rules, update_rules
from handoff.summary.tree import Grower, Growth, Trunk, count_nodes, episode_material
from handoff.summary.view import named_people
from handoff.summary.writer import TIMED_OUT, Writer, together
from handoff.text import counted

_STATES_KEPT = 2000
_NOTHING = Message(role="system", speaker="handoff", text="Nothing followed the seed.")


async def build_document(
    history: History,
    writer: Writer,
    name: str,
    pins: Sequence[str] = (),
    progress: Progress | None = None,
    is_named: bool = False,
) -> Document:
    """A name that the user chose (``is_named``) is part of the lineage. A file's name is not."""
    whole = await asyncio.to_thread(take_in, history.messages)
    if not whole.items:
        raise InputError("The history has no messages. Export it once the agent has done something.")
    intake = whole.since_seed() if writer.mode.is_report else whole
    messages, seeds = intake.messages or [_NOTHING], intake.seeds
    ancestry = {number: seed.lineage for number, seed in whole.seeds.items()}
    lineage, states = lineage_of(whole.messages, name if is_named else None, ancestry), states_of(messages)

    # Code does its part while the model does its own.
    facts = asyncio.create_task(asyncio.to_thread(_find_facts, intake))
    growth = await _write_summaries(writer, Revisable(lineage, messages, states), progress)
    entries, rules = await facts

    document = assemble(
        dict(enumerate(messages)),
        [_with_ancestry(node, intake) for node in growth.nodes],
        growth.briefs,
        entries,
        add_rules(rules, growth.rules, group_members(messages)),
        pins=[*(pin for seed in seeds.values() for pin in seed.pins), *pins],
        blocks=[block for seed in seeds.values() for block in seed.blocks],
        name=name,
        format=history.format,
        lineage=lineage,
        ancestors=tuple(dict.fromkeys(one for line in ancestry.values() for one in line)),
        states="".join(states[-_STATES_KEPT:]),
        is_report=writer.mode.is_report,
        workspace=history.workspace,
        model=writer.client.name,
    )
    usage = usage_of(writer).model_copy(update={"masked": whole.masked})
    return document.model_copy(
        update={"usage": usage, "warnings": (*history.warnings, *fault_warnings(growth))}
    )


async def write_notes_ahead(history: History, writer: Writer) -> None:
    """Put the notes on each finished episode into the cache, where a later export finds them."""
    messages = (await asyncio.to_thread(take_in, history.messages)).messages
    episodes = (await asyncio.to_thread(cut_episodes, messages, writer))[:-1]
    starts = accumulate((len(episode.messages) for episode in episodes), initial=0)
    await together(
        writer.summarize("episode", episode_material(episode, start, writer))
        for episode, start in zip(episodes, starts, strict=False)
    )


async def _write_summaries(writer: Writer, history: Revisable, progress: Progress | None) -> Growth:
    episodes = await asyncio.to_thread(cut_episodes, history.messages, writer)
    done, total = count(), count_nodes(len(episodes), writer.sizes.fan_in) + 1  # The briefs count as one.

    def tick(_: Node | None = None) -> None:
        if progress:
            progress(next(done), total)

    tick()
    grower = Grower(writer, Trunk(), episodes, tick)
    growth = await grower.grow(dict(enumerate(history.messages)), todo_list(history.messages), history)
    tick()
    writer.require_a_usable_reply()
    writer.remember_failures()
    return growth


def _find_facts(intake: Intake) -> tuple[list[Entry], list[Rule]]:
    seeds, messages = intake.seeds.values(), intake.messages
    numbered, has_agent = dict(enumerate(messages)), len(named_people(messages)) < 2
    entries = [*(entry for seed in seeds for entry in seed.ledger), *entries_in(numbered, has_agent)]
    members = group_members(messages)
    participants = {number: one.who for number, one in numbered.items() if one.who in members}
    inherited = [rule for seed in seeds for rule in seed.rules]
    return entries, update_rules(inherited, numbered if has_agent else {}, participants)


def _with_ancestry(node: Node, intake: Intake) -> Node:
    items = () if node.children else intake.items[node.start : node.end]
    lineages = tuple(name for item in items if not isinstance(item, Message) for name in item.lineage)
    return node.model_copy(update={"inherits": lineages}) if lineages else node


def usage_of(writer: Writer) -> Usage:
    client = writer.client
    return Usage(
        calls=client.calls,
        cached=writer.cached,
        input_tokens=client.input_tokens,
        output_tokens=client.output_tokens,
        cost=client.spent,
    )


def fault_warnings(growth: Growth, flag: str = "--retry-degraded") -> list[str]:
    warnings, faults = [], growth.faults
    for reason in sorted(set(faults.values())):
        names = sorted(
            (name for name in faults if faults[name] == reason), key=lambda name: (len(name), name)
        )
        listed = ", ".join(names[:8]) + (", …" if len(names) > 8 else "")
        cure = "Export again to finish." if reason == TIMED_OUT else f"{flag} asks the model again."
        how_many = counted(len(names), "summary", "summaries")
        warnings.append(f"{how_many} fell back to extracts ({listed}): the reply was {reason}. {cure}")
    if growth.brief_fault:
        warnings.append(f"There is no brief: the reply was {growth.brief_fault}.")
    return warnings
