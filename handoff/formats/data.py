"""Looking into data of any shape: a field of the wrong type reads as absent."""

import dataclasses
import json
import math
from collections import deque
from collections.abc import Mapping
from datetime import UTC, date, datetime
from enum import Enum
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

from handoff.errors import InputError

MAX_DEPTH = 100

Record = dict[str, Any]

_LIST_KEYS = (
    "messages",
    "traj",
    "history",
    "chat_history",
    "conversation",
    "conversations",
    "input",
    "items",
)
_EPOCH_MILLISECONDS = 1e11  # As seconds, this is the year 5138.
_EARLIEST_EPOCH = 1e8  # A smaller number is an offset into a recording, not a date.


def obj(value: Any, *path: str) -> Record:
    """The object at ``path``, or an empty one."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def records(value: Any) -> list[Record]:
    return [item for item in items(value) if isinstance(item, dict)]


def first(record: Record, *keys: str) -> Any:
    """The value under the first of ``keys`` that has one."""
    return next((record[key] for key in keys if record.get(key) not in (None, "", [])), None)


def string(record: Record, *keys: str) -> str:
    """The first non-empty string under one of ``keys``."""
    for key in keys:
        if isinstance(value := record.get(key), str) and value:
            return value
    return ""


def role_of(record: Record) -> str:
    return string(record, "role").strip().lower()


def message_list(data: Any) -> list[Any] | None:
    """The list of messages that ``data`` is, or that it wraps as a request body or a log does."""
    if not isinstance(data, dict):
        return data if isinstance(data, list) else None
    for holder in (data, *(obj(data, key) for key in ("body", "request", "params", "values"))):
        lists: list[list[Any]] = [holder[key] for key in _LIST_KEYS if isinstance(holder.get(key), list)]
        if lists:
            return next(filter(None, lists), lists[0])
    return None


def message_records(data: Any) -> list[Record]:
    return records(message_list(data))


def too_deep() -> InputError:
    return InputError(f"The data is nested more than {MAX_DEPTH} levels deep. Give a plain history.")


def plain(value: Any, depth: int = 0) -> Any:
    """A copy of ``value`` made only of JSON types."""
    if depth > MAX_DEPTH:
        raise too_deep()
    if isinstance(value, Enum):
        return plain(value.value, depth + 1)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | deque):
        return [plain(item, depth + 1) for item in value]
    return plain(_unpack_object(value), depth)


def _unpack_object(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, PurePath | UUID):
        return str(value)
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if not isinstance(value, type):
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
        if hasattr(type(value), "model_fields") and hasattr(value, "__iter__"):
            return dict(value)  # Unlike model_dump, this cannot fail on a field that has no serializer.
    return f"[{type(value).__name__}]"


def copy_containers(value: Any) -> Any:
    """A copy of the lists and dicts in ``value``. SDK objects stay the very same objects."""
    if isinstance(value, dict):
        return {key: copy_containers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [copy_containers(item) for item in value]
    return value


def decode_json(value: Any) -> Any:
    """What ``value`` says as JSON if it is such a string, else ``value``."""
    if not isinstance(value, str):
        return value
    try:
        return plain(json.loads(value, strict=False))
    except (ValueError, RecursionError):
        return value


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def parse_time(value: Any) -> datetime | None:
    """An ISO or Unix time. Anything else is no time: one is never guessed."""
    try:
        if isinstance(value, str):
            return datetime.fromisoformat(value.strip())
        if isinstance(value, int | float) and value > _EARLIEST_EPOCH:
            return datetime.fromtimestamp(value / 1000 if value > _EPOCH_MILLISECONDS else value, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def time_of(record: Record) -> datetime | None:
    return parse_time(first(record, "timestamp", "created_at", "create_time", "createdAt", "time", "date"))
