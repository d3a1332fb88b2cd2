"""The reply cache of a consolidation. It is in the store, so every machine and ``forget`` reach it."""

from sqlalchemy import delete, select

from handoff.errors import StoreError
from handoff.memory.db.database import upsert
from handoff.memory.db.schema import replies
from handoff.memory.log.stream import Transaction
from handoff.models.client import Client


class Replies:
    def __init__(self, transaction: Transaction, client: Client) -> None:
        self._client = client
        self._stream, self._epoch = transaction.stream, transaction.epoch
        query = select(replies.c.key, replies.c.reply).where(transaction.own(replies))
        self._known = {row.key: row.reply for row in transaction.connection.execute(query)}

    def get(self, key: str) -> str | None:
        return self._known.get(key)

    def put(self, key: str, value: str) -> None:
        """It blocks, so that no later call starts before this reply would survive a kill."""
        self._known[key] = value
        try:
            with self._stream.write() as transaction:
                if transaction.epoch == self._epoch:  # Or else its messages may have been forgotten.
                    statement = upsert(transaction.connection, replies).on_conflict_do_nothing()
                    transaction.connection.execute(
                        statement, {"stream": transaction.id, "key": key, "reply": value}
                    )
        except StoreError as error:
            self._client.stop(error)  # Replies that cannot be kept are not worth paying for.
            raise


def clear(transaction: Transaction) -> None:
    transaction.connection.execute(delete(replies).where(transaction.own(replies)))
