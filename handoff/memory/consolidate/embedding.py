"""Making a vector for each message that lacks one."""

import warnings
from dataclasses import dataclass
from functools import partial

from sqlalchemy import exists, func, select

from handoff.errors import ContextOverflowError, HandoffWarning, RequestRejectedError
from handoff.memory import names
from handoff.memory.db import marks
from handoff.memory.db.database import upsert
from handoff.memory.db.schema import circles, events, messages, vectors
from handoff.memory.log import word_index
from handoff.memory.log.audience import View
from handoff.memory.log.stored import load_messages
from handoff.memory.log.stream import Stream, Transaction
from handoff.memory.log.vectors import (
    EMBEDDED_CHARACTERS,
    is_current,
    is_ready,
    make_ready,
    make_sketch,
    mark_key,
    packed,
)
from handoff.models.embedder import Embedder, Vector, embed
from handoff.models.threads import in_thread
from handoff.search.words import clip

BATCH = 64


@dataclass(frozen=True)
class _Batch:
    texts: dict[tuple[int, int], str]  # By a message's id, and the event of its latest form.
    mark: str  # How far the work has come once these are stored.


async def embed_new(stream: Stream, embedder: Embedder) -> int:
    """Embed the readable messages that lack a vector, and count them. Each batch is stored as it ends."""
    count = 0
    while batch := await in_thread(lambda: _next_batch(stream, embedder.name)):
        wanted = {key: text for key, text in batch.texts.items() if text}
        stream.require("write")
        made = await _embedded(embedder, list(wanted.values())) if wanted else []
        found = dict(zip(wanted, made, strict=True))
        count += await in_thread(partial(_store, stream, embedder.name, batch, found))
    return count


def _state(view: View, embedder: str) -> str:
    """All that can make an old message need a vector. While it stays the same, only new ones do."""
    transaction = view.transaction
    latest = select(func.max(events.c.id)).where(transaction.own(events), events.c.kind == "revision")
    hidden: set[str] = set()
    if not view.sees_all:
        hidden.update(
            transaction.connection.scalars(select(circles.c.circle).where(transaction.own(circles)))
        )
        hidden -= {circle.key for circle in view.circles}
    return names.digest(embedder, transaction.epoch, transaction.connection.scalar(latest), sorted(hidden))


def _next_batch(stream: Stream, embedder: str) -> _Batch | None:
    database = stream.access.database
    with database.read() as connection:  # The view asks the policy about each circle.
        batch = _missing(stream.within(connection), embedder)
        can_compare = batch is None or is_ready(connection)
    if not can_compare:  # Before any call is paid for.
        with database.write() as connection:
            make_ready(connection)
    return batch


def _missing(transaction: Transaction, embedder: str) -> _Batch | None:
    connection, view = transaction.connection, View(transaction)
    state = _state(view, embedder)
    mark = marks.get(connection, mark_key(transaction.id))
    done = int(mark.split()[1]) if mark.startswith(state) else 0
    if done >= transaction.last_number:
        return None
    rows = connection.execute(
        select(messages.c.id, messages.c.event, messages.c.number)
        .where(transaction.own(messages), messages.c.number > done, view.sees(messages))
        .where(~exists().where(is_current(embedder)))
        .order_by(messages.c.number)
        .limit(BATCH)
    ).all()
    forms = {row.id: row.event for row in rows}
    loaded = load_messages(transaction, messages.c.number.in_([row.number for row in rows]), order=())
    texts = {
        (one.id, forms[one.id]): clip(word_index.as_text(one.message), EMBEDDED_CHARACTERS).strip()
        for one in loaded
        if not one.message.is_system_prompt
    }
    return _Batch(texts, f"{state} {rows[-1].number if len(rows) == BATCH else transaction.last_number}")


async def _embedded(embedder: Embedder, texts: list[str]) -> list[Vector | None]:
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
    return await _embedded(embedder, texts[:half]) + await _embedded(embedder, texts[half:])


def _store(stream: Stream, embedder: str, batch: _Batch, made: dict[tuple[int, int], Vector | None]) -> int:
    with stream.write() as transaction:
        connection = transaction.connection
        # A message may have been forgotten or revised during the call.
        now = select(messages.c.id, messages.c.event, messages.c.circle)
        rows = []
        for id, event, circle in connection.execute(now.where(messages.c.id.in_([id for id, _ in made]))):
            if (id, event) in made:
                vector, is_sqlite = made[id, event], connection.dialect.name == "sqlite"
                rows.append(
                    {"stream": transaction.id, "id": id, "embedder": names.digest(embedder), "event": event}
                    | {"vector": vector and packed(connection, vector), "circle": circle}
                    | {"sketch": make_sketch(id, vector) if vector and is_sqlite else None}
                )
        if rows:
            new = upsert(connection, vectors)
            changed = {name: new.excluded[name] for name in ("event", "vector", "sketch")}
            connection.execute(
                new.on_conflict_do_update(index_elements=vectors.primary_key, set_=changed), rows
            )
        marks.save(connection, mark_key(transaction.id), batch.mark)
    return sum(row["vector"] is not None for row in rows)
