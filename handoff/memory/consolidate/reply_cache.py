"""The reply cache of a consolidation. It is in the store, so every machine and ``forget`` reach it."""

from handoff.errors import StoreError
from handoff.memory.log.stream import Transaction
from handoff.models.client import Client


class Replies:
    def __init__(self, transaction: Transaction, client: Client) -> None:
        self._client = client
        self._stream, self._epoch = transaction.stream, transaction.epoch
        rows = transaction.rows().run("SELECT key, reply FROM handoff_replies WHERE stream = :stream")
        self._known: dict[str, str] = {row.key: row.reply for row in rows}

    def get(self, key: str) -> str | None:
        return self._known.get(key)

    def put(self, key: str, value: str) -> None:
        """It blocks, so that no later call starts before this reply would survive a kill."""
        self._known[key] = value
        try:
            with self._stream.write() as transaction:
                if transaction.epoch == self._epoch:  # Or else its messages may have been forgotten.
                    new = "INSERT INTO handoff_replies VALUES (:stream, :key, :reply) ON CONFLICT DO NOTHING"
                    transaction.rows().run(new, key=key, reply=value)
        except StoreError as error:
            self._client.stop(error)  # Replies that cannot be kept are not worth paying for.
            raise


def clear(transaction: Transaction) -> None:
    transaction.rows().run("DELETE FROM handoff_replies WHERE stream = :stream")
