"""Whose a file's conversation is: which agent keeps it, and with which participants."""

from pathlib import Path

from sqlalchemy import exists, select

from handoff.jobs.plan import Plan
from handoff.jobs.walk import File
from handoff.memory import names
from handoff.memory.db.schema import circles
from handoff.memory.ingest import identity
from handoff.memory.ingest.conversation import Conversation
from handoff.memory.ingest.identity import Incoming
from handoff.memory.ingest.likeness import could_recur
from handoff.memory.ingest.tombstones import Tombstones, find_forgetters
from handoff.memory.log.stream import Access, Stream, Transaction
from handoff.messages import Message


def participants_for(plan: Plan, file: File) -> names.People | None:
    """None leaves a stored conversation with those that it has."""
    path = Path(file.path)
    ids = [
        one.replace("{folder}", path.parent.name).replace("{stem}", path.stem) for one in plan.participants
    ]
    return names.people(ids) or None


def choose_agent(access: Access, incoming: Incoming, folder: str | None) -> str:
    """The agent that holds this conversation or has forgotten it, wherever its file was then.

    A new one goes to its ``folder``'s agent, or else gets an agent that holds no other.
    """
    with access.database.read() as connection:

        def open_agent(name: str) -> Transaction:
            return Stream(access, "agents", name).within(connection)

        usual = open_agent(folder or incoming.numbered_place)
        found = identity.find_conversation(usual, incoming)
        if found and found[0].continues and (folder or found[0].is_equal or incoming.id):
            return usual.stream.name
        fits = [(found[0], usual.stream.name)] if found else []
        for agent, name in identity.find_holders(connection, incoming, None):
            other = open_agent(agent)
            if agent != usual.stream.name and other.stream.allows("write"):
                fit = identity.measure_fit(Conversation(other, name, incoming.participants), incoming)
                fits += [(fit, agent)] if fit else []
        if fits:
            return max(fits, key=lambda pair: pair[0])[1]
        for agent in find_forgetters(connection, incoming.said):
            if _has_forgotten(open_agent(agent), incoming):
                return agent
        if folder or _is_empty(usual):
            return usual.stream.name
        return next(
            name for name in identity.numbered_names(usual.stream.name) if _is_empty(open_agent(name))
        )


def not_forgotten(transaction: Transaction, incoming: Incoming) -> list[Message]:
    known_as = [incoming.name, incoming.numbered_place, transaction.stream.name]
    return Tombstones.load(transaction).filter(incoming.said, known_as, incoming.participants or ())


def _has_forgotten(transaction: Transaction, incoming: Incoming) -> bool:
    """Another history may open with the same short exchange."""
    kept = set(map(id, not_forgotten(transaction, incoming)))
    return not kept or not could_recur([message for message in incoming.said if id(message) not in kept])


def _is_empty(agent: Transaction) -> bool:
    return not agent.exists or not agent.connection.scalar(select(exists().where(agent.own(circles))))
