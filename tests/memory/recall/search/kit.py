"""One agent's search bank, and a scripted embedder."""

import asyncio
from dataclasses import replace

from sqlalchemy import select

from handoff import Message, formats
from handoff.memory.consolidate import embedding
from handoff.memory.db.schema import messages
from handoff.memory.ingest.appending import append_part
from handoff.memory.ingest.conversation import Conversation
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.stream import Access, Stream
from handoff.memory.recall.search.finding import search_agent
from handoff.memory.recall.search.nearest import embed_query


def user(text):
    return Message(role="user", text=text)


def assistant(text, *calls):
    return Message(role="assistant", text=text, tool_calls=calls)


class Searcher:
    def __init__(self, database, name="floyd"):
        self.database = database
        self.stream = Stream(Access(database), "agents", name)
        self._conversations = 0

    def say(self, *said, to=()):
        """Each call is a conversation of its own, so its messages are no neighbours of the others."""
        self._conversations += 1
        said = [user(one) if isinstance(one, str) else one for one in said]
        with self.stream.write() as transaction:
            append_part(
                Conversation(transaction, str(self._conversations), tuple(to)), formats.read_part(said)
            )

    def under(self, policy):
        return replace(self.stream, access=Access(self.database, "guest", policy))

    def find(self, text, audience=(), embedder=None, budget=2000, policy=None):
        vector = embed_query(embedder, text)
        with self.under(policy).read() as transaction:
            return search_agent(AgentScope(transaction, tuple(audience)), text, budget, vector)

    def texts(self, text, **options):
        return [memory.text for memory in self.find(text, **options)]

    def embed(self, embedder, policy=None):
        return asyncio.run(embedding.embed_new(self.under(policy), embedder))

    def id_of(self, transaction, number):
        own = select(messages.c.id).where(transaction.own(messages), messages.c.number == number)
        return transaction.connection.scalar(own)

    def revise(self, number, text):
        with self.stream.write() as transaction:
            message = {"role": "user", "text": text}
            data = {"number": number, "participants": [], "digest": text, "message": message}
            data |= {"conversation": str(self._conversations), "at": 0}
            transaction.record("owner", "revision", data)


class ScriptedEmbedder:
    """One dimension for each topic, and one for everything else."""

    topics = (("stout", "beverage"), ("terrier", "pet"))

    def __init__(self, name="scripted", before=None):
        self.name, self.before, self.calls = name, before, []

    def embed(self, texts):
        self.calls.append(texts)
        if self.before:
            self.before(texts)
        rows = [[any(word in text for word in topic) for topic in self.topics] for text in texts]
        return [[*row, not any(row)] for row in rows]
