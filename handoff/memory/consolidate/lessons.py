"""Reading what people have said that their blocks have not taken in."""

from collections.abc import Sequence

from sqlalchemy import select

from handoff.memory import names
from handoff.memory.blocks import DEFAULT_LIMIT
from handoff.memory.consolidate.batches import BATCH, not_after
from handoff.memory.db.schema import messages, nodes
from handoff.memory.learn import facts
from handoff.memory.learn.lesson import Lesson, Said, find_own_notes
from handoff.memory.log import notes
from handoff.memory.log.stored import Stored, load_messages, load_nodes
from handoff.memory.log.stream import Transaction

_IS_UNLEARNED = messages.c.unlearned == True  # noqa: E712


def list_learners(transaction: Transaction) -> list[str]:
    query = select(messages.c.person).where(transaction.own(messages), _IS_UNLEARNED).distinct()
    return sorted(transaction.connection.scalars(query))


def load_lesson(
    transaction: Transaction, person: str, up_to: int, limit: int | None = BATCH
) -> Lesson | None:
    own = (_IS_UNLEARNED, messages.c.person == person, not_after(up_to))
    if not (spoken := load_messages(transaction, *own, limit=limit)):
        return None
    noted: dict[int, str] = {}
    for circle, participants in {(one.circle, one.participants) for one in spoken}:
        transaction.stream.require("read", names.circle_topic(participants))
        noted |= _load_notes(transaction, [one for one in spoken if one.circle == circle])
    transaction.stream.require("write", notes.topic("block", person))
    block = notes.get(transaction, "block", person) or {"text": "", "limit": DEFAULT_LIMIT}
    cited = load_messages(transaction, messages.c.number.in_(facts.cited(block["text"])))
    before = load_messages(transaction, messages.c.number.in_([one.number - 1 for one in spoken[:BATCH]]))
    nearest = {one.number + 1: one for one in before}
    said = []
    for one in spoken:
        asked = _load_question(transaction, one, nearest.get(one.number))
        said.append(Said(one.number, one.message.time, one.message.text, asked, noted.get(one.number, "")))
    when = {one.number: one.message.time for one in cited if one.message.time}
    name = spoken[-1].message.who.removesuffix(f" ({person})")
    return Lesson(name, block["text"], block["limit"], said, when)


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


def _load_question(transaction: Transaction, answer: Stored, before: Stored | None) -> str:
    """The agent's turn before this one. In a group it may be about someone else, so there is none."""
    if len(answer.participants) > 1:
        return ""
    if before is None or before.conversation != answer.conversation:  # Another one came between.
        earlier = (messages.c.conversation == answer.conversation, messages.c.number < answer.number)
        before = next(
            iter(load_messages(transaction, *earlier, order=[messages.c.number.desc()], limit=1)), None
        )
    is_question = before is not None and before.message.role == "assistant" and before.circle == answer.circle
    return before.message.text if before and is_question else ""
