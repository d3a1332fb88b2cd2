"""Making a vector for each message that lacks one."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial

from sqlalchemy import exists, select

from handoff.errors import ContextOverflowError, HandoffWarning, RequestRejectedError
from handoff.memory import names
from handoff.memory.db.schema import messages
from handoff.memory.log import word_index
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.stored import Stored, keep_unchanged, load_messages
from handoff.memory.log.stream import Stream
from handoff.memory.log.vectors import (
    EMBEDDED_CHARACTERS,
    is_current,
    is_ready,
    make_ready,
    make_sketch,
    pack_vector,
)
from handoff.models.embedder import Embedder, Vector, embed
from handoff.models.threads import in_thread
from handoff.search.words import clip

BATCH = 64
_PUT = """
    INSERT INTO handoff_vectors VALUES (:stream, :id, :embedder, :event, :vector, :circle, :sketch)
    ON CONFLICT (stream, id, embedder) DO UPDATE
    SET event = excluded.event, vector = excluded.vector, sketch = excluded.sketch"""


async def embed_new(stream: Stream, embedder: Embedder) -> int:
    """Embed the readable messages that lack a vector, and count them. Each batch is stored as it ends."""
    count = 0
    while numbers := await in_thread(partial(_list_missing, stream, embedder.name)):
        stream.require("write")
        for start in range(0, len(numbers), BATCH):
            batch = await in_thread(partial(_load_batch, stream, numbers[start : start + BATCH]))
            texts = {one.id: text for one in batch if (text := _text_to_embed(one))}
            made = await _embed_texts(embedder, list(texts.values())) if texts else []
            by_id = dict(zip(texts, made, strict=True))
            count += await in_thread(partial(_store_vectors, stream, embedder.name, batch, by_id))
    return count


def _list_missing(stream: Stream, embedder: str) -> Sequence[int]:
    database = stream.access.database
    with database.read() as connection:  # The scope asks the policy about each circle.
        scope = AgentScope(stream.within(connection))
        query = select(messages.c.number).where(scope.transaction.own(messages), scope.sees(messages))
        query = query.where(~exists().where(is_current(embedder))).order_by(messages.c.number)
        numbers = connection.scalars(query).all()
        can_compare = not numbers or is_ready(connection)
    if not can_compare:  # Before any call is paid for.
        with database.write() as connection:
            make_ready(connection)
    return numbers


def _load_batch(stream: Stream, numbers: Sequence[int]) -> list[Stored]:
    with stream.read() as transaction:
        return load_messages(transaction, messages.c.number.in_(numbers), order=[messages.c.number])


def _text_to_embed(stored: Stored) -> str:
    text = "" if stored.message.is_system_prompt else word_index.as_text(stored.message)
    return clip(text, EMBEDDED_CHARACTERS).strip()


async def _embed_texts(embedder: Embedder, texts: list[str]) -> list[Vector | None]:
    """None for a text that the embedder refuses, so that one message cannot hold up all later ones."""
    try:
        return [*await embed(embedder, texts)]
    except (RequestRejectedError, ContextOverflowError) as error:
        await embed(embedder, ["Hello."])  # If it refuses this too, the fault is not in the texts.
        if len(texts) == 1:
            warnings.warn(
                f"A message will be found by its words alone. {error}", HandoffWarning, stacklevel=2
            )
            return [None]
    half = len(texts) // 2
    return await _embed_texts(embedder, texts[:half]) + await _embed_texts(embedder, texts[half:])


def _store_vectors(
    stream: Stream, embedder: str, batch: Sequence[Stored], made: Mapping[int, Vector | None]
) -> int:
    """A message with no vector gets a row too, so that it is not tried again."""
    with stream.write() as transaction:
        connection, rows = transaction.connection, []
        # A message may have been forgotten or revised during the call.
        for one in keep_unchanged(transaction, batch):
            vector, is_sqlite = made.get(one.id), connection.dialect.name == "sqlite"
            rows.append(
                {"id": one.id, "embedder": names.digest(embedder), "event": one.event, "circle": one.circle}
                | {"vector": vector and pack_vector(connection, vector)}
                | {"sketch": make_sketch(one.id, vector) if vector and is_sqlite else None}
            )
        transaction.rows().run_for_each(_PUT, rows)
    return sum(row["vector"] is not None for row in rows)
