"""Names that users choose, and the keys and topics that are made from them."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from handoff.errors import InputError
from handoff.summary.redact import redact_text
from handoff.wrapper import printable

LONGEST_NAME = 500  # Bytes.
PERSONA = "persona"
People = tuple[str, ...]


def checked(name: object, what: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"{name!r} cannot be {what}. Give text that is not blank.")
    encoded = name.encode(errors="ignore")
    if len(encoded) > LONGEST_NAME:
        raise InputError(f"{name[:40]!r}… is too long for {what}. Use at most {LONGEST_NAME} bytes.")
    if encoded.decode() != name or printable(name) != name or "\n" in name:
        raise InputError(f"{name!r} cannot be {what}. Leave out the control characters.")
    if redact_text(name) != name:
        raise InputError(f"What looks like a secret cannot be {what}. Choose another.")
    return name


def people(given: str | Iterable[str] | None) -> People:
    """Ids, each once and in order. No ids means the owner alone."""
    if given is None:
        return ()
    ids = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    found = {checked(one, "a person's id") for one in ids}
    if PERSONA in found:
        raise InputError(f"{PERSONA!r} names the agent's own block. Give the person another id.")
    return tuple(sorted(found))


def audience(given: str | Iterable[str] | None) -> People:
    found = people(given)
    if given is not None and not found:  # A list that came out empty must not show everything.
        raise InputError("The audience is empty. Name its people, or leave it out for the owner's view.")
    return found


def path_as_text(path: Path) -> str:
    """A file's path as text that can be stored."""
    return printable(str(path.resolve()).encode(errors="replace").decode())


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def escape_segment(name: str) -> str:
    """One part of a topic, between slashes. Escaping keeps "a/b" from passing for two."""
    return quote(name, safe="@:+")


def circle_topic(participants: People) -> str:
    return f"with/{','.join(map(escape_segment, participants))}" if participants else "owner"


def notice_conversation(seed_key: str) -> str:
    """The name of the conversation that holds an inherited seed's text."""
    return f"seed {seed_key}"
