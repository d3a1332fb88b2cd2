"""Choosing the agent and the participants for a conversation in a file."""

from pathlib import Path

from sqlalchemy import Connection, exists, select

from handoff.jobs.plan import Plan
from handoff.jobs.sessions import SessionAgent
from handoff.jobs.walk import LogFile
from handoff.memory import names
from handoff.memory.db.schema import circles, messages, streams
from handoff.memory.ingest import identity
from handoff.memory.ingest.conversation import Conversation
from handoff.memory.ingest.likeness import could_recur
from handoff.memory.ingest.preparing import BY_ID, HistoryToStore
from handoff.memory.ingest.screening import drop_forgotten, find_forgetters
from handoff.memory.ingest.tombstones import Tombstones
from handoff.memory.log.stream import Access, Stream, Transaction
from handoff.messages import Message


def participants_for(plan: Plan, file: LogFile) -> names.People | None:
    """The ids that ``--with`` gives this file. With None, a stored conversation keeps its own."""
    path = Path(file.path)
    ids = [
        one.replace("{folder}", path.parent.name).replace("{stem}", path.stem) for one in plan.participants
    ]
    return names.people(ids) or None


def choose_agent(
    access: Access, history: HistoryToStore, folder: str | None, session: SessionAgent | None
) -> str:
    """The agent that holds this conversation or has forgotten it, wherever its file was then.

    A new one goes to the agent of its ``session`` or ``folder``, or else to the first empty numbered one.
    """
    with access.database.read() as connection:

        def open_agent(name: str) -> Transaction:
            return Stream(access, "agents", name).within(connection)

        default_agent = open_agent(folder or history.numbered_path)
        found = identity.find_conversation(default_agent, history)
        if found and found[0].continues and (folder or found[0].is_equal or history.id):
            return default_agent.stream.name
        fits = [(found[0], default_agent.stream.name)] if found else []
        for agent, name in identity.find_holders(connection, history, None):
            other = open_agent(agent)
            if agent != default_agent.stream.name and other.stream.allows("write"):
                fit = identity.measure_fit(Conversation(other, name, history.participants), history)
                fits += [(fit, agent)] if fit else []
        if fits:
            return max(fits, key=lambda pair: pair[0])[1]
        for agent in find_forgetters(connection, history.said):
            if _has_forgotten(open_agent(agent), history):
                return agent
        if session and (parent := _holder_of_session(connection, session.session_id)):
            return parent
        if folder and default_agent.exists:
            return folder
        if session and not folder:
            return names.checked(session.name, "an agent's name")
        readable = default_agent.stream.name.lstrip("-") or "agent"  # A command would take it for an option.
        return next(
            name for name in identity.numbered_names(readable) if folder or _is_empty(open_agent(name))
        )


def _holder_of_session(connection: Connection, session_id: str) -> str | None:
    query = select(streams.c.name).join(messages, messages.c.stream == streams.c.id)
    holder: str | None = connection.scalar(
        query.where(messages.c.conversation == names.digest(BY_ID + session_id)).limit(1)
    )
    return holder


def not_forgotten(transaction: Transaction, history: HistoryToStore) -> list[Message]:
    known_as = [history.name, history.numbered_path, transaction.stream.name]
    return drop_forgotten(Tombstones.load(transaction), history.said, known_as, history.participants or ())


def _has_forgotten(transaction: Transaction, history: HistoryToStore) -> bool:
    """Whether the agent forgot this history, and not only a short exchange that any history may have."""
    kept = set(map(id, not_forgotten(transaction, history)))
    return not kept or not could_recur([message for message in history.said if id(message) not in kept])


def _is_empty(agent: Transaction) -> bool:
    return not agent.exists or not agent.connection.scalar(select(exists().where(agent.own(circles))))
