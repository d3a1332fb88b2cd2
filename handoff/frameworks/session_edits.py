"""Taking an older seed out of an Agents SDK session.

The protocol changes only a session's end. Popping the later items and adding them again would lose them
in a crash, so the seed is removed where the session keeps it.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from handoff.frameworks.window import without_replaced
from handoff.wrapper import Wrapped

_EVERYTHING = 2**31 - 1
# What StoreSession and the SDK's compaction session remember of the session that they wrap.
_WRAPPERS_CACHES = ("_view", "_compaction_window", "_response_id", "_deferred_response_id")


@dataclass(frozen=True)
class ItemEdit:
    """An item that holds an older seed. ``rest`` is the item without it, or None if nothing else is in it."""

    place: int
    item: Any
    rest: Any


async def read_all_items(session: Any) -> list[Any]:
    """A limit may be set on a session that this one wraps, so one is always given."""
    return list(await session.get_items(limit=_EVERYTHING))


def list_layers(session: Any) -> Iterator[Any]:
    """A session, and those that it wraps."""
    while session is not None:
        yield session
        session = getattr(session, "underlying_session", None)


def find_older_seeds(items: Sequence[Any], seed: Wrapped) -> list[ItemEdit]:
    rests = (next(iter(without_replaced([item], seed)), None) for item in items)
    pairs = enumerate(zip(items, rests, strict=True))
    return [ItemEdit(place, item, rest) for place, (item, rest) in pairs if rest is not item]


async def plan_removal(
    session: Any, items: Sequence[Any], edits: Sequence[ItemEdit]
) -> Callable[[], Awaitable[None]] | None:
    """What makes the ``edits`` to a session that holds ``items``, or None if it cannot be done safely."""
    *wrappers, keeper = list_layers(session)
    edit_items = next((_EDITORS[name] for name in _class_names(keeper) if name in _EDITORS), None)
    if edit_items is None:
        return None
    stored = await read_all_items(keeper) if wrappers else items  # They differ under encryption.
    can_rewrite = stored == items and edit_items is not _delete_remote_items
    if len(stored) != len(items) or (not can_rewrite and any(edit.rest for edit in edits)):
        return None

    async def remove() -> None:
        await edit_items(keeper, [replace(edit, item=stored[edit.place]) for edit in edits])
        for wrapper in wrappers:
            vars(wrapper).update({name: None for name in _WRAPPERS_CACHES if name in vars(wrapper)})

    return remove


def _class_names(session: Any) -> list[str]:
    """Sessions are told by name, as importing the SDK's optional ones needs their extras."""
    return [kind.__name__ for kind in type(session).__mro__]


async def _delete_remote_items(session: Any, edits: Sequence[ItemEdit]) -> None:
    for edit in edits:
        await session._openai_client.conversations.items.delete(
            edit.item["id"], conversation_id=session.session_id
        )


def _write_statement(session: Any, edit: ItemEdit, row: int) -> tuple[str, tuple[Any, ...]]:
    if edit.rest is None:
        return f"DELETE FROM {session.messages_table} WHERE id = ?", (row,)
    return f"UPDATE {session.messages_table} SET message_data = ? WHERE id = ?", (json.dumps(edit.rest), row)


def _write_row_query(session: Any) -> str:
    return f"SELECT min(id) FROM {session.messages_table} WHERE session_id = ? AND message_data = ?"


def _require_row(row: int | None) -> int:
    if row is None:  # As when a subclass stores its items in a form of its own.
        raise LookupError("The older seed's row was not found.")
    return row


def _edit_sqlite_rows(session: Any, edits: Sequence[ItemEdit]) -> None:
    has_branches = "AdvancedSQLiteSession" in _class_names(session)
    query, branch = _write_row_query(session), [session._current_branch_id] if has_branches else []
    if has_branches:
        query += " AND id IN (SELECT message_id FROM message_structure WHERE branch_id = ?)"
    with session._write_connection() as connection:
        for edit in edits:
            found = connection.execute(query, (session.session_id, json.dumps(edit.item), *branch))
            row = _require_row(found.fetchone()[0])
            if has_branches and edit.rest is None:  # Other branches may share the row.
                connection.execute(
                    "DELETE FROM message_structure WHERE session_id = ? AND message_id = ? AND branch_id = ?",
                    (session.session_id, row, *branch),
                )
                session._cleanup_orphaned_messages_sync(connection, message_id=row)
            else:
                connection.execute(*_write_statement(session, edit, row))
        connection.commit()


async def _edit_async_sqlite_rows(session: Any, edits: Sequence[ItemEdit]) -> None:
    async with session._write_connection() as connection:
        for edit in edits:
            found = await connection.execute(
                _write_row_query(session), (session.session_id, json.dumps(edit.item))
            )
            row = _require_row((await found.fetchone())[0])
            await connection.execute(*_write_statement(session, edit, row))
        await connection.commit()


async def _edit_sqlalchemy_rows(session: Any, edits: Sequence[ItemEdit]) -> None:
    from sqlalchemy import func, select

    table = session._messages
    own_rows = select(func.min(table.c.id)).where(table.c.session_id == session.session_id)
    async with session._session() as connection, connection.begin():
        for edit in edits:
            query = own_rows.where(table.c.message_data == await session._serialize_item(edit.item))
            change = table.delete()
            if edit.rest is not None:
                change = table.update().values(message_data=await session._serialize_item(edit.rest))
            await connection.execute(change.where(table.c.id == _require_row(await connection.scalar(query))))


_EDITORS: dict[str, Callable[[Any, Sequence[ItemEdit]], Awaitable[None]]] = {
    "OpenAIConversationsSession": _delete_remote_items,
    "SQLiteSession": lambda session, edits: asyncio.to_thread(_edit_sqlite_rows, session, edits),
    "AsyncSQLiteSession": _edit_async_sqlite_rows,
    "SQLAlchemySession": _edit_sqlalchemy_rows,
}
