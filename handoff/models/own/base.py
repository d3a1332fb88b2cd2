"""Calling the user's code, which may be sync or async, and may be in use by their program meanwhile."""

import inspect
import re
import uuid
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from handoff.errors import ModelError
from handoff.loop import on_callers_loop
from handoff.models import catalog
from handoff.models.backend import Readiness
from handoff.models.failures import UnexplainedError, describe, full_text
from handoff.models.remote import RemoteModel
from handoff.models.route import without_credentials
from handoff.models.threads import in_thread

CLOSE_CONNECTION = {"Connection": "close"}
"""A connection left in an async client's pool would fail the user's next call, made on another loop."""

_OTHER_LOOP = re.compile(r"different (?:event )?loop|Event loop is closed")
_MOST_POOLED_CONNECTIONS = 100
_tokens: dict[int, str] = {}  # By the id of a living object.


async def call_users_code(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """A plain function runs in a thread, and what it returns is awaited if it can be."""
    call, stale = partial(function, *arguments, **keywords), 0
    while True:
        try:
            answer = call() if inspect.iscoroutinefunction(function) else await in_thread(call)
            return await on_callers_loop(answer) if inspect.isawaitable(answer) else answer
        except Exception as error:
            # A connection that the user's program opened on another loop fails once, and leaves the pool.
            stale += 1
            if stale > _MOST_POOLED_CONNECTIONS or not _OTHER_LOOP.search(full_text(error)):
                raise


def identify_object(model: Any) -> str:
    """A cache identity for something that has no name. It lasts only as long as the object does."""
    owner, token = getattr(model, "__self__", model), uuid.uuid4().hex
    if id(owner) not in _tokens:
        with suppress(TypeError):  # Not every object can say when it is gone.
            weakref.finalize(owner, _tokens.pop, id(owner), None)
            _tokens[id(owner)] = token
    return f"{getattr(model, '__name__', type(model).__name__)} {_tokens.get(id(owner), token)}"


class AdoptedModel(RemoteModel):
    """A model that the user configured. Its address, keys, proxy, timeouts and tracing stay as they are."""

    def __init__(self, name: str, address: object, window: int | None) -> None:
        super().__init__(name, catalog.look_up(name), window)
        self.address = without_credentials(str(address)) if address else None
        self.identity = f"{name} at {self.address}" if self.address else name

    def readiness(self) -> Readiness:
        return Readiness(True, f"{self.name} is your own model.")

    def _classify(self, error: Exception) -> ModelError:
        failure = super()._classify(error)
        if isinstance(failure, UnexplainedError):
            return UnexplainedError(
                f"The model {self.name} raised {type(error).__name__}: {describe(error)}."
            )
        return failure
