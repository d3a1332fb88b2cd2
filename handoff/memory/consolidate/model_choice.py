"""Which model consolidates: the one named, or else the one last used on this store."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from handoff.errors import InputError
from handoff.memory.log import notes
from handoff.memory.log.stream import Access, Stream
from handoff.models.base import Model
from handoff.models.client import Client
from handoff.models.embedded.model import PREFIX
from handoff.settings import setting
from handoff.summary.redact import redact_text

_KEY = "last"


def _stream(access: Access) -> Stream:
    # Whoever may consolidate an agent may learn and set this, so the policy is not asked.
    return Stream(Access(access.database, access.principal), "store", "settings")


def last_used(access: Access) -> dict[str, Any]:
    with _stream(access).read() as transaction:
        return notes.get(transaction, "model", _KEY) or {}


@dataclass(frozen=True)
class Choice:
    client: Client
    remember: Callable[[], None]
    """Call it once a job has gone well, so that a mistyped name is not kept."""


def choose(
    access: Access,
    model: str | Model | None = None,
    api_base: str | None = None,
    context_window: int | None = None,
    **limits: Any,
) -> Choice:
    """``limits`` go to the client."""
    last = last_used(access)
    named = setting("model") if model is None else model
    # Named again, a model keeps its address: without one, it would mean the public provider.
    if last and (named is None or (named == last["name"] and not last["is_object"])):
        model, context_window = last["name"], context_window or last["context_window"]
        api_base = api_base or setting("api_base") or last["api_base"]
        if last["is_object"] or (last["has_secret"] and not api_base):
            # Any guess would send the transcripts somewhere that the user did not choose.
            what = "a model object" if last["is_object"] else "an address with a password in it"
            raise InputError(
                f"This store last used {model}, through {what}, which it cannot keep. "
                "Name the model, and its address."
            )
        if str(model).startswith(PREFIX):
            api_base = None
    client = Client(model, api_base=api_base, context_window=context_window, **limits)
    is_object = not isinstance(model, str | None)
    address = None if is_object or client.name.startswith(PREFIX) else api_base or setting("api_base")
    has_secret = address is not None and (redact_text(address) != address or "?" in address or "@" in address)
    now = {
        "name": client.name,
        "api_base": None if has_secret else address,
        "context_window": context_window or int(setting("context_window") or 0) or None,
        "is_object": is_object,
        "has_secret": has_secret,
    }

    def remember() -> None:
        if last != {"key": _KEY} | now:
            with _stream(access).write() as transaction:
                notes.put(transaction, "model", _KEY, **now)
            last.update(now, key=_KEY)

    return Choice(client, remember)
