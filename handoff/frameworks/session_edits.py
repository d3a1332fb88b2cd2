"""Taking an older seed out of an Agents SDK session, whose protocol changes only the end."""

import asyncio
import json
from collections.abc import Iterator
from typing import Any

from tenacity import AsyncRetrying, stop_after_attempt, wait_exponential

from handoff.errors import HandoffError

_EVERYTHING = 2**31 - 1
_RESTORE_ATTEMPTS = 4


async def all_items(session: Any) -> list[Any]:
    """A limit may be set on a session that this one wraps, so one is always given."""
    return list(await session.get_items(limit=_EVERYTHING))


def layers(session: Any) -> Iterator[Any]:
    """A session, and those that it wraps."""
    while session is not None:
        yield session
        session = getattr(session, "underlying_session", None)


def _is_a(session: Any, name: str) -> bool:
    """By name, as importing the SDK's optional sessions needs their extras."""
    return any(kind.__name__ == name for kind in type(session).__mro__)


async def keep_only(session: Any, held: list[Any], wanted: list[Any]) -> bool:
    """Change a session's items from ``held`` to ``wanted``. False if that failed, with nothing lost."""
    unwanted = [item for item in held if not any(item is other for other in wanted)]
    is_only_deletion = len(held) - len(unwanted) == len(wanted)
    if _is_a(session, "OpenAIConversationsSession"):
        return is_only_deletion and await _delete_remote_items(session, unwanted)
    is_sqlite = _is_a(session, "SQLiteSession")
    if is_only_deletion and is_sqlite and await asyncio.to_thread(_delete_rows, session, unwanted):
        return True
    if any(_is_a(layer, "AdvancedSQLiteSession") for layer in layers(session)):
        return False  # Popping its items would erase their usage.
    return await _swap_ending(session, held, wanted)


async def _delete_remote_items(session: Any, unwanted: list[Any]) -> bool:
    from openai import APIError

    try:
        for item in unwanted:
            await session._openai_client.conversations.items.delete(
                item["id"], conversation_id=session.session_id
            )
    except APIError:
        return False
    return True


def _delete_rows(session: Any, unwanted: list[Any]) -> bool:
    """One transaction. False if the rows are not plain JSON, as a subclass may store them otherwise."""
    table, has_branches = session.messages_table, _is_a(session, "AdvancedSQLiteSession")
    query = f"SELECT min(id) FROM {table} WHERE session_id = ? AND message_data = ?"
    branch = [session._current_branch_id] if has_branches else []
    if has_branches:
        query += " AND id IN (SELECT message_id FROM message_structure WHERE branch_id = ?)"
    with session._write_connection() as connection:
        for item in unwanted:
            (row,) = connection.execute(query, (session.session_id, json.dumps(item), *branch)).fetchone()
            if row is None:
                connection.rollback()
                return False
            if has_branches:  # Other branches may share the row.
                connection.execute(
                    "DELETE FROM message_structure WHERE session_id = ? AND message_id = ? AND branch_id = ?",
                    (session.session_id, row, *branch),
                )
                session._cleanup_orphaned_messages_sync(connection, message_id=row)
            else:
                connection.execute(f"DELETE FROM {table} WHERE id = ?", (row,))
        connection.commit()
    return True


async def _set_items(session: Any, wanted: list[Any]) -> None:
    """Starts from what the session holds now, so it also mends a write that was half done."""
    held = await all_items(session)
    pairs = enumerate(zip(held, wanted, strict=False))
    same = next((at for at, (old, new) in pairs if old != new), min(len(held), len(wanted)))
    for _ in held[same:]:
        await session.pop_item()
    if wanted[same:]:
        await session.add_items(wanted[same:])


async def _swap_ending(session: Any, held: list[Any], wanted: list[Any]) -> bool:
    retrying = AsyncRetrying(
        stop=stop_after_attempt(_RESTORE_ATTEMPTS), wait=wait_exponential(0.25), reraise=True
    )
    try:
        await _set_items(session, wanted)
    except Exception:
        try:
            await retrying(_set_items, session, held)
        except Exception as error:
            raise UnrestoredSessionError(held) from error
        return False
    return True


class UnrestoredSessionError(HandoffError):
    """A session went down between giving up its items and taking them back. ``items`` has them all."""

    def __init__(self, items: list[Any]) -> None:
        super().__init__(
            "The session stopped taking writes while its older seed was being removed. When it is back, "
            "clear it and add this error's `items`."
        )
        self.items = items
