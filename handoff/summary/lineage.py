"""How a history is known again as it grows."""

import hashlib
import re
from collections.abc import Mapping, Sequence

from handoff.messages import Message

_GREETING = re.compile(r"(?:hi|hello|hey|good \w+)(?: there)?\W*", re.IGNORECASE)


def lineage_of(
    messages: Sequence[Message], given_name: str | None, seeds: Mapping[int, tuple[str, ...]] | None = None
) -> str:
    """A hash of the opening exchange, past any greeting. ``seeds`` has the lineage behind each notice."""
    digest, wanted = hashlib.sha256((given_name or "").encode()), 2
    for number, message in enumerate(messages):
        if seeds and number in seeds:
            digest.update(seeds[number][0].encode())
        elif not message.is_system_prompt:
            opening = message.text or "".join(
                call.name + call.arguments_text for call in message.tool_calls[:1]
            )
            digest.update(f"\0{message.who}\0{message.time}\0{opening}".encode())
            is_greeting = message.role == "user" and wanted == 2 and _GREETING.fullmatch(opening)
            wanted += 1 if is_greeting else -1
            if not wanted:
                break
    return digest.hexdigest()[:12]


def states_of(messages: Sequence[Message]) -> list[str]:
    """For each message, a digest of the history up to it. A result that comes later changes none."""
    digest, states = hashlib.sha256(), []
    for message in messages:
        if not message.is_system_prompt:  # Some frameworks write it anew for each turn.
            calls = "\0".join(call.name + call.arguments_text for call in message.tool_calls)
            digest.update(f"\0{message.who}\0{message.text}\0{calls}".encode())
        states.append(digest.hexdigest()[:6])
    return states
