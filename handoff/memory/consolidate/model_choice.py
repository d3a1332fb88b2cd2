"""Which model consolidates: the one named, or else the one last used on this store."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from handoff.errors import InputError
from handoff.memory.log import keyed
from handoff.memory.log.stream import Access, Stream
from handoff.models.base import ModelArgument
from handoff.models.client import Client
from handoff.models.embedded.model import PREFIX
from handoff.settings import setting
from handoff.summary.redact import redact_text

_KEY = "last"
_THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}


def _stream(access: Access) -> Stream:
    # Whoever may consolidate an agent may learn and set this, so the policy is not asked.
    return Stream(Access(access.database, access.principal), "store", "settings")


def last_used(access: Access) -> dict[str, Any]:
    with _stream(access).read() as transaction:
        return keyed.get(transaction, "model", _KEY) or {}


@dataclass(frozen=True)
class Choice:
    client: Client
    remember: Callable[[], None]
    """Call it once a job has gone well, so that a mistyped name is not kept."""


def choose(
    access: Access,
    model: ModelArgument = None,
    api_base: str | None = None,
    context_window: int | None = None,
    **options: Any,
) -> Choice:
    """It takes a writer's options, of which the limits go to the client."""
    limits = {name: options.get(name) for name in ("concurrency", "max_cost", "rpm", "tpm")}
    last = last_used(access)
    named = setting("model") if model is None else model
    # Named again, a model keeps its address: without one, it would mean the public provider.
    is_remembered = bool(last) and (named is None or (named == last["name"] and not last["is_object"]))
    if is_remembered:
        if last["is_object"]:
            raise _cannot_keep(last, "a model object")
        model, context_window = last["name"], context_window or last["context_window"]
        is_embedded = str(model).startswith(PREFIX)
        api_base = None if is_embedded else api_base or setting("api_base") or _remembered_address(last)
    client = Client(model, api_base=api_base, context_window=context_window, **limits)
    if is_remembered and last["has_secret"] and not client.address:
        raise _cannot_keep(last, "an address with a password in it, or from the provider's own variable")
    address = client.address and (api_base or setting("api_base"))
    is_keepable = bool(address) and redact_text(client.address or "") == (address or "").rstrip("/")
    now = {
        "name": client.name,
        "api_base": address if is_keepable else None,
        "context_window": context_window or int(setting("context_window") or 0) or None,
        "is_object": not isinstance(model, str | None),
        "has_secret": bool(client.address) and not is_keepable,
        "is_users_choice": True,  # The records of 0.1 lack this: see _remembered_address.
    }

    def remember() -> None:
        if last != {"key": _KEY} | now:
            with _stream(access).write() as transaction:
                keyed.put(transaction, "model", _KEY, **now)
            last.update(now, key=_KEY)

    return Choice(client, remember)


def _remembered_address(last: dict[str, Any]) -> str | None:
    """Release 0.1.0 also remembered addresses that a folder's ``.env`` gave, so a remote one is confirmed."""
    address: str | None = last["api_base"]
    if address and not last.get("is_users_choice") and urlsplit(address).hostname not in _THIS_MACHINE:
        raise InputError(
            f"This store remembers {last['name']} at {address}, which may have come from a folder's .env. "
            "If the address is yours, name it once with --api-base. If not, name another --model."
        )
    return address


def _cannot_keep(last: dict[str, Any], what: str) -> InputError:
    """Any guess would send the transcripts somewhere that the user did not choose."""
    return InputError(
        f"This store last used {last['name']}, through {what}, which it cannot keep. "
        "Name the model, and its address."
    )
