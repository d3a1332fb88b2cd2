"""Reading what people have said that their blocks have not taken in."""

from collections.abc import Sequence

from sqlalchemy import true

from handoff.memory import names
from handoff.memory.blocks import UNWRITTEN
from handoff.memory.consolidate.batches import BATCH, not_after
from handoff.memory.db.schema import messages, nodes
from handoff.memory.learn import facts
from handoff.memory.learn.lesson import Lesson, Utterance, find_own_notes
from handoff.memory.log import keyed
from handoff.memory.log.stored import Stored, load_messages, load_nodes, load_with_neighbours
from handoff.memory.log.stream import Transaction


def list_people_to_learn_about(transaction: Transaction) -> list[str]:
    query = "SELECT DISTINCT person FROM handoff_messages WHERE unlearned = true AND stream = :stream"
    return sorted(transaction.rows().run(query).scalars())


def load_lesson(
    transaction: Transaction, person: str, up_to: int, limit: int | None = BATCH
) -> Lesson | None:
    own = (messages.c.unlearned == true(), messages.c.person == person, not_after(up_to))
    if not (spoken := load_messages(transaction, *own, limit=limit)):
        return None
    noted: dict[int, str] = {}
    for circle, participants in {(one.circle, one.participants) for one in spoken}:
        transaction.stream.require("read", names.circle_topic(participants))
        noted |= _load_notes(transaction, [one for one in spoken if one.circle == circle])
    transaction.stream.require("write", keyed.topic("block", person))
    block = keyed.get(transaction, "block", person) or UNWRITTEN
    cited = load_messages(transaction, messages.c.number.in_(facts.cited(block["text"])))
    asked = _load_questions(transaction, spoken)
    said = [
        Utterance(
            one.number, one.message.time, one.message.text, asked.get(one.id, ""), noted.get(one.number, "")
        )
        for one in spoken
    ]
    when = {one.number: one.message.time for one in cited if one.message.time}
    name = spoken[-1].message.who.removesuffix(f" ({person})")
    return Lesson(name, block["text"], block["limit"], said, when, block["shared"])


def _load_notes(transaction: Transaction, spoken: Sequence[Stored]) -> dict[int, str]:
    """What a model noted of these messages of one circle, by their numbers. Notes cite positions."""
    numbers = {one.position: one.number for one in spoken if one.position is not None}
    if not numbers:
        return {}
    covers = (nodes.c.layer == 0, nodes.c.stop > min(numbers), nodes.c.start <= max(numbers))
    is_group = len(spoken[0].participants) > 1
    found: dict[int, str] = {}
    for node in (one.node for one in load_nodes(transaction, nodes.c.circle == spoken[0].circle, *covers)):
        if node.origin == "model":
            found |= find_own_notes(node.text, range(node.start, node.end), numbers, is_group)
    return {numbers[position]: lines for position, lines in found.items()}


def _load_questions(transaction: Transaction, spoken: Sequence[Stored]) -> dict[int, str]:
    """By id, the agent's turn before each. In a group it may be about someone else, so there is none."""
    in_private = [one.id for one in spoken if len(one.participants) <= 1]
    stored, near = load_with_neighbours(transaction.connection, in_private, [-1])
    before = {id: stored[steps[-1]].message for id, steps in near.items() if steps}
    return {id: message.text for id, message in before.items() if message.role == "assistant"}
