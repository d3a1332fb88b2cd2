"""What handoff needs from an embedder, choosing one, and calling it with its answer checked."""

import math
from collections.abc import Awaitable, Sequence
from typing import Any, Protocol

from handoff import settings
from handoff.decoding import well_formed
from handoff.errors import HandoffError, InputError, ModelError
from handoff.models.base import Reply
from handoff.models.embedder_hosted import HostedEmbedder
from handoff.models.embedder_local import LocalEmbedder
from handoff.models.failures import describe
from handoff.models.gate import Call, Gate
from handoff.models.own.base import call_users_code
from handoff.models.retries import with_retries

Vector = tuple[float, ...]
"""Of length 1, so that a dot product is a cosine."""


class Embedder(Protocol):
    """Any object of this shape lets a store search by meaning."""

    @property
    def name(self) -> str:
        """Vectors are kept under it: change it when they would change."""

    def embed(self, texts: list[str]) -> Awaitable[Sequence[Sequence[float]]] | Sequence[Sequence[float]]:
        """One vector for each text. It may be async; a plain method runs in a thread."""


def choose_embedder(given: str | Embedder | None) -> Embedder | None:
    """The embedder for an argument or the HANDOFF_EMBEDDER setting. Nothing is loaded until it is called."""
    chosen = settings.setting("embedder") if given is None else given
    if chosen is None:
        return None
    if not isinstance(chosen, str):
        if not (isinstance(getattr(chosen, "name", None), str) and callable(getattr(chosen, "embed", None))):
            raise InputError(
                f"A {type(chosen).__name__} is not an embedder. Give an embedder's name, "
                "or an object with a name and embed(texts)."
            )
        return chosen
    if not (name := chosen.strip()):
        raise InputError("An embedder's name cannot be blank. Give 'local' or provider/name.")
    if name == "local" or name.startswith("local/"):
        return LocalEmbedder(name.removeprefix("local").removeprefix("/"))
    return HostedEmbedder(name, settings.setting("embedder_api_base"))


async def embed(embedder: Embedder, texts: list[str], once: bool = False) -> list[Vector]:
    """A vector for each text. A fault that may clear is retried, unless somebody is waiting: ``once``."""
    texts = [well_formed(text) for text in texts]
    vectors: list[Vector] = []

    async def attempt() -> Reply:
        vectors[:] = _check_vectors(embedder, await _call_embedder(embedder, texts), len(texts))
        return Reply(None)

    if once:
        await attempt()
    else:
        gate, call = Gate(slots=1), Call()
        await gate.enter(call)
        await with_retries(attempt, gate, call)
    return vectors


async def _call_embedder(embedder: Embedder, texts: list[str]) -> object:
    try:
        return await call_users_code(embedder.embed, texts)
    except HandoffError:
        raise
    except Exception as error:
        raise ModelError(
            f"The embedder {embedder.name} raised {type(error).__name__}: {describe(error)}. "
            "To have a fault retried, raise handoff.errors.ModelUnavailableError."
        ) from error


def _check_vectors(embedder: Embedder, answer: Any, count: int) -> list[Vector]:
    try:
        rows = [[float(number) for number in row] for row in answer]
    except (TypeError, ValueError, OverflowError):
        rows = []
    lengths = [math.hypot(*row) for row in rows]
    is_even = len(rows) == count and all(0 < len(row) == len(rows[0]) for row in rows)
    if not is_even or not all(map(math.isfinite, lengths)):
        raise ModelError(
            f"The embedder {embedder.name} gave an unusable answer. It must return one list of finite "
            "numbers for each text, all of one length."
        )
    return [
        tuple(number / (length or 1) for number in row) for row, length in zip(rows, lengths, strict=True)
    ]
