"""The open request stays in the list, right after the seed, so the seed only points to it."""

from collections.abc import Sequence

from handoff.document import Document, Entry
from handoff.lines import POINTER
from handoff.messages import Message
from handoff.summary.redact import same_but_for_masks


def point_to_requests(document: Document, requests: Sequence[str]) -> Document:
    """``document``, with a pointer for the latest message that has the text of each of ``requests``."""
    messages, pointers = document.known_messages(), dict[int, Message]()
    for request in requests:
        for number, message in reversed(messages.items()):
            is_asked = message.role == "user" and number not in pointers
            if is_asked and same_but_for_masks(request.strip(), message.text.strip()):
                pointers[number] = message.model_copy(update={"text": POINTER})
                break

    def point_to(entry: Entry) -> Entry:
        is_open = entry.kind == "request" and entry.message in pointers
        return entry.model_copy(update={"text": POINTER}) if is_open else entry

    changes: dict[str, object] = {
        "ledger": tuple(map(point_to, document.ledger)),
        "tail": {number: pointers.get(number, message) for number, message in document.tail.items()},
    }
    if document.messages is not None:
        changes["messages"] = tuple((messages | pointers).values())
    return document.model_copy(update=changes)
